"""The output head that predicts final values from curves at one step."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..encoding import Array
from .warp import Gaps

KNEE, FARTHEST = 0.5, 1000  # in typical gaps between final values
# What is believed of the weights of the curve's units before any result.
MEANS, SPREADS = np.array([0, 0.7, 0, -0.4]), np.array([1, 0.4, 0.3, 0.3])
LOWEST, HEADROOM = 2, 3  # the columns of those two units
CONVICTION = 2  # how many trials the usual error is worth
SHARES_OF_SETTINGS = (0.23, 0.75, 0.97)  # of the error; the rest is chance
SHARED_DOUBT = 3  # the forecasts that a head is trained on tend to be wrong together
MOST_FREEDOM = 5
MOST_RELAPSE = 0.3
# Only runs that started well get to finish, so the results alone would write off slow starters.
BENEFIT_OF_THE_DOUBT = 0.5


class Forecast(NamedTuple):
    """A Student-t distribution, on the scale of `squeezed`."""

    mean: Array
    spread: Array
    freedom: float


def squeezed(gaps: Array) -> Array:
    return np.arcsinh(gaps.clip(-FARTHEST, FARTHEST) / KNEE)


class CurveUnits:
    """A bias, how far a curve is behind the leader's, its lowest level so far, and how much
    further it would get at its present pace.
    """

    def __init__(
        self, step: float, horizon: float, earlier: list[Array], leader: Array, gaps: Gaps
    ) -> None:
        self._step, self._gaps = step, gaps
        self._doublings = max(0, math.log2(horizon / max(step, 1)))
        self._origin = self._levels([leader])[0, 0]
        levels = self._levels(earlier)
        self._unit = max(1, float(np.median(np.abs(levels[0] - self._origin))))
        self.earlier = self._units(*levels)

    def __call__(self, curves: list[Array]) -> Array:
        return self._units(*self._levels(curves))

    def _levels(self, curves: list[Array]) -> Array:
        rows = []
        for steps, values in (curve.T for curve in curves):
            now, before = np.interp([self._step, self._step / 2], steps, values)
            rows.append([now, before, values[steps < self._step].min(initial=now)])
        return self._gaps.of(np.array(rows).T)

    def _units(self, now: Array, before: Array, lowest: Array) -> Array:
        behind = squeezed((now - self._origin) / self._unit)
        hoped = now - np.maximum(before - now, 0) * self._doublings
        hoped = np.maximum(hoped, np.minimum(lowest, 0) - KNEE)
        headroom = np.maximum(squeezed(lowest) - squeezed(hoped), 0)
        return np.column_stack([np.ones(len(now)), behind, squeezed(lowest), headroom])


class CurveHead:
    """Bayesian regression whose error is unknown, solved in the space of the trials.

    `kernel` holds the products of their hidden units. Finished trials come first, with no doubt.
    """

    def __init__(
        self, units: CurveUnits, kernel: Array, finals: Array, doubts: Array, usual_error: float
    ) -> None:
        finished = int(np.sum(doubts == 0))
        self._units, self._freedom = units, CONVICTION + finished
        errors, best = finals - units.earlier @ MEANS, np.inf
        self._typical = kernel.diagonal().mean()
        self._variances = (SPREADS / usual_error) ** 2  # all are in units of the error's
        fixed = (units.earlier * self._variances) @ units.earlier.T
        fixed += np.diag(SHARED_DOUBT * (doubts / usual_error) ** 2)
        for share in SHARES_OF_SETTINGS:
            covariance = fixed + share * kernel / self._typical + (1 - share) * np.eye(len(kernel))
            root = linalg.cholesky(covariance, lower=True, check_finite=False)
            whitened = linalg.solve_triangular(root, errors, lower=True, check_finite=False)
            # Forecasts cannot vouch for forecasts, so only finished trials judge the fit.
            squares = CONVICTION * usual_error**2 + np.sum(whitened[:finished] ** 2)
            loss = np.log(root.diagonal()[:finished]).sum() + self._freedom / 2 * np.log(squares)
            if loss < best:
                best, self._share, self._root, self._whitened = loss, share, root, whitened
                self._error = math.sqrt(squares / self._freedom)

    def __call__(self, curves: list[Array], kernel: Array, own: Array) -> Forecast:
        units, share = self._units(curves), self._share
        shared = (units * self._variances) @ self._units.earlier.T + share * kernel / self._typical
        reach = linalg.solve_triangular(self._root, shared.T, lower=True, check_finite=False)
        variance = units**2 @ self._variances + share * own / self._typical + 1 - share
        spread = self._error * np.sqrt(np.maximum(variance - (reach**2).sum(axis=0), 1e-9))
        return Forecast(
            np.minimum(units @ MEANS + self._whitened @ reach, units[:, LOWEST] + MOST_RELAPSE),
            np.hypot(spread, BENEFIT_OF_THE_DOUBT * units[:, HEADROOM]),
            min(self._freedom, MOST_FREEDOM),
        )
