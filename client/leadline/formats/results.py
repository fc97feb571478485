"""A CSV file of past results: Leadline's own, Optuna's data frame, or any table with a header."""

import math
import re
from collections import Counter
from typing import Any

from ..errors import InvalidInputError
from ..space import Categorical, Parameter
from .archive import Archive
from .cells import MISSING
from .columns import Columns, Row
from .inference import distinct, from_values, with_conditions
from .known import content_keys
from .sheet import folded
from .text import fingerprint, strict_json

STATES = {name: name for name in ("queued", "running", "complete", "failed", "pruned", "void")}
STATES |= dict.fromkeys(["fail", "crashed", "killed", "error"], "failed") | {"waiting": "queued"}
STATES |= dict.fromkeys(["completed", "finished", "ok"], "complete")
MOST_CHOICES = 12


class Results:
    def __init__(self, columns: Columns) -> None:
        self._columns, self._sheet, self._reading = columns, columns.sheet, columns.reading
        self._objectives, self._names = columns.names_in("values"), columns.names_in("params")
        self._notes = list(self._sheet.notes)

    def archive(self) -> Archive:
        rows, stem = self._columns.rows, self._sheet.path.stem
        if exported := [row.pop("study") for row in rows if "study" in row]:
            trials = [row for row in rows if "state" in row]
            trials.sort(key=lambda trial: trial.get("number", math.inf))
            return Archive.of_export(exported[0], _keyed(trials))
        if not self._objectives and not self._columns.has("value"):
            columns = ", ".join(filter(None, self._sheet.header))[:300]
            raise self._fault(f"which column is the result? Give --metric and one of: {columns}")
        self._drop_bare_results(rows)
        trials = [self._settled(index, row) for index, row in enumerate(rows)]
        if not any(trial["params"] for trial in trials):
            raise self._fault("it has no rows of parameters below its header")
        fields = self._reading.study or self._new_study(trials)
        self._check_direction(fields)
        for name, parameter in fields["space"].items():
            self._fit(name, parameter, trials, may_lack=name in fields.get("assumed", ()))
        _drop_inactive_gaps(fields["space"], trials)
        origin = "csv " + fingerprint(stem, sorted(map(folded, self._names)), fields["direction"])
        return Archive(stem, origin, fields, _keyed(trials), self._notes)

    def _fault(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self._sheet.path}: {problem}")

    def _drop_bare_results(self, rows: list[Row]) -> None:
        """Below a table, a number with no parameters is a sum or a mean."""
        several = len(self._names) > 1  # or else the only parameter may be null
        while several and rows and not rows[-1]["params"] and "state" not in rows[-1]:
            rows.pop()
            line = self._sheet.lines[len(rows)]
            self._notes.insert(0, f"line {line} is passed over, as it has no parameters")

    def _settled(self, index: int, row: Row) -> Row:
        results = row.pop("values", {})
        if len(self._objectives) > 1:
            row["metrics"] = row.get("metrics", {}) | results
        values = [results.get(name) for name in self._objectives] or [row.get("value")]
        usable = all(value is not None and math.isfinite(value) for value in values)
        said = row.get("state", "complete").lower().removeprefix("trialstate.")
        if said not in STATES:
            raise self._sheet.fault(index, f"state: {said!r:.40} is not one of {', '.join(STATES)}")
        row |= {"state": STATES[said], "value": values[0] if usable else None}
        if row["state"] == "complete" and not usable:
            row |= {"state": "failed", "failure": row.get("failure", "it has no finite value")}
        row.pop("attempt", None)  # added history is free
        row.pop("number", None)
        if type(row.get("seed", 0)) is not int:
            row.setdefault("attributes", {})["seed"] = row.pop("seed")
        return row | {key: strict_json(row[key]) for key in ("params", "attributes") if key in row}

    def _new_study(self, trials: list[Row]) -> Row:
        directions, count = self._reading.directions, max(1, len(self._objectives))
        if len(directions) != count:
            each = f" for each of {', '.join(self._objectives)}" * (count > 1)
            raise self._fault(
                "a CSV file does not say which way is better. Give --direction minimize or"
                f" maximize{each}, or --name and a study that exists"
            )
        space = {name: found for name in self._names if (found := self._spanning(name, trials))}
        finished = [trial["params"] for trial in trials if trial["state"] == "complete"]
        space = with_conditions(space, finished)
        for name, parameter in space.items():
            if "when" not in parameter and any(name not in params for params in finished):
                values = [trial["params"][name] for trial in trials if name in trial["params"]]
                space[name] = self._with_gaps(name, parameter, values)
        objectives = dict(zip(self._objectives, directions, strict=True)) if count > 1 else None
        return {"space": space, "direction": directions[0], "objectives": objectives}

    def _with_gaps(self, name: str, parameter: Parameter, values: list[Any]) -> Parameter:
        """A data frame writes None as an empty cell. Numbers are choices if a few of them recur."""
        choices = parameter.get("choices") or sorted(set(values))
        few = len(choices) <= min(MOST_CHOICES, len(values) / 2)
        if few or parameter["type"] == "categorical":
            self._notes.append(f"{name}: its empty cells are taken as the choice null")
            return Categorical(distinct([*choices, None]))
        self._notes.append(f"{name}: rows that leave it empty cannot be recommended")
        return parameter

    def _spanning(self, name: str, trials: list[Row]) -> Parameter | None:
        values = {
            i: trial["params"][name] for i, trial in enumerate(trials) if name in trial["params"]
        }
        texts = {index: value for index, value in values.items() if isinstance(value, str)}
        if len(texts) < sum(type(value) in (int, float) for value in values.values()):
            for index, text in texts.items():  # a word, such as "auto", may well be a choice
                if not re.fullmatch(r"[^\W\d][\w-]*", text):
                    raise self._sheet.fault(index, f"{name}: {text!r:.60} is not a number")
        if not self._columns.prefixed:  # it was typed, and Adam is adam
            counts = Counter(texts.values())
            usual = {folded(text): text for text in sorted(counts, key=lambda x: (counts[x], x))}
            for index, text in texts.items():
                values[index] = trials[index]["params"][name] = usual[folded(text)]
        return from_values(list(values.values())) if values else None

    def _check_direction(self, study: Row) -> None:
        if [*self._reading.directions[:1]] not in ([], [study["direction"]]):
            raise InvalidInputError(f"--direction: {study['name']} is to {study['direction']}")

    def _fit(self, name: str, parameter: Parameter, trials: list[Row], may_lack: bool) -> None:
        """A study takes results from outside its ranges, but not ones that mean something else."""
        may_lack |= "when" in parameter
        if name not in self._names and not may_lack:
            raise self._fault(f"it has no column for the parameter {name}")
        choices = parameter.get("choices", ())
        spelled = {folded(str(choice)): choice for choice in choices}
        for index, params in enumerate(trial["params"] for trial in trials):
            if name not in params:
                params |= {name: None} if None in choices and not may_lack else {}
            elif choices and params[name] not in choices:
                params[name] = spelled.get(folded(str(params[name])), params[name])
            elif not choices and type(params[name]) not in (int, float):
                raise self._sheet.fault(index, f"{name}: {params[name]!r:.60} is not a number")


def _drop_inactive_gaps(space: dict[str, Parameter], trials: list[Row]) -> None:
    """Where its parameter is inactive, NA is a gap, even if that is also a choice."""
    for name, parameter in space.items():
        for parent, enabling in (parameter.get("when") or {}).items():
            for params in (trial["params"] for trial in trials):
                if params.get(parent) not in enabling and str(params.get(name)).lower() in MISSING:
                    del params[name]


def _keyed(trials: list[Row]) -> list[Row]:
    if all("key" in trial for trial in trials):
        return trials
    return [{"key": key} | trial for trial, key in zip(trials, content_keys(trials), strict=True)]
