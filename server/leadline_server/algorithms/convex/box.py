"""The space as the box [-1, 1]ᵈ, without the parameters that have a single value."""

import numpy as np

from ..encoding import Array, Encoding


class Box:
    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        low = np.where(encoding.discrete, encoding.at_level(np.zeros(encoding.size)), 0)
        top = np.where(encoding.discrete, encoding.levels - 1, 0)
        high = np.where(encoding.discrete, encoding.at_level(top), 1)
        self.free = np.flatnonzero(high > low)
        self.size = len(self.free)
        self.discrete = encoding.discrete[self.free]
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

    def straddle(self, centres: Array, offsets: Array) -> tuple[Array, Array]:
        """The points at centre ± offset. Where both would round to one value, one steps away."""
        encoding = self.encoding
        plus, minus = self.unrounded(centres + offsets), self.unrounded(centres - offsets)
        if not self.discrete.any():
            return plus, minus
        level, other = encoding.level(plus), encoding.level(minus)
        stuck = (level == other) & encoding.discrete & (encoding.levels > 1)
        below = (plus + minus) / 2 < encoding.at_level(level)
        lower = np.clip(level - below, 0, np.maximum(encoding.levels - 2, 0))
        rising = np.zeros(plus.shape, bool)
        rising[:, self.free] = offsets > 0
        plus = np.where(stuck, encoding.at_level(lower + rising), plus)
        minus = np.where(stuck, encoding.at_level(lower + ~rising), minus)
        return encoding.snap(plus), encoding.snap(minus)
