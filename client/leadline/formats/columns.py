"""Works out what each column of a table of trials holds, and reads the rows accordingly."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InvalidInputError
from .cells import FLAT, NESTED
from .sheet import ABSENT, Sheet, folded

GROUPS = r"params?|versus|metrics|user[_ ]attrs|system[_ ]attrs|values?"
PREFIXED = re.compile(rf"({GROUPS})[._ ](.+)", re.I | re.S)
ALIASES = {"datetime_start": "started_at", "datetime_complete": "finished_at", "status": "state"}
ALIASES |= {"trial": "number", "unnamed:_0": "", "index": ""}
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

    @property
    def space(self) -> dict[str, Any]:
        return dict((self.study or {}).get("space", {}))

    def is_known(self, column: str) -> bool:
        known = ("value", "ticket", *map(folded, self.objectives))
        return folded(column) in known or PREFIXED.fullmatch(column) is not None


class Columns:
    """A column's role is a group and its name there. A plain field of a trial has no group."""

    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self.sheet, self.reading = sheet, reading
        self._params = _by_spelling(reading.params or list(reading.space))
        self._objectives = _by_spelling(reading.objectives)
        self.prefixed = any(_split(column)[0] == "params" for column in sheet.header)
        self._roles = list(map(self._role, sheet.header))
        for name in {*reading.metrics, *reading.params} - {name for _, name in self._roles}:
            columns = ", ".join(sheet.header)[:300]
            raise InvalidInputError(f"{sheet.path}: it has no column {name}, only {columns}")
        if not reading.study:
            sheet.check_for_lists({i for i, role in enumerate(self._roles) if role[0] == "params"})
        self.rows: list[Row] = [{"params": {}} for _ in sheet.rows]
        for column, (group, name) in enumerate(self._roles):
            if name:
                self._fill(column, group, name)

    def has(self, field: str) -> bool:
        return ("", field) in self._roles

    def names_in(self, group: str) -> list[str]:
        return [name for its_group, name in self._roles if its_group == group]

    def _role(self, column: str) -> tuple[str, str]:
        (group, name), plain = _split(column), folded(column)
        if objective := self._named(self._objectives, column):
            return "values", objective
        parameter = self._named(self._params, column)
        if parameter and not (self.prefixed and (group or plain in FLAT)):
            return "params", parameter
        if group == "values" and (self.prefixed or name.isdecimal()):
            return group, self._objectives.get(folded(name), plain if name.isdecimal() else name)
        if group == "params":
            return group, self._params.get(name) or self._params.get(folded(name), name)
        if group not in ("", "values"):
            return group, name
        fields = ("", "ticket", *FLAT, *(["study", *NESTED] if self.prefixed else ()))
        if (field := ALIASES.get(plain, plain)) in fields:
            return "", field
        return "other" if self.prefixed or self._params else "params", column

    def _named(self, names: dict[str, str], column: str) -> str | None:
        """Another spelling counts only if no column has the exact one."""
        name = names.get(column) or names.get(folded(column))
        return None if name != column and name in self.sheet.header else name

    def _cells(self, column: int, group: str, name: str) -> list[Any]:
        sheet = self.sheet
        if group == "metrics":  # null is kept apart from a metric that was not reported
            pairs = zip(sheet.rows, sheet.numbers(column), strict=True)
            return [None if row[column] == "null" else number for row, number in pairs]
        if group == "values" or (not group and name in ("value", "sem")):
            return sheet.numbers(column)
        if group == "params":
            return sheet.settings(column, self.reading.space.get(name))
        if not group and name.endswith("_at"):
            return sheet.times(column)
        if not group and name in ("attributes", "replicates"):
            return list(map(_literal, sheet.values(column)))
        return sheet.texts(column) if not group and name in TEXTS else sheet.values(column)

    def _fill(self, column: int, group: str, name: str) -> None:
        values = self._cells(column, group, name)
        numeric = all(x is ABSENT or type(x) in (int, float) for x in values)
        counted = (group == "params" and not self.has("study")) or (group, name) == ("", "seed")
        if counted and numeric and self._is_whole(name, values):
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
        is_float = self.reading.space.get(name, {}).get("type") == "float"
        return not is_float and all(x is ABSENT or (abs(x) < 2**53 and x == int(x)) for x in values)


def _split(column: str) -> tuple[str, str]:
    if (found := PREFIXED.fullmatch(column)) is None:
        return "", column
    group = folded(found[1])
    return {"param": "params", "value": "values"}.get(group, group), found[2]


def _by_spelling(names: Sequence[str]) -> dict[str, str]:
    return {folded(name): name for name in names} | {name: name for name in names}


def _literal(value: Any) -> Any:
    """A data frame writes dicts and lists as Python does."""
    try:
        return ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return value
