"""Intervals for results that are wins, draws and losses."""

from dataclasses import replace

import numpy as np

from .encoding import Array
from .history import History
from .interface import Estimate, Recommendation


def extreme_scores(history: History) -> Array:
    """The best and the worst that a game can end in."""
    loss = min(0, (history.sign * history.results["value"]).min())
    return np.sort(history.sign * np.array([loss, 1]))


def after_ties(history: History, values: Array | float, counts: Array | int = 1) -> Array:
    """Each value, and the ends of the rates under which that many ties have a chance of 10%."""
    ties = len(history.results) if history.noise.streak else np.reshape(counts, (-1, 1))
    column = np.reshape(values, (-1, 1))
    ends = column + (1 - 0.1 ** (1 / ties)) * (extreme_scores(history) - column)
    return np.hstack([column, ends])


def as_rate(advice: Recommendation, history: History) -> Recommendation:
    """An answer from a model that knows nothing of games, within what a mean score can be."""
    value, interval = advice.estimate.value, advice.estimate.interval
    if interval is None:
        return advice
    if history.noise.streak:
        [ties] = after_ties(history, history.results["value"][0])
        return replace(advice, estimate=Estimate.of(ties), noise=None)
    best, worst = extreme_scores(history)
    if (gain := advice.gain) and gain.interval:
        gain = Estimate.of(np.clip([gain.value, *gain.interval], best - worst, worst - best))
    estimate = Estimate.of(np.clip([value, *interval], best, worst))
    return replace(advice, estimate=estimate, gain=gain)
