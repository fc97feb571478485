"""A CSV file of past results: Leadline's own, Optuna's data frame, or any table with a header."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InvalidInputError
from .archive import Archive
from .cells import FLAT, NESTED
from .inference import from_values, with_conditions
from .sheet import ABSENT, Sheet, folded
from .text import fingerprint, strict_json

PREFIXED = re.compile(
    r"(params|versus|metrics|user[_ ]attrs|system[_ ]attrs|values?)[._ ](.+)", re.I | re.S
)
ALIASES = {"datetime_start": "started_at", "datetime_complete": "finished_at", "status": "state"}
ALIASES |= {"trial": "number", "unnamed:_0": "", "index": ""}
STATES = {name: name for name in ("queued", "running", "complete", "failed", "pruned", "void")}
STATES |= {"fail": "failed", "waiting": "queued", "crashed": "failed", "error": "failed"}
STATES |= dict.fromkeys(["completed", "finished", "ok"], "complete")
TEXTS = ("state", "reason", "failure", "worker", "stop_reason", "voided_from", "key", "ticket")
Row = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    """What the user has said of a file, and the study that it goes into, if that exists."""

    metrics: Sequence[str] = ()  # the columns of the objectives
    directions: Sequence[str] = ()
    params: Sequence[str] = ()
    study: dict[str, Any] | None = None

    @property
    def objectives(self) -> list[str]:
        return list(self.metrics or (self.study or {}).get("objectives") or ())

    def is_known(self, column: str) -> bool:
        known = ("value", "ticket", *map(folded, self.objectives))
        return folded(column) in known or PREFIXED.fullmatch(column) is not None


class Results:
    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self._sheet, self._reading = sheet, reading
        self._roles = self._assign_roles()
        self.objectives = [name for group, name in self._roles if group == "values"]
        self.rows: list[Row] = [{"params": {}} for _ in sheet.rows]
        for column, (group, name) in enumerate(self._roles):
            if name:
                self._fill(column, group, name)

    def has(self, field: str) -> bool:
        return ("", field) in self._roles

    def archive(self) -> Archive:
        if exported := [row.pop("study") for row in self.rows if "study" in row]:
            trials = [row for row in self.rows if "state" in row]
            if all("key" in trial for trial in trials):
                trials.sort(key=lambda trial: trial.get("number", 0))
            return Archive.of_export(exported[0], self._keyed(trials))
        if not self.objectives and not self.has("value"):
            columns = ", ".join(filter(None, self._sheet.header))[:300]
            raise InvalidInputError(
                f"{self._sheet.path}: which column is the result? Give --metric and one of:"
                f" {columns}"
            )
        trials = [self._settled(index, row) for index, row in enumerate(self.rows)]
        names = [name for group, name in self._roles if group == "params"]
        if not any(trial["params"] for trial in trials):
            raise InvalidInputError(
                f"{self._sheet.path}: it has no rows of parameters below its header"
            )
        fields, notes = ({}, []) if self._reading.study else self._new_study(names, trials)
        self._check_fit(trials)
        origin = "csv " + fingerprint(
            self._sheet.path.stem, sorted(map(folded, names)), fields.get("direction")
        )
        return Archive(self._sheet.path.stem, origin, fields, self._keyed(trials), notes)

    def _assign_roles(self) -> list[tuple[str, str]]:
        """For each column, its group and its name there. A plain field of a trial has no group."""
        reading, header = self._reading, self._sheet.header
        listed = reading.params or list((reading.study or {}).get("space", ()))
        params = {folded(name): name for name in listed} | {name: name for name in listed}
        objectives = {folded(name): name for name in reading.objectives}
        prefixed = any(
            (found := PREFIXED.fullmatch(name)) and found[1].lower() == "params" for name in header
        )
        roles = []
        for column in header:
            found, plain = (
                PREFIXED.fullmatch(column) if prefixed or not params.get(folded(column)) else None,
                folded(column),
            )
            group, name = (folded(found[1]), found[2]) if found else ("", column)
            if plain in objectives or (
                group in ("value", "values") and (prefixed or name.isdecimal())
            ):
                roles.append(
                    (
                        "values",
                        objectives.get(plain)
                        or objectives.get(folded(name))
                        or (plain if name.isdecimal() else name),
                    )
                )
            elif found and group not in ("value", "values"):
                name = (
                    params.get(name) or params.get(folded(name), name)
                    if group == "params"
                    else name
                )
                roles.append((group, name))
            elif plain in params and not prefixed:
                roles.append(("params", params.get(column) or params[plain]))
            elif (field := ALIASES.get(plain, plain)) in ("", "ticket", *FLAT) or (
                prefixed and field in ("study", *NESTED)
            ):
                roles.append(("", field))
            else:
                roles.append(("other" if prefixed or params else "params", column))
        for name in (*reading.metrics, *reading.params):
            if not any(name == found for _, found in roles):
                raise InvalidInputError(
                    f"{self._sheet.path}: it has no column {name}, only {', '.join(header)[:300]}"
                )
        return roles

    def _fill(self, column: int, group: str, name: str) -> None:
        sheet = self._sheet
        if group in ("values", "metrics") or (not group and name in ("value", "sem")):
            values = sheet.numbers(column)
            if group == "metrics":  # null is kept apart from a metric that was not reported
                values = [
                    None if row[column] == "null" else x
                    for row, x in zip(sheet.rows, values, strict=True)
                ]
        elif group:
            values = sheet.values(column)
        else:
            values = (
                sheet.times
                if name.endswith("_at")
                else sheet.texts
                if name in TEXTS
                else sheet.values
            )(column)
        numeric = all(x is ABSENT or type(x) in (int, float) for x in values)
        if group == "params" and numeric and not self.has("study") and self._is_whole(name, values):
            values = [x if x is ABSENT else int(x) for x in values]
        if group == "other":
            group = "metrics" if numeric else "attributes"
        elif group.endswith("_attrs"):
            group, name = "attributes", name if group == "user_attrs" else f"system_attrs_{name}"
        for row, value in zip(self.rows, values, strict=True):
            if value is not ABSENT:
                (row.setdefault(group, {}) if group else row)[name] = value

    def _is_whole(self, name: str, values: list[Any]) -> bool:
        """A data frame writes 3 as 3.0 in a column with gaps."""
        kind = (self._reading.study or {}).get("space", {}).get(name, {}).get("type")
        return kind != "float" and all(
            x is ABSENT or (abs(x) < 2**53 and x == int(x)) for x in values
        )

    def _settled(self, index: int, row: Row) -> Row:
        results = row.pop("values", {})
        if len(self.objectives) > 1:
            row["metrics"] = row.get("metrics", {}) | results
        values = [results.get(name) for name in self.objectives] or [row.get("value")]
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
        return row | {
            name: strict_json(row[name]) for name in ("params", "attributes") if name in row
        }

    def _new_study(self, names: list[str], trials: list[Row]) -> tuple[Row, list[str]]:
        directions, count = self._reading.directions, max(1, len(self.objectives))
        if len(directions) != count:
            each = f" for each of {', '.join(self.objectives)}" * (count > 1)
            raise InvalidInputError(
                f"{self._sheet.path}: a CSV file does not say which way is better. Give --direction"
                f" minimize or maximize{each}, or --name and a study that exists"
            )
        columns = {
            name: [t["params"][name] for t in trials if name in t["params"]] for name in names
        }
        for name, values in columns.items():
            odd = [x for x in values if isinstance(x, str)]
            if (
                0 < len(odd) <= len(values) / 4
                and len({x for x in values if type(x) is float}) > 10
            ):
                index = next(
                    i for i, trial in enumerate(trials) if trial["params"].get(name) is odd[0]
                )
                raise self._sheet.fault(
                    index, f"{name}: {odd[0]!r:.60} is not a number, as the others are"
                )
        space = {name: from_values(values) for name, values in columns.items() if values}
        finished = [trial["params"] for trial in trials if trial["state"] == "complete"]
        fields: Row = {"space": with_conditions(space, finished), "direction": directions[0]}
        if count > 1:
            fields["objectives"] = dict(zip(self.objectives, directions, strict=True))
        return fields, [
            f"its parameters are {', '.join(space)}, and their ranges are those of the results"
        ]

    def _check_fit(self, trials: list[Row]) -> None:
        """A study takes results from outside its ranges, but not ones that mean something else."""
        study = self._reading.study or {}
        if study and [*self._reading.directions[:1]] not in ([], [study["direction"]]):
            raise InvalidInputError(f"--direction: {study['name']} is to {study['direction']}")
        for name, parameter in study.get("space", {}).items():
            if (
                ("params", name) not in self._roles
                and not parameter.get("when")
                and name not in study["assumed"]
            ):
                raise InvalidInputError(
                    f"{self._sheet.path}: it has no column for the parameter {name}"
                )
            spelled = {folded(str(choice)): choice for choice in parameter.get("choices", ())}
            for index, params in enumerate(trial["params"] for trial in trials):
                value = params.get(name)
                if spelled and name in params and value not in parameter["choices"]:
                    params[name] = spelled.get(folded(str(value)), value)
                elif not spelled and name in params and type(value) not in (int, float):
                    raise self._sheet.fault(index, f"{name}: {value!r:.60} is not a number")

    def _keyed(self, trials: list[Row]) -> list[Row]:
        """By content, so that a file that has been sorted or added to brings only what is new."""
        seen: Counter[str] = Counter()
        for trial in trials:
            if "key" not in trial:
                said = [
                    trial.get("value"),
                    *(trial["params"][name] for name in sorted(trial["params"], key=folded)),
                ]
                key = fingerprint(
                    trial["state"], [f"{x:.12g}" if type(x) in (int, float) else x for x in said]
                )
                seen[key] += 1
                trial["key"] = f"{key}-{seen[key]}"
        return trials
