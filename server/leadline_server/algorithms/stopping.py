"""Decides whether a running trial should go on."""

import math

import moocore
import numpy as np
from scipy import special

from ..domain.definition import Definition
from ..domain.stopping import Checkpoints, ForecastRule, HalvingRule, crosses_rung
from .encoding import Array, Encoding
from .greedy.outputs import Fits, Outputs
from .history import History, curve_of
from .interface import Setting

FEWEST_PEERS = 5
MOST_PEERS, RANKED = 500, 200  # the latest trials, to compare with
LAST_STRETCH = 0.85  # past this share of its steps, a result is worth the rest
SAME_PLACE = 0.01  # of each parameter's range
DRAWS = 2048


def _stopped_here_at(history: History, point: Array) -> float:
    """How far runs at this point have got, if none finished. A stop there again teaches nothing."""
    numbers, points, values, stopped = (
        history.ended[field][-MOST_PEERS:] for field in ("number", "point", "value", "stopped")
    )
    apart = np.abs(np.nan_to_num(points, nan=-1) - np.nan_to_num(point, nan=-1))
    here = (apart < SAME_PLACE).all(axis=1)
    if not np.isnan(values[here]).all():
        return 0
    return max((history.curves[number][-1, 0] for number in numbers[here & stopped]), default=0)


class Stopper:
    def __init__(self, definition: Definition, encoding: Encoding, setting: Setting) -> None:
        self._rule, self._max_steps = definition.stopping, definition.max_steps or 0
        self._setting = setting
        self._outputs = Outputs(encoding, setting)
        self._fitted: tuple[int, Fits] | None = None

    def verdict(self, history: History, point: Array, checkpoints: Checkpoints) -> str | None:
        """Why to stop at the latest checkpoint, or None to go on."""
        rule, curve = self._rule, curve_of(checkpoints, 0, history.sign)
        step = curve[-1, 0]
        if rule.name == "off" or not rule.min_steps <= step < self._max_steps:
            return None
        if not history.eligible.any():
            return None
        curves = [curve_of(checkpoints, i, each.sign) for i, each in enumerate(history.objectives)]
        if isinstance(rule, ForecastRule):
            if len(curve) < 2 or step > LAST_STRETCH * self._max_steps:
                return None
            if step <= 2 * _stopped_here_at(history, point):
                return None
            chance = self._chance_of_winning(history, point, curves)
            if chance < rule.chance * self._strictness(history, step, curve[-1, 1]):
                return f"at step {step:.0f}, when its chance of winning was {chance:.1%}"
            return None
        last = curve[-2, 0] if len(curve) > 1 else 0
        if isinstance(rule, HalvingRule) and not crosses_rung(rule, last, step):
            return None
        ahead = self._peers_ahead(history, point, curves)
        eta = rule.eta if isinstance(rule, HalvingRule) else 2
        fewest = eta - 1 if isinstance(rule, HalvingRule) else FEWEST_PEERS
        if len(ahead) >= fewest and ahead.sum() >= max(1, (len(ahead) + 1) / eta):
            return f"at step {step:.0f}, when {ahead.sum()} of {len(ahead)} other trials were ahead"
        return None

    def _strictness(self, history: History, step: float, level: float) -> float:
        # Early on, a few more steps cost little. Near the end, there is little to save.
        done = step / self._max_steps
        strictness = 2 * math.sqrt(done * (1 - done))
        numbers = history.ended["number"][history.ended["curved"]][-RANKED:].tolist()
        if history.others or history.limits or not numbers:
            return strictness
        # Forecasts miss most often for a run that is ahead of nearly all, but not of the leader.
        ahead = np.mean([np.interp(step, *history.curves[number].T) < level for number in numbers])
        return strictness * min(2, 4 * float(ahead) + 0.08) ** 2

    def _chance_of_winning(self, history: History, point: Array, curves: list[Array]) -> float:
        """That no result which meets the constraints will be as good in every objective."""
        rows = np.flatnonzero(history.eligible)
        rivals = np.column_stack([each.results["value"][rows] for each in history.objectives])
        rivals = moocore.filter_dominated(rivals) if history.others else rivals.min(keepdims=True)
        shares, beaten = (np.arange(DRAWS) + 0.5) / DRAWS, np.ones((DRAWS, len(rivals)), bool)
        for axis, (each, curve) in enumerate(zip(history.objectives, curves, strict=True)):
            shares = self._setting.rng(axis, 7).permutation(shares)
            forecaster = self._outputs[each].forecaster(each)
            if forecaster.ready and not forecaster.outdated and len(curve):
                mean, spread, freedom = forecaster.of_curve(curve, point)
                draws = forecaster.value(mean + spread * special.stdtrit(freedom, shares))
            elif axis:
                draws = self._from_settings(history, axis, point[None], special.ndtri(shares))[0]
            else:
                return 1.0
            beaten &= rivals[:, axis] <= draws[:, None]
        meets = np.exp(self._fits(history).log_chance(point[None])[0]) if history.limits else 1
        return float(meets * (1 - beaten.any(axis=1).mean()))

    def _peers_ahead(self, history: History, point: Array, curves: list[Array]) -> Array:
        """Which of the trials that got as far were better then. Trade-offs are left out."""
        step, ended = curves[0][-1, 0], history.ended
        rows = np.flatnonzero(ended["curved"])[-MOST_PEERS:]
        peers = dict(zip(ended["number"][rows].tolist(), ended["point"][rows], strict=True))
        peers |= {n: at for n, at in history.pending.items() if not np.array_equal(at, point, True)}
        known = history.curves
        numbers = [n for n in peers if n in known and known[n][-1, 0] >= step]
        if history.outgrown:  # a schedule may stretch with the run, so shorter ones are no guide
            longer = (n for n in peers if n in known and known[n][-1, 0] > history.outgrown)
            first = min(longer, default=history.next_number)
            numbers = [number for number in numbers if number >= first]
        if not numbers or (history.others and len(history.results) < 2):
            return np.zeros(0, bool)
        points, leads = np.array([point, *(peers[number] for number in numbers)]), []
        for axis, (each, curve) in enumerate(zip(history.objectives, curves, strict=True)):
            if len(curve) and all(number in each.curves for number in numbers):
                levels = np.array([np.interp(step, *each.curves[n].T) for n in numbers])
                leads.append(curve[-1, 1] / 2 - levels / 2)
            else:
                levels = self._from_settings(history, axis, points, np.zeros(1))[:, 0]
                leads.append(levels[0] / 2 - levels[1:] / 2)
        worst, best = np.max(leads, axis=0), np.min(leads, axis=0)
        comparable = ((best >= 0) | (worst <= 0)) & history.encoding.contains(points[1:])
        if history.limits:
            comparable &= self._fits(history).likely(points[1:])
        return np.asarray(worst[comparable] > 0)

    def _from_settings(self, history: History, axis: int, points: Array, scores: Array) -> Array:
        """For an objective that has no curve, such as a model's size."""
        fit = self._fits(history).objectives[axis]
        outputs = fit.network(points)
        targets = outputs[:, :1] + outputs[:, 1:].std(axis=1, keepdims=True) * scores
        return fit.gaps.value(fit.warp.inverse(targets))

    def _fits(self, history: History) -> Fits:
        count = len(history.ended)
        if self._fitted is None or self._fitted[0] != count:
            self._fitted = count, self._outputs.fit(history, self._setting.rng(count, 8))
        return self._fitted[1]
