"""Works out a space from the trials that were run in it."""

import json
import math
import statistics
from collections.abc import Sequence
from typing import Any

from ..space import Categorical, Float, Int, Ordinal, Parameter

Params = dict[str, Any]
Space = dict[str, Parameter]
NO_PARAMETERS = {"unset": Categorical([None])}  # a study must have one
MOST_PARENT_VALUES = 200
LOG_RATIO = 50


def from_values(values: Sequence[Any]) -> Parameter:
    """A parameter that spans them."""
    if not all(type(value) in (int, float) for value in values):
        return Categorical(distinct(values))
    low, high, seen = min(values), max(values), sorted(set(values))
    if low == high:
        return Ordinal(seen)
    middle = statistics.median(seen)
    log = 0 < low * LOG_RATIO < high and middle < math.sqrt(
        math.sqrt(low * high) * (low + high) / 2
    )
    if not all(type(value) is int for value in values):
        return Float(low, high, log=log)
    doubling = len(seen) > 2 and low >= 8 and all(value & (value - 1) == 0 for value in seen)
    return Ordinal(seen) if doubling else Int(low, high, log=log)


def spans(parameter: Parameter, value: Any) -> bool:
    if "choices" in parameter:
        return value in parameter["choices"]
    return type(value) in (int, float) and parameter["low"] <= value <= parameter["high"]


def distinct(choices: Sequence[Any]) -> list[Any]:
    """1, 1.0 and true are three."""
    return list({_spelling(choice): choice for choice in choices}.values())


def with_conditions(space: Space, trials: Sequence[Params]) -> Space:
    """A parameter that some trials lack gets the parent whose value tells which, if any does."""
    counts = {name: sum(name in params for params in trials) for name in space}
    conditioned = dict(space)
    for name in (name for name in space if 0 < counts[name] < len(trials)):
        parents = [parent for parent in space if counts[parent] > counts[name]]
        for parent in sorted(parents, key=lambda parent: len(_levels(space[parent]))):
            if values := _enabling(name, parent, space[parent], trials):
                conditioned[name] = space[name] | {"when": {parent: values}}
                break
    return conditioned


def _levels(parameter: Parameter) -> Sequence[Any]:
    if parameter["type"] != "int":
        return parameter.get("choices", ())  # type: ignore[no-any-return]
    return range(parameter["low"], parameter["high"] + 1, parameter["step"])[
        : MOST_PARENT_VALUES + 1
    ]


def _enabling(name: str, parent: str, parameter: Parameter, trials: Sequence[Params]) -> list[Any]:
    levels, has = _levels(parameter), {"": False}
    if not 0 < len(levels) <= MOST_PARENT_VALUES:
        return []
    for params in trials:
        key = _spelling(params[parent]) if parent in params else ""
        if has.setdefault(key, name in params) != (name in params):
            return []
    if len(has) > len(trials) / 2 + 2:  # values that seldom repeat would explain anything
        return []
    # Under a value that no trial has had, it is safer to supply the parameter than to omit it.
    return [level for level in levels if has.get(_spelling(level), True)]


def _spelling(value: Any) -> str:
    return repr(value) if type(value) in (int, str) else json.dumps(value, sort_keys=True)
