"""Turns what a job tells, in whatever container, into the body of a report."""

import math
import traceback
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, SupportsFloat

from .errors import InvalidInputError, Pruned
from .space import given

Metrics = Mapping[str, SupportsFloat]
Value = SupportsFloat | Sequence[SupportsFloat] | Metrics  # several, for several objectives


def failure(why: str | BaseException) -> dict[str, Any]:
    if isinstance(why, BaseException):
        why = "".join(traceback.format_exception_only(why)).strip()
    return {"failed": why[:100_000]}


def outcome(objectives: Sequence[str], value: Any, sem: Any, metrics: Any) -> dict[str, Any]:
    """A measurement, or the exception that came in its place."""
    if isinstance(value, Pruned):
        return {"pruned": True}
    if isinstance(value, Exception):
        return failure(value)
    return measurement(objectives, value, sem, metrics)


def measurement(objectives: Sequence[str], value: Any, sem: Any, metrics: Any) -> dict[str, Any]:
    values: Any = None
    if _is_named_otherwise(value, objectives):
        value = value._asdict()
    if isinstance(value, Mapping) or _is_labelled_row(value):
        values = _by_name("values", value)
    elif isinstance(value, list | tuple) or math.prod(getattr(value, "shape", ())) > 1:
        values = [_number(f"values.{index}", x) for index, x in enumerate(value)]
    return given(
        value=_number("value", value) if values is None else None,
        values=values,
        sem=None if sem is None else _number("sem", sem),
        metrics=None if metrics is None else _by_name("metrics", metrics),
    )


def _by_name(field: str, numbers: Any) -> dict[str, float]:
    if not hasattr(numbers, "items"):
        raise InvalidInputError(f"{field}: give a dict of numbers, not {numbers!r:.100}")
    return {name: _number(f"{field}.{name}", x) for name, x in numbers.items()}


def _is_named_otherwise(value: Any, objectives: Sequence[str]) -> bool:
    """A named tuple is read in order, unless one of its names says otherwise."""
    if not (objectives and (names := getattr(value, "_fields", ()))):
        return False
    places = {name.casefold(): place for place, name in enumerate(objectives)}
    misplaced = any(places.get(name.casefold(), i) != i for i, name in enumerate(names))
    return misplaced or {*objectives} <= {*names}


def _is_labelled_row(value: Any) -> bool:
    """Of a data frame, whose columns may be in any order."""
    labels = list(value.keys()) if hasattr(value, "keys") else []
    return len(labels) > 1 and all(isinstance(label, str) for label in labels)


def is_finite(result: dict[str, Any]) -> bool:
    values = result.get("values", [result.get("value")])
    return all(map(math.isfinite, values.values() if isinstance(values, dict) else values))


def _number(name: str, value: Any) -> float:
    if hasattr(value, "filled") and value.mask.any():  # masked by numpy, where item() gives 0
        return math.nan
    if type(value).__name__ == "NAType":  # pandas's missing value, without importing pandas
        return math.nan
    try:
        # item() takes a tensor that tracks gradients, or an array of one.
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        raise InvalidInputError(f"{name}: give one number, not {value!r:.100}") from None


def one_each(count: int, name: str, items: Iterable[Any] | None) -> list[Any]:
    if items is None:
        return [None] * count
    if hasattr(items, "iterrows"):  # a pandas frame would give its columns' names
        items = [
            dict(row) if len(row) > 1 or name == "metrics" else row.item()
            for _, row in items.iterrows()
        ]
    elif hasattr(items, "columns") or hasattr(items, "_fields"):  # these would give whole columns
        raise InvalidInputError(f"{name}: give a pandas data frame, or a list of this table's rows")
    # A dict would give its keys, and a set has no order.
    listable = isinstance(items, Iterable) and not isinstance(items, Mapping | Set | str)
    if listable and len(listed := list(items)) == count:
        return listed
    raise InvalidInputError(f"{name}: give a list with one for each of the {count} trials")
