"""The one mapping between parameters and arrays.

A point is a row with one column per parameter. Each value lies in [0, 1], on a log scale where
declared, and is NaN where the parameter is inactive. A discrete value sits inside a cell of its
own, so that a uniform draw is fair to the first and the last.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..domain.fields import Params
from ..domain.parameters import ChoiceParameter, Parameter, is_number
from ..domain.space import Space

Array = NDArray[Any]
RESOLUTION = 2.0**40  # points closer than one part in this are the same point
LONGEST_DEAD_END = 20_000  # steps of a walk that constraints rule out, one after another


class Encoding:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.names = list(space.root)
        self.parameters = list(space.root.values())
        self.size = len(self.names)
        self.fingerprint = zlib.crc32(space.model_dump_json().encode())
        self.categorical = np.array([p.type == "categorical" for p in self.parameters])
        self.levels = np.array([p.levels or np.inf for p in self.parameters], dtype=float)
        self.discrete = np.isfinite(self.levels)
        self._log = np.array([getattr(p, "log", False) for p in self.parameters])
        self._any_log, self._any_discrete = bool(self._log.any()), bool(self.discrete.any())
        self._low, self._high, self.step = np.array([_extent(p) for p in self.parameters]).T
        pad = np.where(self.discrete, self.step / 2, 0)
        first = np.where(self._log, np.maximum(self._low - pad, self._low / 2), self._low - pad)
        self.origin = self._scaled(first)
        span = self._scaled(self._high + pad) - self.origin
        self.span = np.where(span > 0, span, 1)
        self._order = [self.names.index(name) for name in space.parents_first]
        self.conditions = {
            column: [self._condition(*item) for item in self.parameters[column].when.items()]
            for column in self._order
            if self.parameters[column].when
        }

    def encode(self, settings: Sequence[Params]) -> Array:
        """Settings from before an edit of the space may fall outside [0, 1], or be NaN."""
        numbers = [
            [_number(parameter, params[name]) if name in params else np.nan for params in settings]
            for name, parameter in self.space.root.items()
        ]
        return self.unit(np.array(numbers, dtype=float).T)

    def decode(self, point: Array) -> Params:
        params, numbers = {}, self.numbers(point).tolist()
        levels = self.level(point).tolist() if self._any_discrete else numbers
        for column, coordinate in enumerate(point.tolist()):
            name, parameter = self.names[column], self.parameters[column]
            if math.isnan(coordinate):
                continue
            if isinstance(parameter, ChoiceParameter) or parameter.levels:
                params[name] = parameter.value_at(
                    min(int(levels[column]), (parameter.levels or 1) - 1)
                )
            elif 0 < coordinate < 1:
                params[name] = min(max(numbers[column], parameter.low), parameter.high)
            else:  # exactly, which a logarithm's round trip is not
                params[name] = parameter.low if coordinate <= 0 else parameter.high
        return params

    def values_along(self, column: int, coordinates: Array) -> list[Any]:
        points = np.full((len(coordinates), self.size), np.nan)
        points[:, column] = coordinates
        return [self.decode(point)[self.names[column]] for point in points]

    def level(self, points: Array) -> Array:
        """Which of its values each discrete parameter has, counted from 0."""
        steps = np.rint((self.numbers(points) - self._low) / self.step)
        return np.minimum(np.maximum(steps, 0), self.levels - 1)

    def at_level(self, levels: Array) -> Array:
        return self.unit(self._low + levels * self.step)

    def snap(self, points: Array) -> Array:
        """The nearest points of the space, with inactive parameters blanked."""
        points = points.clip(0, 1)
        if not self._any_discrete:
            return points
        levels = self.level(points)
        for column in self.conditions:
            levels[~self._active(column, levels), column] = np.nan
        return np.where(self.discrete | np.isnan(levels), self.at_level(levels), points)

    def without_inactive(self, points: Array) -> Array:
        return np.where(np.isnan(Encoding.snap(self, np.nan_to_num(points))), np.nan, points)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.snap(rng.random((count, self.size)))

    def contains(self, points: Array) -> Array:
        """Which points the space still holds, after any edits."""
        snapped = self.nearest(points)
        same = (np.abs(snapped - points) < 1e-9) | (np.isnan(snapped) & np.isnan(points))
        return np.asarray(same.all(axis=1))

    def nearest(self, points: Array) -> Array:
        """Brings points from before an edit into the space. A missing value takes the middle."""
        return self.snap(np.where(np.isnan(points), 0.5, points))

    def walk(self, axis: Callable[[int], Iterable[float]]) -> Iterator[Array]:
        """Lazily, every combination of the coordinates that `axis` gives for each column."""
        point = np.full(self.size, np.nan)
        stack = [iter(axis(self._order[0]))]
        ruled_out = 0
        while stack and ruled_out < LONGEST_DEAD_END:
            coordinate = next(stack[-1], None)
            if coordinate is None:
                stack.pop()
                continue
            point[self._order[len(stack) - 1]] = coordinate
            if not self.could_allow(point, self._order[: len(stack)]):
                ruled_out += 1
                continue
            if len(stack) == self.size:
                ruled_out = 0
                yield self.snap(point[None])[0]
                continue
            column = self._order[len(stack)]
            active = column not in self.conditions or self._active(column, self.level(point[None]))
            stack.append(iter(axis(column) if active else [np.nan]))

    def could_allow(self, point: Array, settled: list[int]) -> bool:
        """Whether constraints may yet be met, when only some columns are settled."""
        return True

    def coordinates(self, column: int) -> Iterator[float]:
        """Where each value of a discrete parameter lies."""
        for level in range(int(self.levels[column])):
            yield self.at_level(np.minimum(level, self.levels - 1))[column]

    def _condition(self, parent: str, values: list[Any]) -> tuple[int, Array]:
        column = self.names.index(parent)
        return column, self.level(self.encode([{parent: value} for value in values]))[:, column]

    def _active(self, column: int, levels: Array) -> Array:
        active = np.ones(len(levels), dtype=bool)
        for parent, allowed in self.conditions[column]:
            active &= (levels[:, parent, None] == allowed).any(axis=1)
        return active

    def _scaled(self, numbers: Array) -> Array:
        if not self._any_log:
            return numbers
        positive = np.maximum(numbers, 5e-324)
        return np.asarray(np.log(positive, out=np.array(numbers), where=self._log))

    def unit(self, numbers: Array) -> Array:
        """From the parameters' own numbers, which for choices are their ranks."""
        return np.asarray((self._scaled(numbers) - self.origin) / self.span)

    def numbers(self, points: Array) -> Array:
        scaled = self.origin + points * self.span
        return np.exp(scaled, out=scaled, where=self._log) if self._any_log else scaled


def identities(points: Array) -> list[int]:
    """A key for each point, equal for equal points."""
    cells = np.where(np.isnan(points), -0.5, np.rint(points * RESOLUTION) + 0.0)
    return [hash(row.tobytes()) for row in cells]


def means_over_repeats(keys: Array, values: Array) -> Array:
    """For each row, the mean of those with its identity."""
    _, repeats = np.unique(keys, return_inverse=True)
    return (np.bincount(repeats, values) / np.bincount(repeats))[repeats]


def _extent(parameter: Parameter) -> tuple[float, float, float]:
    """The lowest number, the highest and the step. Choices count from 0."""
    if isinstance(parameter, ChoiceParameter):
        return 0.0, parameter.levels - 1.0, 1.0
    high = parameter.value_at(parameter.levels - 1) if parameter.levels else parameter.high
    return float(parameter.low), float(high), float(parameter.step or high - parameter.low or 1)


def _number(parameter: Parameter, value: Any) -> float | None:
    if isinstance(parameter, ChoiceParameter):
        level = parameter.level_of(value)
        return _between_choices(parameter, value) if level is None else level
    return value if is_number(value) else None


def _between_choices(parameter: ChoiceParameter, value: Any) -> float | None:
    """The rank of a number that an ordinal no longer has, or that came from another study."""
    numbers = [value, *parameter.choices]
    if parameter.type != "ordinal" or not all(is_number(x) and abs(x) < 1e300 for x in numbers):
        return None
    choices, ranks = np.sort(np.array(numbers[1:], float)), np.argsort(numbers[1:])
    # Past either end it is put half a step out, so that it is not taken for that end.
    beyond = [rank + 0.5 * np.sign(rank - ranks.mean()) for rank in ranks[[0, -1]]]
    return float(np.interp(value, choices, ranks, *beyond)) + 1e-6
