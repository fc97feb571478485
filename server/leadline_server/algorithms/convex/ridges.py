"""A convex function that can be lopsided: a quadratic, plus ridges that are rounded at the bottom.

g·z + |Lz|² + Σ exp(aₖ) log(2 cosh((wₖ·z + bₖ) / 2))
"""

import numpy as np

from ..encoding import Array

MOST_RIDGES = 8
SHARPNESS = 1.4  # the prior's spread for w and b
HEIGHT = 2.0  # and for a


class Ridges:
    """A theta holds each (w, b), then a, g and L's upper triangle. Points are of about size 1."""

    def __init__(self, d: int) -> None:
        self._d, self._count = d, min(d, MOST_RIDGES)
        self._upper = np.triu_indices(d)
        sizes = [self._count * (d + 1), self._count, d, len(self._upper[0])]
        self._ends = np.cumsum(sizes)
        self.terms = sum(sizes)
        self.expected = np.repeat([0, -np.log(self._count), 0, 0], sizes)
        self.spread = np.repeat([SHARPNESS, HEIGHT, 100, 1], sizes)

    def start(self, rng: np.random.Generator) -> Array:
        theta = self.expected.copy()
        theta[: self._ends[0]] = rng.normal(0, 1.5 / np.sqrt(self._d), self._ends[0])
        theta[self._ends[2] :] = 0.1 * np.equal(*self._upper)
        return theta

    def values(self, theta: Array, points: Array) -> Array:
        across, heights, slope, roots = self._parts(theta, points)
        return points @ slope + np.sum(roots**2, axis=1) + _rounded(across) @ heights

    def jacobian(self, theta: Array, points: Array) -> Array:
        (across, heights, _, roots), (i, j) = self._parts(theta, points), self._upper
        lifted = np.column_stack([points, np.ones(len(points), points.dtype)])
        tilts = np.einsum("nk,nd->nkd", np.tanh(across / 2) * heights / 2, lifted)
        by_root = 2 * roots[:, i] * points[:, j]
        return np.hstack(
            [tilts.reshape(len(points), -1), _rounded(across) * heights, points, by_root]
        )

    def _parts(self, theta: Array, points: Array) -> tuple[Array, Array, Array, Array]:
        """w·z + b, exp(a), g and Lz."""
        lines, a, slope, entries = np.split(theta, self._ends[:-1])
        lines, root = lines.reshape(self._count, -1), np.zeros((self._d, self._d), theta.dtype)
        root[self._upper] = entries
        across = points @ lines[:, :-1].T + lines[:, -1]
        return across, np.exp(np.minimum(a, 20)), slope, points @ root.T


def _rounded(across: Array) -> Array:
    return np.abs(across) / 2 + np.log1p(np.exp(-np.abs(across)))
