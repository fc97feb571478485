"""What a fitted quadratic says: its curvature, its slope and its lowest point in the box."""

from functools import cached_property

import numpy as np
from scipy import linalg, special
from scipy.optimize import lsq_linear

from ..encoding import Array
from .regression import Regression

DRAWS = 200
BY_CHANCE = 0.005


class Bowl(Regression):
    @cached_property
    def _spectrum(self) -> tuple[Array, Array, Array]:
        """H's eigenvalues, its axes, and how far noise alone could move each eigenvalue.

        Each parameter is first scaled to its own curvature, so that one whose curvature is
        unknown does not cast doubt on the rest.
        """
        curvature = self._symmetric(self.theta[self.d :])
        variances = self._symmetric(np.maximum(self.covariance.diagonal()[self.d :], 0))
        sizes = np.sqrt(curvature.diagonal() ** 2 + variances.diagonal())
        roots = np.sqrt(np.where(sizes > 0, sizes, np.median(sizes) or 1))
        values, axes = linalg.eigh(curvature / np.outer(roots, roots))
        doubt = np.sqrt((variances / np.outer(roots, roots) ** 2).sum(axis=1) @ axes**2) + 1e-6
        return values, axes * roots[:, None], doubt

    def curvature(self, caution: float | Array = 1) -> Array:
        """H, made positive, and overstated by `caution` times the doubt in it."""
        values, axes, doubt = self._spectrum
        return (axes * np.hypot(np.maximum(values, 0), caution * doubt)) @ axes.T

    def lowest(self, low: Array, high: Array, damping: float, least_caution: float) -> Array:
        """The Newton point, between two corners. A clear slope is followed with less caution."""
        (slope, covariance), along = self.slope(self.origin), np.linalg.inv(self._spectrum[1])
        clarity = (along @ slope) ** 2 / np.diag(along @ covariance @ along.T)
        root = linalg.cholesky(
            damping * self.curvature(np.maximum(least_caution, 1 / (1 + clarity / 10) ** 2))
        )
        target = -linalg.solve_triangular(root, slope, trans="T")
        bounds = low - self.origin, np.maximum(high, low + 1e-12) - self.origin
        scale = np.abs(root).max()
        step = lsq_linear(root / scale, target / scale, bounds, "bvls").x
        return np.clip(self.origin + step, low, high)

    def following(self, step: Array, free: Array) -> Array:
        """A step along other parameters, with the `free` ones moved to stay at their lowest."""
        pull = self._symmetric(self.theta[self.d :])[free] @ step
        whole = step.copy()
        whole[free] = -np.linalg.solve(self.curvature()[np.ix_(free, free)], pull)
        return whole

    def possible_lowest(self, rng: np.random.Generator, biased: Array) -> Array:
        """The lowest points in the box of quadratics that the results leave possible.

        The slope along a `biased` parameter may have any bias that they do not rule out.
        """
        thetas, own = _draws(self.theta, self.covariance, rng), slice(self.d)
        slopes, (theta, covariance) = thetas[:, own], self._with_misfit
        if biased.any():
            slopes = np.where(biased, _draws(theta[own], covariance[own, own], rng), slopes)
        low, high = -1 - self.origin, 1 - self.origin
        curvatures = np.array([self._symmetric(theta[self.d :]) for theta in thetas])
        steps = np.zeros(slopes.shape)
        if self.full:  # a good start, where the descent below is slow
            newton = np.linalg.pinv(curvatures, hermitian=True) @ slopes[..., None]
            steps = np.clip(-newton[..., 0], low, high)
        for i in list(range(self.d)) * (30 if self.full else 1):
            pull = slopes[:, i] + np.sum(curvatures[:, i] * steps, axis=1)
            steps[:, i] = np.clip(
                steps[:, i] - pull / np.maximum(curvatures[:, i, i], 1e-30), low[i], high[i]
            )
        return self.origin + steps

    def slope(self, point: Array) -> tuple[Array, Array]:
        """The gradient at a point, and its covariance."""
        z, columns = point - self.origin, np.arange(self.d, self.terms)
        jacobian = np.eye(self.d, self.terms)
        jacobian[self._i, columns], jacobian[self._j, columns] = z[self._j], z[self._i]
        return jacobian @ self.theta, jacobian @ self.covariance @ jacobian.T

    def expected_error(self, point: Array, among: Array | bool = True) -> float:
        """How far above the optimum the fitted lowest point is likely to be."""
        slope, covariance = self.slope(point)
        pressed = (np.abs(point) > 1 - 1e-9) & (slope * point < -np.sqrt(covariance.diagonal()))
        free = np.ix_(~pressed & among, ~pressed & among)
        spread = np.linalg.solve(self.curvature()[free], covariance[free])
        return float(np.trace(spread)) / 2 + 1e-30

    def unexplored_gain(self, point: Array) -> float:
        """What might be gained by going to a bound, along parameters that have shown no curve."""
        slope, covariance = self.slope(point)
        spread = np.sqrt(np.maximum(covariance.diagonal(), 0))
        down, up = (np.maximum(spread + side * slope, 0) * (1 + side * point) for side in (1, -1))
        return float(np.maximum(down, up) @ self.uncurved(1)) / 2

    def uncurved(self, deviations: float, alone: bool = False) -> Array:
        """The parameters whose own curvature is not that far above its doubt.

        `alone` takes out the prior by which each borrows curvature from the others.
        """
        own = self._diagonal
        curves, covariance = self.theta[own], self.covariance[np.ix_(own, own)]
        if alone:
            undo = np.linalg.pinv(np.eye(len(own)) - covariance @ self._likeness)
            curves, covariance = undo @ curves, undo @ covariance
        clear = curves * np.abs(curves) > deviations**2 * np.abs(covariance.diagonal())
        return ~np.isin(np.arange(self.d), self._i[own - self.d][clear])

    def rise(self, start: Array, ends: Array, misfit: bool = False) -> tuple[float, float]:
        """How much higher the quadratic is at some points than at others, and the doubt."""
        theta, covariance = self._with_misfit if misfit else (self.theta, self.covariance)
        before, after = (self.features(np.atleast_2d(each)).mean(axis=0) for each in (start, ends))
        change = (after - before)[: len(theta)]
        doubt = np.sqrt(max(change @ covariance @ change, 0))
        return self.unit * float(change @ theta), self.unit * float(doubt)

    def quieter_than(self, other: "Bowl") -> bool:
        ratio = other.unit / self.unit * other.noise / self.noise
        return bool(special.fdtrc(other.count, self.count - self.d, ratio**2) < BY_CHANCE)

    def slopes_unlike(self, other: "Bowl") -> bool:
        slope, covariance = self.slope(self.origin)
        gap = other.unit / self.unit * other.slope(self.origin)[0] - slope
        size = gap @ np.linalg.solve(covariance, gap) / self.d
        return bool(special.fdtrc(self.d, self.count - self.d, size) < BY_CHANCE)

    @property
    def borne_out(self) -> bool:
        """Whether enough pairs have looked for misfit, and found none."""
        return self.judgeable and not (self.bent or self.proven_bias)

    @property
    def snug(self) -> bool:
        """Whether, besides, the pairs' means scatter no more than their differences do."""
        return self.borne_out and self._means_fit > 0.05

    @property
    def strained(self) -> bool:
        """Whether the means scatter far more, which shows misfit sooner than its shape shows."""
        return self.full and self.judgeable and self._means_fit < 1e-4

    @cached_property
    def flat(self) -> bool:
        """Whether noise alone could have made this quadratic."""
        size = self.theta @ np.linalg.lstsq(self.covariance, self.theta)[0]
        return bool(
            special.fdtrc(self.terms, max(self.count - self.terms, 1), size / self.terms) > 0.02
        )


def _draws(mean: Array, covariance: Array, rng: np.random.Generator) -> Array:
    sizes = np.sqrt(covariance.diagonal())
    scaled = mean / sizes, covariance / np.outer(sizes, sizes)
    return sizes * rng.multivariate_normal(*scaled, DRAWS, "ignore", method="eigh")
