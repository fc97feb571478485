"""A Weights & Biases sweep file, as a study file."""

import json
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ..runner.job import Job, Metric
from ..space import Categorical, Float, Int, Ordinal, Parameter
from .document import Document
from .study_file import StudyFile, default_name, words
from .text import study_name

METHODS = {"bayes": "greedy", "random": "random", "grid": "grid"}
HONOURED = {"method", "metric", "parameters", "program", "command", "early_terminate", "run_cap"}
HONOURED |= {"name", "description"}
RANGES = ["uniform", "log_uniform", "log_uniform_values", "normal", "log_normal", "beta"]
DISTRIBUTIONS = ["constant", "categorical", "categorical_w_probabilities", "int_uniform", *RANGES]
DISTRIBUTIONS += ["inv_log_uniform", "inv_log_uniform_values", *(f"q_{name}" for name in RANGES)]
PARAMETER_KEYS = {"distribution", "value", "values", "probabilities", "min", "max", "q"}
PARAMETER_KEYS |= {"mu", "sigma", "a", "b"}
REACH = 3  # standard deviations
ENDLESS = 10**9


def is_sweep(document: Document) -> bool:
    return "space" not in document.data and not document.data.keys().isdisjoint(
        {"parameters", "method"}
    )


def from_document(document: Document) -> StudyFile:
    sweep, notes = Fields(document, "", document.data), []
    metric, space, paths, written_as = sweep.group("metric"), {}, {}, {}
    method = sweep.one_of("method", list(METHODS), "bayes")
    for path, spec in _leaves(sweep.group("parameters"), ()):
        if (name := ".".join(path)) in space:
            raise spec.fault("", f"another parameter is also called {name}; rename one")
        space[name], note = _parameter(spec)
        paths[name], written_as[f"space.{name}"] = path, spec.field
        notes += [f"{name}: {note}"] if note else []
        if "q" in spec.data and not str(spec.data.get("distribution")).startswith("q_"):
            notes.append(f"{name}: q is not honoured without a q_ distribution, such as q_uniform")
        if method == "grid" and space[name]["type"] == "float" and "step" not in space[name]:
            notes.append(f"{name}: the grid has only a few evenly spaced values of this range")
    if not space:
        raise sweep.fault(
            "parameters", f"give at least one; the file has {', '.join(map(str, sweep.data))}"
        )
    fields = {
        "space": space,
        "algorithm": METHODS[method],
        "direction": metric.one_of("goal", ["minimize", "maximize"], "minimize"),
        "budget": sweep.data.get("run_cap"),
        "target": metric.data.get("target"),
    }
    if "description" in sweep.data:
        fields["attributes"] = {"description": sweep.data["description"]}
    if sweep.data.get("early_terminate"):
        fields |= _halving(sweep.group("early_terminate"))
        notes.append("early_terminate: run as successive halving, on the metric's printed values")
    ignored = [str(key) for key in sweep.data if key not in HONOURED]
    ignored += [f"metric.{key}" for key in metric.data if key not in ("name", "goal", "target")]
    notes += [f"not honoured: {', '.join(ignored)}"] if ignored else []
    name = study_name(wanted := str(sweep.data.get("name") or default_name(document.path)))
    notes += [f"name: {wanted} is not allowed, so the study is {name}"] if name != wanted else []
    program, command = sweep.data.get("program"), sweep.data.get("command")
    usual = ["${env}", "${interpreter}", "${program}", "${args}"] if program else []
    # Here a number or a boolean is written as Python writes it.
    command = (
        [str(w) if isinstance(w, bool) else w for w in command]
        if isinstance(command, list)
        else command
    )
    job = Job(
        words(document, command or usual),
        Metric(name=metric.data.get("name") and str(metric.data["name"]), step=False),
        flags=False,
        program=None if program is None else str(program),
        sweep_paths=paths,
    )
    written_as |= {"budget": "run_cap", "target": "metric.target", "stopping": "early_terminate"}
    return StudyFile(document, name, fields, job, notes=notes, written_as=written_as)


class Fields:
    """One mapping of the file."""

    def __init__(self, document: Document, field: str, data: Any) -> None:
        self.document, self.field, self.data = document, field, data
        if not isinstance(data, dict):
            raise self.fault("", "give fields here, not one value; a constant is `value: ...`")

    def fault(self, key: str, problem: str) -> Exception:
        return self.document.fault(f"{self.field}.{key}".strip("."), problem)

    def group(self, key: Any) -> "Fields":
        return Fields(self.document, f"{self.field}.{key}".lstrip("."), self.data.get(key, {}))

    def one_of(self, key: str, options: list[str], default: str) -> str:
        if (chosen := self.data.get(key, default)) not in options:
            raise self.fault(key, f"should be one of {', '.join(options)}, not {chosen!r}")
        return str(chosen)

    def number(self, key: str, default: float | None = None, above: float = -math.inf) -> Any:
        value = self.data.get(key, default)
        if type(value) not in (int, float) or not above < value < 1e300:
            least = f" above {above}" if above > -math.inf else ""
            raise self.fault(key, f"give a number{least}" + f", not {value!r}" * (key in self.data))
        return value


def _leaves(group: Fields, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Fields]]:
    for name in group.data:
        spec = group.group(name)
        if "parameters" in spec.data:
            yield from _leaves(spec.group("parameters"), (*path, str(name)))
        else:
            yield (*path, str(name)), spec


def _parameter(spec: Fields) -> tuple[Parameter, str | None]:
    """With a note, if it is only approximated."""
    for key in spec.data.keys() - PARAMETER_KEYS:
        raise spec.fault(key, f"unknown field; use {', '.join(sorted(PARAMETER_KEYS))}")
    whole = all(type(spec.data.get(key)) is int for key in ("min", "max"))
    inferred = "categorical" if spec.data.keys() & {"value", "values"} else "uniform"
    kind = spec.one_of("distribution", DISTRIBUTIONS, "int_uniform" if whole else inferred)
    if kind.startswith(("constant", "categorical")):
        return _choices(spec)
    if kind == "int_uniform":
        return Int(spec.number("min"), spec.number("max")), None
    try:
        low, high, log = _range(spec, kind.removeprefix("q_"))
    except OverflowError:
        raise spec.fault("", f"the bounds of {kind} are logarithms; use {kind}_values") from None
    parameter = Float(low, high, log=log)
    if kind.startswith("q_"):
        parameter = multiples(low, high, log, spec.number("q", 1, above=0))
    if kind.endswith("log_uniform") and 0 < spec.data["min"] < spec.data["max"] <= 1:
        return parameter, f"{kind} takes logarithms, so this is {low:.3g} to {high:.3g}"
    evenly = f"searched evenly from {parameter['low']:.4g} to {parameter['high']:.4g}"
    approximate = kind.endswith(("normal", "beta"))
    return parameter, f"{kind} is {evenly}{' on a log scale' * log}" if approximate else None


def _choices(spec: Fields) -> tuple[Parameter, str | None]:
    values = [spec.data["value"]] if "value" in spec.data else spec.data.get("values")
    if not isinstance(values, list):
        raise spec.fault("values", "give a list")
    chances = spec.data.get("probabilities", [1] * len(values))
    if not isinstance(chances, list) or len(chances) != len(values):
        raise spec.fault("probabilities", "give one for each of the values")
    possible = [value for value, chance in zip(values, chances, strict=True) if chance]
    kept = list({json.dumps(value, default=str): value for value in possible}.values())
    weighted = "probabilities" in spec.data or len(kept) < len(values)
    numeric = len(kept) > 1 and all(type(value) in (int, float) for value in kept)
    parameter = Ordinal(sorted(kept)) if numeric else Categorical(kept)
    return parameter, "each possible value is taken to be equally likely" if weighted else None


def _range(spec: Fields, kind: str) -> tuple[float, float, bool]:
    if kind == "beta":
        a, b = (spec.number(key, 1, above=0) for key in "ab")
        mean, reach = a / (a + b), REACH * math.sqrt(a * b / (a + b + 1)) / (a + b)
        return max(0, mean - reach), min(1, mean + reach), False
    if kind.endswith("normal"):
        mean, reach = spec.number("mu", 0), REACH * spec.number("sigma", 1, above=0)
        low, high = mean - reach, mean + reach
    else:
        low, high = spec.number("min"), spec.number("max")
    if low > high:
        raise spec.fault("min", f"{low} is above max ({high}); swap them")
    if kind == "inv_log_uniform":
        low, high = -high, -low
    if "log" in kind and not kind.endswith("_values"):
        low, high = math.exp(low), math.exp(high)
    return low, high, "log" in kind


def multiples(low: float, high: float, log: bool, q: float) -> Parameter:
    """Those of q within the range or, if there is none, the nearest."""
    step = Decimal(repr(q))
    lowest, highest = (Decimal(f"{end:.14g}") / step for end in (low, high))
    first, last = math.ceil(lowest), math.floor(highest)
    first, last = (first, last) if first <= last else (max(round(lowest), log),) * 2
    if isinstance(q, int):
        return Int(first * q, last * q, log=log, step=q)
    return Float(float(first * step), float(last * step), log=log, step=q)


def _halving(rule: Fields) -> dict[str, Any]:
    rule.one_of("type", ["hyperband"], "hyperband")
    eta = rule.number("eta", 3, above=1)
    if "min_iter" in rule.data or "max_iter" not in rule.data:
        first, last = rule.number("min_iter", above=0), ENDLESS
    else:
        last = rule.number("max_iter", above=0)
        first = max(1, int(last / eta ** min(rule.number("s", 64, above=0), 64)))
    return {"max_steps": last, "stopping": {"name": "halving", "min_steps": first, "eta": eta}}
