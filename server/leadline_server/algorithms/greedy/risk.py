"""Where trials end without a usable result, learned by a second network of the same kind."""

import numpy as np
from scipy.special import ndtr

from ..encoding import Array
from ..history import History, Memo
from .fit import Data
from .surrogate import Surrogate

RECENT = 20  # trials
MOSTLY_CHANCE = 0.7  # the share of the losses' variance that settings do not explain
BLUR = 0.1  # as noise: fitted exactly, an edge would look safe right up to it
FORBIDDING = 1e8
SLIGHT = 0.1  # a rate of loss
BOLDEST = 0.45  # the chance of loss that is allowed while none of those was lost
WARINESS = 0.09  # each such share of them that was lost divides it by e


def _unmeasured(history: History) -> Array:
    """Which rows of `ended` lack a constrained metric, since the jobs began to report it."""
    numbers = history.ended["number"]
    lacking = np.zeros(len(numbers), bool)
    for metric, _ in history.limits:
        reported = np.isin(numbers, metric.results["number"])
        lacking |= np.logical_or.accumulate(reported) & ~reported
    return lacking & ~np.isnan(history.ended["value"])


class Risk:
    def __init__(
        self,
        surrogate: Surrogate,
        history: History,
        diverged_above: float,
        rng: np.random.Generator,
    ) -> None:
        self.memo: Memo | None = None
        self._fit = None
        all_measured = all(len(x.results) == len(history.results) for x, _ in history.limits)
        # Beside other objectives, a vast value may yet turn out to be worth its price.
        diverged = history.ended["value"] > (np.inf if history.others else diverged_above)
        if history.none_lost and all_measured and not diverged.any():
            return
        if not (useless := history.lost | diverged | _unmeasured(history)).any():
            return
        lost = useless.astype(float)
        data = Data(
            history.ended["point"], lost, np.full(len(lost), BLUR), np.ones(len(lost), bool)
        )
        self._fit = fit = surrogate.fit(data, history.memo.get("risk"), rng)
        self.memo = fit.memo
        self._halfway = float(fit.warp(fit.gaps.of(np.array([0.5])))[0])
        self._noise = fit.noise_at(self._halfway, data.sems)
        # Failures that strike anywhere cannot be avoided, so the allowance sits above them.
        worked = history.ended["point"][~useless & ~history.ended["stopped"]]
        anywhere = np.quantile(self.chance(worked[-64:] if len(worked) else data.points), 0.25)
        anywhere *= min(1, self._noise / MOSTLY_CHANCE) ** 2
        self._allowance = 1.5 * anywhere + BOLDEST * np.exp(-lost[-RECENT:].mean() / WARINESS)

    def chance(self, points: Array) -> Array:
        if self._fit is None:
            return np.zeros(len(points))
        outputs = self._fit.network(points)
        spread = np.sqrt(outputs[:, 1:].var(axis=1) + self._noise)
        return np.asarray(ndtr((outputs[:, 0] - self._halfway) / spread))

    def rate(self, points: Array) -> Array:
        """The fitted share of trials lost there, with no allowance for doubt."""
        assert self._fit is not None
        return self._fit.warp.inverse(self._fit.network(points)[:, 0]).clip(0, 1)

    def safest(self, points: Array) -> Array:
        rates = self.rate(points)
        return points[rates <= rates.min() + SLIGHT]

    def hopeless(self, points: Array) -> Array:
        return self.chance(points) > (max(0.5, self._allowance) if self._fit else 1)

    def penalty(self, points: Array) -> Array | float:
        """To subtract from a score on the log scale."""
        if self._fit is None:
            return 0.0
        chance = self.chance(points)
        # A log improvement can be in the millions, and no promise may outweigh the allowance.
        return FORBIDDING * (chance > self._allowance) * (1 + chance) - np.log1p(-0.999 * chance)
