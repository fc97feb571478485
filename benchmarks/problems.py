"""Benchmark problems by name. Every problem is minimized; spaces use the service's JSON form.

Names: ``yahpo/<scenario>/<instance>``, ``table/<set>/<task>[/<metric>]``,
``bbob/<function>/<dimension>/<noise>`` and ``sfu/<function>/<active>/<dimension>/<noise>``.
``noise`` is the standard deviation of Gaussian noise, as a share of the distance from the
optimum to the 10th percentile of random points.
"""

import json
import math
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(os.environ.get("YARDSTICK_DATA", "YARDSTICK_DATA is not set"))
Params = dict[str, Any]
Space = dict[str, dict[str, Any]]


@dataclass
class Problem:
    space: Space
    truth: Callable[[Params], float]
    observe: Callable[[Params, np.random.Generator], float]
    optimum: float | None = None


def is_active(spec: dict[str, Any], params: Params) -> bool:
    return all(p in params and params[p] in values for p, values in spec.get("when", {}).items())


def sample(space: Space, rng: np.random.Generator) -> Params:
    params: Params = {}
    for name, spec in space.items():
        if not is_active(spec, params):
            continue
        if "choices" in spec:
            params[name] = spec["choices"][rng.integers(len(spec["choices"]))]
            continue
        pad = 0.5 if spec["type"] == "int" else 0.0
        low, high = spec["low"] - pad, spec["high"] + pad
        if spec.get("log"):
            value = math.exp(rng.uniform(math.log(low), math.log(high)))
        else:
            value = rng.uniform(low, high)
        params[name] = min(max(round(value) if pad else value, spec["low"]), spec["high"])
    return params


def is_available(name: str) -> bool:
    return name.startswith(("bbob", "sfu")) or DATA.is_dir()


@cache
def load(name: str) -> Problem:
    family, *args = name.split("/")
    return {"yahpo": _yahpo, "table": _table, "bbob": _bbob, "sfu": _sfu}[family](*args)


def space_of(parameters: list[dict[str, Any]]) -> Space:
    """Convert a data set's parameter list, parents before their children."""
    space: Space = {}
    while len(space) < len(parameters):
        for p in parameters:
            when = {c["parent"]: c["values"] for c in p.get("active_if", [])}
            if p["name"] in space or not all(parent in space for parent in when):
                continue
            keys = ("type", "choices") if "choices" in p else ("type", "low", "high", "log")
            space[p["name"]] = {k: p[k] for k in keys} | ({"when": when} if when else {})
    return space


def _yahpo(scenario: str, instance: str) -> Problem:
    import onnxruntime

    meta = json.loads((DATA / "yahpo" / f"{scenario}.json").read_text())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    model = onnxruntime.InferenceSession(str(DATA / "yahpo" / meta["model"]), options)
    layout = meta["input"]
    column = [o["name"] for o in meta["outputs"]].index(meta["objective"])
    sign = -1.0 if meta["direction"] == "maximize" else 1.0

    def truth(params: Params) -> float:
        row = meta["fixed"] | params | {meta["instance_param"]: instance}
        cats = [layout["encoding"][c][str(row.get(c, "#na#"))] for c in layout["cat_order"]]
        conts = [row.get(c, 0) for c in layout["cont_order"]]
        feed = {"x_cat": np.array([cats], np.int32), "x_cont": np.array([conts], np.float32)}
        return sign * float(model.run(None, feed)[0][0, column])

    return Problem(space_of(meta["parameters"]), truth, lambda params, _: truth(params))


def _table(collection: str, task: str, metric: str | None = None) -> Problem:
    """Recorded training runs: an observation is one seed's result, the truth is their mean."""
    runs = table(collection, task, metric)
    space = space_of(json.loads((DATA / collection / "space.json").read_text())["parameters"])

    def seeds(params: Params) -> np.ndarray:
        row = runs[tuple(spec["choices"].index(params[name]) for name, spec in space.items())]
        return row[np.isfinite(row)]

    return Problem(
        space,
        lambda params: float(seeds(params).mean()),
        lambda params, rng: float(rng.choice(seeds(params))),
        float(np.nanmean(runs, axis=-1).min()),
    )


def table(collection: str, task: str, metric: str | None = None) -> np.ndarray:
    """To minimize, with an axis for each parameter and one for the seed."""
    meta = json.loads((DATA / collection / "space.json").read_text())
    metric = metric or meta["objective"]
    sign = -1.0 if meta["metrics"][metric] == "maximize" else 1.0
    return sign * np.load(DATA / collection / f"{task}.npz")[metric].astype(float)


def _boxed(f: Callable[[np.ndarray], float], dimension: int, optimum: float, noise: str) -> Problem:
    """Wrap a function on the unit cube."""
    space = {f"x{i}": {"type": "float", "low": 0.0, "high": 1.0} for i in range(dimension)}
    points = np.random.default_rng(0).random((1000, dimension))
    sd = float(noise) * (np.quantile([f(x) for x in points], 0.1) - optimum)

    def truth(params: Params) -> float:
        return float(f(np.array([params[name] for name in space])))

    return Problem(space, truth, lambda params, rng: truth(params) + sd * rng.normal(), optimum)


def _bbob(function: str, dimension: str, noise: str) -> Problem:
    import cocoex

    f = cocoex.BareProblem("bbob", int(function), int(dimension), 1)
    return _boxed(lambda u: f(10 * u - 5), int(dimension), f.best_value(), noise)


def _ackley(z: np.ndarray) -> float:
    z = 15 * z
    bowl = -20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    return bowl - np.exp(np.mean(np.cos(2 * np.pi * z))) + 20 + np.e


def _levy(z: np.ndarray) -> float:
    w = 1 + 20 * z / 4
    inner = (w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + inner.sum() + last


def _rastrigin(z: np.ndarray) -> float:
    z = 10.24 * z
    return np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z))


def _rosenbrock(z: np.ndarray) -> float:
    z = 1 + 4 * z
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (z[:-1] - 1) ** 2)


def _griewank(z: np.ndarray) -> float:
    z = 1200 * z
    return np.sum(z**2) / 4000 - np.prod(np.cos(z / np.sqrt(1 + np.arange(len(z))))) + 1


def _sfu(function: str, active: str, dimension: str, noise: str) -> Problem:
    """A classic test function, its optimum moved off centre, on `active` of `dimension` inputs."""
    f = {
        "ackley": _ackley,
        "levy": _levy,
        "rastrigin": _rastrigin,
        "rosenbrock": _rosenbrock,
        "griewank": _griewank,
    }[function]
    rng = np.random.default_rng(zlib.crc32(f"{function}{active}{dimension}".encode()))
    used = rng.permutation(int(dimension))[: int(active)]
    centre = rng.uniform(0.1, 0.9, int(active))
    return _boxed(lambda u: f(u[used] - centre), int(dimension), 0.0, noise)
