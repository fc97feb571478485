"""The kinds of parameter, and the values that each can take."""

import math
import sys
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from . import limits
from .fields import Finite, Label, Model, brief, spelling, storable, whole

LARGEST_BOUND = 1e300  # so that high - low is finite
STEP_TOLERANCE = 1e-6  # of a step: 0.1 + 0.2 is on a grid of tenths


Choice = Annotated[Any, storable(limits.NESTING, limits.CHOICE_LENGTH)]
Choices = Annotated[list[Choice], Field(min_length=1, max_length=limits.CHOICES)]
Integer = Annotated[
    int, Field(ge=-limits.EXACT_INTEGER, le=limits.EXACT_INTEGER), BeforeValidator(whole)
]


def is_number(value: Any) -> bool:
    """JSON allows integers that no float can hold."""
    return isinstance(value, float) or (type(value) is int and abs(value) <= sys.float_info.max)


class Conditional(Model):
    when: dict[Label, Choices] = Field(
        default={}, description="Active only while each named parent has one of these values."
    )


class Range(Conditional):
    low: float
    high: float
    log: bool = False
    step: float | None = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high}); swap them")
        if max(-self.low, self.high) > LARGEST_BOUND:
            raise ValueError(f"keep low and high within ±{LARGEST_BOUND}")
        if self.log and self.low <= 0:
            raise ValueError(f"log needs a low above 0, not {self.low}; raise low or drop log")
        if self.step and (self.high - self.low) / self.step > 2 * limits.EXACT_INTEGER:
            raise ValueError("step is too fine for this range; enlarge it or leave it out")
        return self

    @cached_property
    def _grid(self) -> tuple[Fraction, Fraction]:
        # Fractions of the decimal spellings, so that three steps of 0.1 make 0.3.
        return Fraction(repr(self.low)), Fraction(repr(self.step or 1))

    @cached_property
    def levels(self) -> int | None:
        """How many values there are, or None for a continuum."""
        if self.step is None and self.low < self.high:
            return None
        low, step = self._grid
        steps = (Fraction(repr(self.high)) - low) / step
        return math.floor(steps + (0 if isinstance(self.step, int) else STEP_TOLERANCE)) + 1

    def value_at(self, level: int) -> float:
        low, step = self._grid
        return min(type(self.low)(low + level * step), self.high)

    def checked(self, value: Any) -> float:
        """The value as this parameter spells it. Raises ValueError if it is not one of its own."""
        if not is_number(value) or not self.low <= value <= self.high:
            raise ValueError(f"{brief(value)} is not a number from {self.low} to {self.high}")
        if self.step is None:
            return float(value)
        low, step = self._grid
        nearest = self.value_at(round((Fraction(value) - low) / step))
        if abs(nearest - value) > STEP_TOLERANCE * min(self.step, 1):
            raise ValueError(f"{value} is not on a step of {self.step}; the nearest is {nearest}")
        return nearest


class FloatParameter(Range):
    type: Literal["float"]
    low: Finite
    high: Finite
    step: Annotated[Finite, Field(gt=0)] | None = None


class IntParameter(Range):
    type: Literal["int"]
    low: Integer
    high: Integer
    step: Annotated[Integer, Field(ge=1)] = 1


class ChoiceParameter(Conditional):
    type: Literal["categorical", "ordinal"]
    choices: Choices

    @model_validator(mode="after")
    def _check_distinct(self) -> Self:
        for level, choice in enumerate(self.choices):
            if self.level_of(choice) != level:
                raise ValueError(f"choices has {brief(choice)} twice; remove one")
        return self

    @cached_property
    def _level_by_spelling(self) -> dict[str, int]:
        # Many clients write 1.0 as 1, so either finds the other unless both are choices.
        numbers = {
            spelling(other): level
            for level, choice in enumerate(self.choices)
            if is_number(choice) and abs(choice) <= limits.EXACT_INTEGER
            for other in (float(choice), whole(choice))
        }
        return numbers | {spelling(choice): level for level, choice in enumerate(self.choices)}

    @property
    def levels(self) -> int:
        return len(self.choices)

    def level_of(self, value: Any) -> int | None:
        return self._level_by_spelling.get(spelling(value))

    def value_at(self, level: int) -> Any:
        return self.choices[level]

    def checked(self, value: Any) -> Any:
        level = self.level_of(value)
        if level is None:
            raise ValueError(f"{brief(value)} is not one of {brief(self.choices)}")
        return self.choices[level]


Parameter = Annotated[FloatParameter | IntParameter | ChoiceParameter, Field(discriminator="type")]
