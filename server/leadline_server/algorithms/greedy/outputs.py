"""The networks of a study: one for each objective, and one for each constraint on a metric."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ..encoding import Array, Encoding
from ..history import History, Memo
from ..interface import Setting
from .fit import Fit
from .output import Output
from .risk import Risk
from .surrogate import Surrogate

FEWEST_RESULTS = 2
LIKELY = 0.5  # the chance of meeting the constraints that makes a point a leader
SURE = 0.8  # the chance that a noisy metric meets its limit, for a point to be recommended


class Limit(NamedTuple):
    history: History
    fit: Fit
    most: float

    def log_chance(self, points: Array) -> Array:
        """That the metric's expected value meets the limit."""
        outputs = self.fit.network(points)
        edge = self.fit.warp(self.fit.gaps.of(np.array([self.most])))
        return log_ndtr((edge - outputs[:, 0]) / (outputs[:, 1:].std(axis=1) + 1e-6))

    def believing(self, points: Array, rng: np.random.Generator) -> "Limit":
        network, units = self.fit.network, self.fit.network.hidden(points)
        targets = np.maximum(network.outputs(units)[:, 0], self.fit.warp.targets.min())
        noise = np.full(len(points), self.fit.noise_at(0, self.history.results["sem"]))
        return self._replace(
            fit=replace(self.fit, network=network.trained(units, targets, noise, rng))
        )


@dataclass
class Fits:
    objectives: list[Fit]
    limits: list[Limit]
    memo: Memo

    def log_chance(self, points: Array) -> Array:
        """Of meeting every constraint."""
        return sum((limit.log_chance(points) for limit in self.limits), np.zeros(len(points)))

    def believing(self, points: Array, rng: np.random.Generator) -> "Fits":
        """As if these points' constrained metrics had come out as predicted, but set no record."""
        return replace(self, limits=[limit.believing(points, rng) for limit in self.limits])

    def likely(self, points: Array) -> Array:
        return self.log_chance(points) > np.log(LIKELY)

    def meets(self, history: History, rows: Array, points: Array, chance: float) -> Array:
        """Which tried points meet the constraints: by their results, and if noisy by the fit."""
        identities = history.results["identity"]
        met = np.isin(identities[rows], identities[history.results["feasible"]])
        for limit in self.limits:
            exact = history.results["inside"][rows] & (not limit.history.noise.seen)
            if not exact.all():
                met &= exact | (limit.log_chance(points) >= np.log(chance))
        return met


def _tightened(metric: History, most: float) -> float:
    """For a flag, `ok > 0` means `ok >= 1`; a network would find the first met nearly anywhere."""
    if not metric.noise.coarse or metric.noise.seen:
        return most
    met = (values := metric.results["value"]) <= most
    return float(values[met].max()) if 0 < met.sum() < len(met) else most


class Outputs:
    def __init__(self, encoding: Encoding, setting: Setting) -> None:
        self._outputs = defaultdict[str, Output](lambda: Output(encoding, setting))
        self._losses = Surrogate(encoding, setting, warped=False)

    def __getitem__(self, history: History) -> Output:
        return self._outputs[history.label]

    def risk(self, history: History, fits: Fits, rng: np.random.Generator) -> Risk:
        return Risk(self._losses, history, fits.objectives[0].diverged_above, rng)

    def fit(self, history: History, rng: np.random.Generator, careful: bool = False) -> Fits:
        limits = [pair for pair in history.limits if len(pair[0].results) >= FEWEST_RESULTS]
        fits = {
            each.label: self[each].fit(history, each, rng, careful)
            for each in [*history.objectives, *(metric for metric, _ in limits)]
        }
        return Fits(
            [fits[each.label] for each in history.objectives],
            [
                Limit(metric, fits[metric.label], _tightened(metric, most))
                for metric, most in limits
            ],
            {label: fit.memo for label, fit in fits.items() if fit.memo},
        )
