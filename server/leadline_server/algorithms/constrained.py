"""The encoding of a space with constraints between parameters. No point of it breaks one."""

from collections.abc import Sequence

import numpy as np

from ..domain.constraints import TOLERANCE, Constraint
from ..domain.errors import Invalid
from ..domain.parameters import ChoiceParameter
from ..domain.space import Space
from .encoding import Array, Encoding
from .greedy.search import evolve

STRIDES = 8  # in each of two passes along the way back into the allowed region
DRAWS = 16  # for each point of a sample


def encoding_for(space: Space, constraints: Sequence[Constraint]) -> Encoding:
    return Constrained(space, constraints) if constraints else Encoding(space)


class Constrained(Encoding):
    def __init__(self, space: Space, constraints: Sequence[Constraint]) -> None:
        super().__init__(space)
        self._constraints = constraints
        self._column = {name: self.names.index(name) for c in constraints for name in c.names}
        self._moves = np.isin(np.arange(self.size), list(self._column.values()))
        for child, links in reversed(self.conditions.items()):
            self._moves[[parent for parent, _ in links]] |= self._moves[child]
        self._choices = {
            column: np.array([*parameter.choices, np.nan], float)
            for column in self._column.values()
            if isinstance(parameter := self.parameters[column], ChoiceParameter)
        }
        ends = self._amounts(np.outer([0, 1], np.ones(self.size)))
        for column, choices in self._choices.items():
            ends[:, column] = choices[:-1].min(), choices[:-1].max()
        self._ends = ends
        self._anchor = self._deep_inside()
        if (self._moves & ~self.discrete).any():
            drawn = self.sample(np.random.default_rng(0), 64)[:, self._moves]
            if not np.isnan(drawn).any() and np.ptp(drawn, axis=0).max() < 1e-9:
                raise Invalid(
                    "constraints: they leave no room to search. For a fixed sum, drop one parameter"
                    " and let the job work it out from the others"
                )

    def allows(self, points: Array) -> Array:
        amounts = self._amounts(points)
        return self._excess(amounts, amounts).max(axis=0) <= 0

    def snap(self, points: Array) -> Array:
        """A point that breaks a constraint moves towards the anchor until it does not."""
        points = super().snap(points)
        outside = ~self.allows(points)
        if not outside.any():
            return points
        starts, rows = points[outside], np.arange(outside.sum())
        reached = np.ones(len(starts))
        for width in (1, 1 / STRIDES):
            shares = reached[:, None] - width * np.arange(STRIDES)[::-1] / STRIDES
            tried = self._towards_anchor(starts.repeat(STRIDES, axis=0), shares.ravel())
            reached = shares[rows, self.allows(tried).reshape(shares.shape).argmax(axis=1)]
        points[outside] = self._towards_anchor(starts, reached)
        return points

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Uniform, unless little of the space is allowed."""
        drawn = super().snap(rng.random((DRAWS * count, self.size)))
        allowed = drawn[self.allows(drawn)]
        if len(allowed) >= count:
            return allowed[:count]
        inward = 1 - rng.random(count) ** (1 / self._moves.sum())
        moved = self.snap(self._towards_anchor(self.snap(drawn[:count]), inward))
        return np.concatenate([allowed, moved])[:count]

    def could_allow(self, point: Array, settled: list[int]) -> bool:
        low, high = self._ends.copy()
        low[settled] = high[settled] = self._amounts(point[None])[0, settled]
        unsure = {self.names[column] for column in self.conditions if column not in settled}
        broken = self._excess(low[None], high[None])[:, 0] > 0
        return not any(
            is_broken and unsure.isdisjoint(constraint.names)
            for constraint, is_broken in zip(self._constraints, broken, strict=True)
        )

    def _towards_anchor(self, points: Array, shares: Array) -> Array:
        points = np.where(np.isnan(points), self._anchor, points)
        moved = self._anchor + (1 - shares[:, None]) * (points - self._anchor)
        return super().snap(np.where(self._moves, moved, points))

    def _amounts(self, points: Array) -> Array:
        """The numbers that a job would get."""
        levels = self.level(points)
        numbers = np.where(self.discrete, self._low + levels * self.step, self.numbers(points))
        numbers = numbers.clip(self._low, self._high)
        for column, choices in self._choices.items():
            numbers[:, column] = choices[np.nan_to_num(levels[:, column], nan=-1).astype(int)]
        return numbers

    @np.errstate(over="ignore", invalid="ignore")
    def _excess(self, low: Array, high: Array) -> Array:
        """For each constraint and row, the least that it is broken by between two corners."""
        excesses = []
        for constraint in self._constraints:
            terms = []
            for factor, names in constraint.terms:
                ends = np.full((1, len(low)), factor)
                for column in map(self._column.get, names):
                    ends = np.concatenate([ends * low[:, column], ends * high[:, column]])
                    ends = np.array([ends.min(axis=0), ends.max(axis=0)])
                terms.append(np.nan_to_num(ends[0], nan=min(0, factor * 1e300)).clip(-1e300, 1e300))
            slack = TOLERANCE * np.abs(terms).sum(axis=0) / 2
            excesses.append(sum(terms) + (4 * slack + 1e-299 if constraint.strict else -slack))
        return np.array(excesses)

    def _deep_inside(self) -> Array:
        plain, rng = Encoding(self.space), np.random.default_rng(0)
        corners = np.outer([0, 1], np.ones(self.size))
        points = np.concatenate([plain.snap(corners), plain.sample(rng, 256)])

        def excess(points: Array) -> Array:
            return self._excess(self._amounts(points), self._amounts(points))

        sizes = np.quantile(np.abs(excess(points)), 0.3, axis=1, keepdims=True) + 1e-200

        def depth(points: Array) -> Array:
            shares = excess(points).clip(-1e3 * sizes, 1e100) / sizes
            return -np.where(shares.max(axis=0) > 0, shares.clip(0).sum(axis=0), shares.max(axis=0))

        for _ in range(20):
            points = evolve(plain, depth, points[:258], 10, rng)
            if self.allows(points[:1])[0]:
                return np.nan_to_num(points[0], nan=0.5)
        raise Invalid(
            "constraints: no setting was found that meets them all; loosen them, or widen the space"
        )
