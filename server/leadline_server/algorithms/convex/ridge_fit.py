"""Ridges fitted to pairs by weighted least squares, on rows of half differences and of means."""

import numpy as np
from scipy import optimize

from ..encoding import Array
from .cleaning import about_means, about_medians, blocks_of, without_outliers
from .pairs import Pairs
from .ridges import Ridges

ROUNDS, STEPS = 5, 15  # of weighing, and of descent in each
SETTLED = 1e-4  # the share of the sum of squares that a step must still gain
MISFIT = 0.15  # of a pair's height above the lowest, which counts as noise
QUIETEST = 1 / 8  # of the mean noise


class RidgeFit:
    def __init__(self, model: Ridges, pairs: Pairs) -> None:
        self.pairs, self._model, self._blocks = pairs, model, blocks_of(pairs.stage)
        self._origin = pairs.rows(pairs.stage == pairs.stage[-1]).centre
        self._width = float(np.sqrt(np.mean((pairs.points - self._origin) ** 2)))
        self._points = self._scaled(pairs)
        unit = float(np.quantile(np.abs(pairs.odd), 0.9) or 1)
        means = about_medians(pairs.even, self._blocks)
        targets = np.array([without_outliers(each, unit) for each in (pairs.odd, means)])
        size = float(np.sqrt(2 * np.mean(targets**2)) or 1)
        self._unit, self._targets = unit * size, targets[..., None] / size
        self._noise = np.full(self._targets.shape, 0.3, np.float32)
        self._theta = model.start(np.random.default_rng(0))
        self._descend()
        for _ in range(ROUNDS - 1):
            self._weigh()
            self._descend()

    def lowest(self, bounds: Array) -> Array:
        """Between two corners."""
        found = optimize.minimize(
            lambda z: self._model.values(self._theta, z[None])[0],
            np.zeros(len(self._origin)),
            bounds=(bounds - self._origin).T / self._width,
            tol=1e-12,
        )
        return self._origin + self._width * found.x

    @np.errstate(over="ignore")
    def left_over(self, pairs: Pairs) -> Pairs:
        """The pairs in this fit's units, less what the ridges explain."""
        fitted = _halves(self._model.values(self._theta, self._scaled(pairs)))
        odd, even = np.nan_to_num(np.array([pairs.odd, pairs.even]) / self._unit - fitted)
        return pairs._replace(odd=odd, even=even)

    def _scaled(self, pairs: Pairs) -> Array:
        return (pairs.points - self._origin) / self._width

    def _descend(self) -> None:
        """Levenberg-Marquardt on the normal equations, since scipy's factors the whole Jacobian."""
        model, errors = self._model, self._errors(self._theta)
        damping = 1e-4 * np.sum(self._noise**-2)
        # Single precision is faster, and only the step's direction rests on it.
        points = self._points.astype(np.float32)
        for _ in range(STEPS):
            before = errors @ errors
            rows = _halves(model.jacobian(self._theta.astype(np.float32), points))
            rows = self._standardised(rows).reshape(-1, model.terms)
            normal = rows.T @ rows + np.diag(model.spread**-2)
            pull = np.float32(errors[: len(rows)]) @ rows + errors[len(rows) :] / model.spread
            for _ in range(12):
                theta = self._theta + np.linalg.solve(normal + damping * np.eye(len(pull)), pull)
                if (tried := self._errors(theta)) @ tried < before:
                    self._theta, errors, damping = theta, tried, damping / 3
                    break
                damping *= 3
            if errors @ errors > (1 - SETTLED) * before:
                return

    def _weigh(self) -> None:
        """Each kind of row gets a noise that depends on the pair's height."""
        _, heights = _halves(self._model.values(self._theta, self._points)[:, None])
        heights -= heights.min()
        shapes = np.hstack([heights**power for power in (0, 0.5, 1)])
        for noise, errors in zip(self._noise, np.abs(self._misses(self._theta)), strict=True):
            size = shapes @ np.linalg.lstsq(shapes / noise, errors)[0]
            size = np.maximum(size, QUIETEST * np.mean(errors * noise) + 1e-9)
            noise[:] = np.hypot(np.sqrt(np.pi / 2) * size, MISFIT * heights)

    def _errors(self, theta: Array) -> Array:
        return np.append(self._misses(theta), (self._model.expected - theta) / self._model.spread)

    def _misses(self, theta: Array) -> Array:
        fitted = _halves(self._model.values(theta, self._points)[:, None])
        return self._standardised(self._targets - fitted)

    def _standardised(self, rows: Array) -> Array:
        rows[1] = about_means(rows[1], self._blocks, self._noise[1] ** -2)
        rows /= self._noise
        return rows


def _halves(rows: Array) -> Array:
    """Half of each pair's difference, and its mean, from a row for each of its `points`."""
    mix = np.array([[0.5, -0.5], [0.5, 0.5]], rows.dtype)
    return np.tensordot(mix, rows.reshape(2, -1, *rows.shape[1:]), 1)
