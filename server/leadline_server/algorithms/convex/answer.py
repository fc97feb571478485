"""The estimate of a `convex` study, with intervals for its value and for each parameter."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..encoding import Array
from ..interface import Estimate, Recommendation
from .bowl import Bowl
from .box import Box
from .pairs import Pairs
from .regression import without_outliers

Z = 1.645  # a normal's 90% interval
FARTHEST_TRUSTED = 1.5  # times as far as the probes went
CLEAR = 2.5  # standard deviations
FEWEST = 3  # pairs, for a value


class Baseline(NamedTuple):
    point: Array
    value: float  # its first result, or NaN


def answer(
    box: Box,
    pairs: Pairs,
    since_edit: Array,
    bowl: Bowl,
    estimate: Array,
    baseline: Baseline | None,
) -> Recommendation:
    point = box.points(estimate[None])[0]
    rounded = box.of(point)
    if baseline:
        reference = box.of(baseline.point)[None]
    else:  # these have the mean and covariance of the whole box
        reference = np.sqrt(box.size / 3) * np.concatenate([np.eye(box.size), -np.eye(box.size)])
    gain, doubt = bowl.rise(rounded, reference)
    # Misfit that is too faint to prove can still move the gain by more than its doubt.
    bent_gain, bent_doubt = bowl.rise(rounded, reference, misfit=True)
    low = min(gain - Z * doubt, bent_gain - Z * bent_doubt, 0 if bowl.flat else np.inf)
    high = max(gain + Z * doubt, bent_gain + Z * bent_doubt)
    if bowl.paired:
        value = Estimate(-gain, (-high, -low))
    else:
        value = _value(box, pairs, since_edit, bowl, rounded)
    noise = bowl.unit * bowl.noise * (2 if bowl.paired else np.sqrt(2))
    # The quadratic must hold that far away: probes or the baseline's own result have to show it.
    distances = np.sqrt(np.mean((reference - bowl.origin) ** 2, axis=0))
    shown = np.all(distances <= FARTHEST_TRUSTED * bowl.extent)
    if baseline and not bowl.paired:
        shown |= abs(baseline.value - value.value - gain) <= Z * doubt + CLEAR * noise
    holds = shown and bowl.judgeable and not (bowl.bent or bowl.proven_bias)
    return Recommendation(
        point,
        value,
        noise=noise,
        gain=Estimate(gain, (low, high)) if holds else None,
        over_baseline=baseline is not None,
        bounds=box.points(_parameter_bounds(bowl, estimate)),
    )


def _nearby(box: Box, pairs: Pairs, since_edit: Array, point: Array, bent: bool) -> Array:
    """The rows that say most of the value at a point."""
    late = np.arange(len(pairs.odd)) >= len(pairs.odd) // 2
    # An edit may have changed a scale, an ordinal's ranks, or a value that no probe varies.
    if (late & since_edit).sum() >= FEWEST:
        late &= since_edit
    if (rested := late & pairs.resting).sum() >= FEWEST:
        return np.flatnonzero(rested)
    rows = np.flatnonzero(late)
    if not (bent or box.ranked):
        return rows
    distances = np.sum((pairs.plus[rows] - point) ** 2 + (pairs.minus[rows] - point) ** 2, axis=1)
    return rows[np.argsort(distances)[: max(FEWEST, len(rows) // 8)]]


@np.errstate(over="ignore")
def _value(box: Box, pairs: Pairs, since_edit: Array, bowl: Bowl, point: Array) -> Estimate:
    """From the pairs that rested at recent estimates, moved to this one along the quadratic."""
    rows = _nearby(box, pairs, since_edit, point, bowl.bent)
    near, stale = pairs.rows(rows), not since_edit[rows].all()
    count, middle = len(near.even), float(np.quantile(near.even, 0.5, method="lower"))
    levels = without_outliers(near.even / 2 - middle / 2, bowl.unit / 2)  # in the bowl's units
    excess, doubt = bowl.rise(point, np.concatenate([near.plus[-500:], near.minus[-500:]]))
    # An ordinal's ranks are a scale only by chance.
    doubt = np.hypot(doubt, excess * (bowl.bent or box.ranked))
    value = middle + bowl.unit * float(levels.mean()) - excess
    # The fitted lowest point is lower than the truth there, by twice the error it expects.
    error = bowl.unit * bowl.expected_error(point, among=~box.discrete)
    some = slice(None, None, 1 + count // 500)
    features = (bowl.features(near.plus[some]) + bowl.features(near.minus[some])) / 2
    spread = bowl.unit * float(
        np.std(levels[some] - features[:, : bowl.terms] @ bowl.theta, ddof=1)
    )
    half = stdtrit(count - 1, 0.95) * np.hypot(spread / np.sqrt(count), np.hypot(doubt, error))
    value, low, high = np.nan_to_num(value + error + np.array([0, -half, half])).tolist()
    return Estimate(value, None if stale else (low, high))


def _parameter_bounds(bowl: Bowl, estimate: Array) -> Array:
    """Two corners, between which each parameter's optimum lies with a chance of 90%."""
    if bowl.flat:
        return np.outer([-1, 1], np.ones(bowl.d))
    low, high = np.quantile(bowl.possible_lowest(np.random.default_rng(0)), [0.05, 0.95], axis=0)
    reach = np.array([np.minimum(low - estimate, 0), np.maximum(high - estimate, 0)])
    reach *= 1.5 if bowl.bent else 1  # H is then only rough
    # The estimate stays where noise first looks like a curve. Short of a clear one, only a rising
    # slope rules a side out.
    slope, covariance = bowl.slope(estimate)
    sides = np.array([[-1], [1]])
    rises = sides * slope > Z * np.sqrt(np.maximum(covariance.diagonal(), 0))
    return np.where(bowl.uncurved(CLEAR, alone=True) & ~rises, sides, estimate + reach).clip(-1, 1)
