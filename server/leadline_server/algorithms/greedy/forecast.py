"""Predicts a trial's final value from its curve so far.

For each step there is one more output head on the network's hidden layer, with a few extra units
taken from the curve. It is trained on the trials that went past that step. Those that were stopped
later on count too, with their own forecasts and the doubt in them. The hidden layer lets it learn
which settings start slowly, and stay unsure of untried ones.
"""

import math

import numpy as np

from ..encoding import Array
from ..history import History
from .curve_head import KNEE, CurveHead, CurveUnits, Forecast, squeezed
from .network import HiddenLayer
from .ruin import Ruin
from .warp import Gaps

FEWEST_FINISHED = 2
MOST_ROWS = 120  # of finished trials, and as many of stopped ones
FIRST_ERROR = 0.7  # of a forecast made at the very start, as believed before any result
RUIN_DOUBT = 0.15  # of the level that a run which has blown up counts as
CHUNK = 2048


def _only_rises(curve: Array) -> bool:
    return len(curve) > 1 and bool((curve[1:, 1] > curve[:-1, 1]).all())


class Forecaster:
    """From the first `count` trials that ended."""

    def __init__(self, history: History, count: int, hidden: HiddenLayer) -> None:
        self._hidden, self._curves, ended = hidden, history.curves, history.ended
        values = ended["value"][:count]
        finished = np.flatnonzero(ended["curved"][:count] & ~np.isnan(values))
        self.outdated = False  # it then foresees what a run would have reached at an old max_steps
        if history.outgrown:
            whole = finished[self._last_steps(ended["number"][finished]) > history.outgrown]
            self.outdated = len(whole) < FEWEST_FINISHED
            finished = finished if self.outdated else whole
        # What only adds up, such as time spent, is better predicted from the parameters.
        latest = self._curves_of(ended["number"][finished[-MOST_ROWS:]])
        differ = len(finished) >= FEWEST_FINISHED and np.ptp(values[finished] / 2) > 0
        self.ready = differ and not all(map(_only_rises, latest))
        if not self.ready:
            return
        leader = finished[values[finished].argmin()]
        finished = np.union1d(finished[-MOST_ROWS:], [leader])
        rows = np.concatenate([finished, np.flatnonzero(ended["stopped"][:count])[-MOST_ROWS:]])
        self._numbers, self._leader = ended["number"][rows], self._curves[ended["number"][leader]]
        results = zip(self._curves_of(ended["number"][finished]), values[finished], strict=True)
        self._ruin = Ruin(self._leader, values[leader], results)
        values = self.tamed(ended["number"][rows], values[rows])
        self._gaps = Gaps(values[: len(finished)])
        self._units = hidden(ended["point"][rows]).numpy().astype(float)
        self._kernel = self._units @ self._units.T
        self._finals, self._doubts = squeezed(self._gaps.of(values)), np.zeros(len(rows))
        self._reach = self._last_steps(self._numbers)
        self._horizon = max(self._reach[: len(finished)].max(), 1)
        self._reach[: len(finished)] = np.inf
        self._heads: dict[float, CurveHead] = {}
        for step in np.unique(self._reach[len(finished) :])[::-1]:
            same = self._reach == step
            forecast = self._at(step, self._curves_of(self._numbers[same]), self._units[same])
            self._finals[same], self._doubts[same] = forecast.mean, forecast.spread

    def value(self, squeezed: Array) -> Array:
        return self._gaps.value(KNEE * np.sinh(squeezed.clip(-20, 20)))

    def tamed(self, numbers: Array, values: Array) -> Array:
        pairs = zip(map(self._curves.get, numbers.tolist()), values.tolist(), strict=True)
        return np.minimum(values, [self._ruin.level(curve, value) for curve, value in pairs])

    def of_curve(self, curve: Array, point: Array) -> Forecast:
        return self._at(curve[-1, 0], [curve], self._hidden(point[None]).numpy())

    def of_stopped(self, numbers: Array, points: Array) -> tuple[Array, Array]:
        """Final values, and their standard errors. None is better than the best result."""
        steps = self._last_steps(numbers)
        means, spreads = np.empty((2, len(steps)))
        for step in np.unique(steps):
            same = np.flatnonzero(steps == step)
            for rows in np.array_split(same, len(same) // CHUNK + 1):
                curves, units = self._curves_of(numbers[rows]), self._hidden(points[rows]).numpy()
                means[rows], spreads[rows], _ = self._at(step, curves, units)
        means = means.clip(0, 20)
        return self.value(means), self._gaps.difference(KNEE * np.cosh(means) * spreads)

    def _curves_of(self, numbers: Array) -> list[Array]:
        return [self._curves[number] for number in numbers.tolist()]

    def _last_steps(self, numbers: Array) -> Array:
        return np.array([curve[-1, 0] for curve in self._curves_of(numbers)])

    def _at(self, step: float, curves: list[Array], units: Array) -> Forecast:
        passed, horizon = self._reach > step, self._horizon
        if step not in self._heads:
            earlier = self._curves_of(self._numbers[passed])
            left = math.log((horizon + 1) / (min(step, horizon) + 0.5)) / math.log(2 * horizon + 2)
            self._heads[step] = CurveHead(
                CurveUnits(step, horizon, earlier, self._leader, self._gaps),
                self._kernel[np.ix_(passed, passed)],
                self._finals[passed],
                self._doubts[passed],
                FIRST_ERROR * math.sqrt(left),
            )
        head = self._heads[step]
        forecast = head(curves, units @ self._units[passed].T, (units * units).sum(axis=1))
        # So far from what it was trained on, the head would only be unsure.
        ruins = np.array([self._ruin.level(curve, curve[-1, 1]) for curve in curves])
        ruined, levels = ruins < np.inf, squeezed(self._gaps.of(ruins))
        return forecast._replace(
            mean=np.where(ruined, levels, forecast.mean),
            spread=np.where(ruined, RUIN_DOUBT * levels, forecast.spread),
        )
