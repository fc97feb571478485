"""The space as the box [-1, 1]ᵈ, without the parameters that have a single value."""

import numpy as np

from ..encoding import Array, Encoding

FEW_LEVELS = 8


class Box:
    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        low = np.where(encoding.discrete, encoding.at_level(np.zeros(encoding.size)), 0)
        top = np.where(encoding.discrete, encoding.levels - 1, 0)
        high = np.where(encoding.discrete, encoding.at_level(top), 1)
        self.free = np.flatnonzero(high > low)
        self.size = len(self.free)
        self.discrete = encoding.discrete[self.free]
        self.fine = encoding.levels[self.free] > FEW_LEVELS
        self.ranked = any(p.type == "ordinal" and p.levels > 2 for p in encoding.parameters)
        self._middle, self._half = (high + low) / 2, ((high - low) / 2)[self.free]
        self.own_units = self._half * encoding.span[self.free]  # of one unit of the box
        self.own_middle = (encoding.origin + self._middle * encoding.span)[self.free]

    def of(self, points: Array) -> Array:
        """A parameter that a point lacks, from before an edit, counts as at its middle."""
        return np.nan_to_num((points[..., self.free] - self._middle[self.free]) / self._half)

    def shares_fixed_values(self, point: Array) -> bool:
        """An edit may have pinned a parameter to another value than the point has."""
        return np.allclose(np.delete(point, self.free), np.delete(self._middle, self.free))

    def unrounded(self, inside: Array) -> Array:
        points = np.tile(self._middle, (len(inside), 1))
        points[:, self.free] += inside * self._half
        return points.clip(0, 1)

    def points(self, inside: Array) -> Array:
        return self.encoding.snap(self.unrounded(inside))

    def spacing(self, inside: Array) -> Array:
        """Between the levels near a point, for each parameter that has more than two."""
        encoding = self.encoding
        if not self.discrete.any():
            return np.zeros(self.size)
        stepped = encoding.discrete & (encoding.levels > 2)
        level = np.minimum(encoding.level(self.unrounded(inside[None])[0]), encoding.levels - 2)
        level = np.where(stepped, level, 0)
        gap = self.of(encoding.at_level(level + 1)) - self.of(encoding.at_level(level))
        return gap * stepped[self.free]

    def curved(self, low: Array, high: Array) -> Array:
        """Which parameters have over two values within these bounds, and so can show a curve."""
        bottom, top = self.encoding.level(self.unrounded(np.array([low, high])))[:, self.free]
        return ~self.discrete | (top - bottom > 1)

    def clear_of_rounding(self, edge: Array, side: int) -> Array:
        """A bound on that side, moved so that no point within it rounds to a value beyond it."""
        encoding, [point] = self.encoding, self.unrounded(edge[None])
        level = encoding.level(point)
        level -= side * (side * (encoding.at_level(level) - point) > 1e-9)
        return np.where(self.discrete, self.of(encoding.at_level(level + side / 4)), edge)

    def straddle(
        self, centres: Array, offsets: Array, low: Array | float = -1, high: Array | float = 1
    ) -> tuple[Array, Array]:
        """The points at centre ± offset. Where both would round to one value, one steps away."""
        encoding = self.encoding
        plus, minus = self.unrounded(centres + offsets), self.unrounded(centres - offsets)
        if not self.discrete.any():
            return plus, minus
        ends = self.unrounded(np.array([low, high]).reshape(2, -1))
        plus, minus, (bottom, top) = plus.clip(*ends), minus.clip(*ends), encoding.level(ends)
        level, other = encoding.level(plus), encoding.level(minus)
        stuck = (level == other) & encoding.discrete & (encoding.levels > 1)
        below = (plus + minus) / 2 < encoding.at_level(level)
        lower = np.maximum(np.minimum(np.maximum(level - below, bottom), top - 1), 0)
        rising = np.zeros(plus.shape, bool)
        rising[:, self.free] = offsets > 0
        plus = np.where(stuck, encoding.at_level(lower + rising), plus)
        minus = np.where(stuck, encoding.at_level(lower + ~rising), minus)
        return encoding.snap(plus), encoding.snap(minus)
