"""Helpers that write a space's JSON. The server does the checking."""

from collections.abc import Iterable, Mapping
from typing import Any

from .errors import InvalidInputError

Parameter = dict[str, Any]
When = Mapping[str, Any] | None


def Float(
    low: float, high: float, *, log: bool = False, step: float | None = None, when: When = None
) -> Parameter:
    return _parameter("float", when, low=low, high=high, log=log, step=step)


def Int(low: int, high: int, *, log: bool = False, step: int = 1, when: When = None) -> Parameter:
    """Both bounds are included."""
    return _parameter("int", when, low=low, high=high, log=log, step=step)


def Ordinal(choices: Iterable[Any], *, when: When = None) -> Parameter:
    """Choices whose order means something, such as batch sizes."""
    return _parameter("ordinal", when, choices=_listed(choices))


def Categorical(choices: Iterable[Any], *, when: When = None) -> Parameter:
    return _parameter("categorical", when, choices=_listed(choices))


def _listed(choices: Iterable[Any]) -> list[Any]:
    # A set's order differs between processes, so workers would ask for different spaces.
    if isinstance(choices, str | set | frozenset):
        raise InvalidInputError(f"choices: give a list, not {choices!r}")
    return list(choices)


def _parameter(kind: str, when: When, **fields: Any) -> Parameter:
    return {"type": kind} | given(**fields, when=when and dict(when))


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
