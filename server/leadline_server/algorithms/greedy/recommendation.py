"""Fits a study's networks with care, and gives its answer or its front."""

from dataclasses import replace

import numpy as np

from ..games import as_rate
from ..history import History
from ..interface import NothingFeasible, Recommendation, Setting
from .answer import answer, luckiest
from .front_answer import front
from .outputs import Fits, Outputs

FEWEST_RESULTS = 4


def recommend(
    outputs: Outputs, history: History, setting: Setting, tried_only: bool
) -> Recommendation:
    if len(history.results) < FEWEST_RESULTS and not history.others:
        return luckiest(history)
    rng = setting.rng(len(history.results), 1)
    fits = outputs.fit(history, rng, careful=True)
    diverged = _count_diverged(fits, history)
    if not history.others:
        at_risk = history.results["value"].max() > fits.objectives[0].diverged_above
        risk = outputs.risk(history, fits, rng) if at_risk else None
        advice = replace(answer(fits, history, setting, tried_only, risk, rng), diverged=diverged)
        return as_rate(advice, history) if history.noise.games else advice
    if not (points := front(fits, history)):
        raise NothingFeasible
    ordered = tuple(sorted(points, key=lambda each: each.estimate.value))
    return replace(points[0], front=ordered, diverged=diverged)


def _count_diverged(fits: Fits, history: History) -> int:
    """The trials that diverged in any objective or constrained metric."""
    outputs = [*zip(history.objectives, fits.objectives, strict=True)]
    outputs += [(limit.history, limit.fit) for limit in fits.limits]
    numbers = [h.results["number"][h.results["value"] > fit.diverged_above] for h, fit in outputs]
    return len(np.unique(np.concatenate(numbers)))
