"""Inequalities, read from text into numbers and names. Nothing in them is ever run."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from . import limits
from .errors import Invalid
from .fields import Params, brief
from .parameters import ChoiceParameter, is_number
from .space import Space

TOLERANCE = 1e-12  # relative, so that 0.1 + 0.2 <= 0.3 holds
NUMBER, NAME = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", r"[^\W\d][\w./]*|`[^`]+`"
FACTOR = re.compile(rf"\s*([-+*]?)\s*(-?)\s*(?:({NUMBER})|({NAME}))\s*")
FORM = "write sums of products on both sides of <=, <, >= or >, as in 2 * a + b * c <= 10"


class Term(NamedTuple):
    factor: float
    names: tuple[str, ...]


@dataclass(frozen=True)
class Constraint:
    """The sum of the terms is at most zero, or below zero if it is `strict`."""

    text: str
    terms: tuple[Term, ...]
    strict: bool

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.names))

    def is_on_metric(self, space: Space) -> bool:
        return self.names[0] not in space.root

    def as_limit(self) -> tuple[str, float, float]:
        """Of one on a metric: its name, a sign, and the most that their product may be."""
        [(factor, [name])] = [term for term in self.terms if term.names]
        most = -sum(term.factor for term in self.terms if not term.names) / abs(factor)
        return name, math.copysign(1, factor), math.nextafter(most, most - self.strict * 1e308)

    def holds(self, params: Params) -> bool:
        """An inactive parameter's term is 0 on the smaller side, and no limit on the larger."""
        amounts = [
            factor * math.prod(float(params[name]) for name in names)
            if all(name in params for name in names)
            else min(0, factor * math.inf)
            for factor, names in self.terms
        ]
        slack = TOLERANCE * sum(map(abs, amounts))
        return -math.inf in amounts or sum(amounts) <= (-slack - 1e-300 if self.strict else slack)


def meets(limits: Sequence[tuple[str, float, float]], metrics: dict[str, float | None]) -> bool:
    """Whether one result does. One that lacks a constrained metric does not."""
    return all(
        (x := metrics.get(name)) is not None and sign * x <= most for name, sign, most in limits
    )


@lru_cache(maxsize=4096)
def parse(text: str) -> Constraint:
    parts = re.split(r"(<=?|>=?)(?=[^`]*(?:`[^`]*`[^`]*)*$)", text)
    if len(parts) != 3:
        raise ValueError(f"{brief(text)} is not one inequality; {FORM}")
    sign = 1.0 if parts[1].startswith("<") else -1.0
    terms = tuple(t for t in _terms(parts[0], sign) + _terms(parts[2], -sign) if t.factor)
    if not any(term.names for term in terms):
        raise ValueError(f"{brief(text)} names no parameter or metric; {FORM}")
    if not all(math.isfinite(term.factor) for term in terms):
        raise ValueError(f"{brief(text)} has a number too large for a float")
    return Constraint(text, terms, strict=not parts[1].endswith("="))


def _terms(side: str, sign: float) -> list[Term]:
    terms: list[Term] = []
    place = 0
    while place < len(side) or not terms:
        found = FACTOR.match(side, place)
        if not found or found[1] == ("" if terms else "*"):
            rest = brief(side[place:].strip())
            raise ValueError(f"cannot read {rest}; {FORM}. Put an unusual name in `backticks`")
        operator, minus, number, name = found.groups()
        factor, names = terms.pop() if operator == "*" else (-sign if operator == "-" else sign, ())
        factor *= float(minus + (number or "1"))
        terms.append(Term(factor, (*names, name.strip("`")) if name else names))
        place = found.end()
    return terms


ConstraintTexts = Annotated[
    list[
        Annotated[
            str,
            Field(max_length=limits.CONSTRAINT_LENGTH),
            AfterValidator(lambda text: parse(text).text),
        ]
    ],
    Field(max_length=limits.CONSTRAINTS),
]


def check(constraints: Sequence[Constraint], space: Space) -> None:
    """Each must be on numeric parameters alone, or else a plain limit on one metric."""
    for index, constraint in enumerate(constraints):
        is_plain = sum(len(term.names) for term in constraint.terms) == 1
        for name in constraint.names:
            parameter = space.root.get(name)
            if parameter is None and "/" in name and name.split("/")[0] in space.root:
                raise Invalid(f"constraints.{index}: {name} is a quotient; multiply it out")
            if parameter is None and not is_plain:
                raise Invalid(
                    f"constraints.{index}: {brief(name)} is not a parameter; the space has"
                    f" {brief(list(space.root))}. A metric stands alone, as in latency_ms <= 50"
                )
            if isinstance(parameter, ChoiceParameter) and not all(
                is_number(choice) and abs(choice) <= limits.EXACT_INTEGER
                for choice in parameter.choices
            ):
                raise Invalid(f"constraints.{index}: {name} has choices that are not numbers")
    on_metrics = [each.as_limit() for each in constraints if each.is_on_metric(space)]
    for (name, sign, most), (other, other_sign, other_most) in combinations(on_metrics, 2):
        if name == other and sign != other_sign and most + other_most < 0:
            raise Invalid(f"constraints: no value of {name} meets them all")
    if len(on_metrics) > limits.METRIC_LIMITS:
        raise Invalid(f"constraints: keep to {limits.METRIC_LIMITS} on metrics")
