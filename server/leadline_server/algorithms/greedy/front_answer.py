"""The Pareto front of expected values, so that a lucky trial does not pass for a good one."""

import moocore
import numpy as np

from ..encoding import Array
from ..history import History
from ..interface import Estimate, Recommendation
from .answer import eligible, expected
from .divergence import mostly_diverged
from .fit import Fit
from .front import fitted, near_front
from .outputs import Fits

MOST_CONTENDERS = 2000
MOST_SHOWN = 200
DRAWS = 64
UNEXPLAINED = 0.2  # a variance on the warped scale, above what a sharp edge leaves


def front(fits: Fits, history: History) -> list[Recommendation]:
    """The most balanced point comes first."""
    rows, points = near_front(history, MOST_CONTENDERS)
    kept = eligible(fits, history, rows, points)
    rows, points = rows[kept], points[kept]
    if not len(rows):
        return []
    both = list(zip(fits.objectives, history.objectives, strict=True))
    estimates = np.stack(
        [expected(fit, each, points, _wins_by_luck(fit, each)) for fit, each in both], axis=-1
    )
    for axis, (fit, each) in enumerate(both):
        _restore_diverged(estimates[..., axis], fit, each, rows)
    on_it = np.flatnonzero(moocore.is_nondominated(estimates[:, 0]))
    for index in on_it[~history.results["inside"][rows[on_it]]]:
        # A point that was moved inside the space stays only for a lead that is beyond doubt.
        others = on_it[on_it != index]
        if (estimates[others, 0] <= estimates[index, 2]).all(axis=1).any():
            on_it = others
    chances = _chances(fits, points, estimates)
    means = fitted([fit.network for fit in fits.objectives], points[on_it])[:, 0]
    shortfalls = (means - means.min(axis=0)) / (np.ptp(means, axis=0) + 1e-12)
    balanced = on_it[(shortfalls.max(axis=1) + 0.05 * shortfalls.sum(axis=1)).argmin()]
    ordered = on_it[np.argsort(estimates[on_it, 0, 0])]
    shown = ordered[np.linspace(0, len(on_it) - 1, min(len(on_it), MOST_SHOWN)).round().astype(int)]
    limits = {limit.history: expected(limit.fit, limit.history, points) for limit in fits.limits}
    metrics = limits | {each: estimates[..., axis] for axis, (_, each) in enumerate(both)}
    return [
        Recommendation(
            points[index],
            Estimate.of(estimates[index, :, 0]),
            history.trial_at(points[index]),
            metrics={each.label: Estimate.of(found[index]) for each, found in metrics.items()},
            chance=float(chances[index]),
        )
        for index in [balanced, *shown[shown != balanced]]
    ]


def _restore_diverged(estimates: Array, fit: Fit, history: History, rows: Array) -> None:
    """The network was shown a milder value, so such a point goes by its own results."""
    keys, values = history.results["identity"], history.results["value"]
    for index in np.flatnonzero(mostly_diverged(history, fit.diverged_above)[rows]):
        own = values[keys == keys[rows[index]]]
        estimates[index] = np.sum(own / len(own)), own.min(), own.max()


def _wins_by_luck(fit: Fit, history: History) -> bool:
    """Whether wins and losses follow too little of a pattern to be taken at their word."""
    noise = history.noise
    in_doubt = noise.games and not (noise.absent or noise.streak)
    return in_doubt and fit.noise_at(0, history.results["sem"]) > UNEXPLAINED


def _chances(fits: Fits, points: Array, estimates: Array) -> Array:
    """The share of heads under which each point is on the front."""
    outputs = fitted([fit.network for fit in fits.objectives], points)
    offsets = outputs[:, 1 : 1 + DRAWS] - outputs[:, :1]
    scores = offsets / (offsets.std(axis=1, keepdims=True) + 1e-12)
    draws = estimates[:, :1] + scores * (estimates[:, 2:] / 2 - estimates[:, 1:2] / 2) / 1.645
    return np.mean([moocore.is_nondominated(draw) for draw in draws.swapaxes(0, 1)], axis=0)
