"""The estimate of a `convex` study, with intervals for its value and for each parameter."""

from typing import NamedTuple

import numpy as np

from ..encoding import Array
from ..interface import Estimate, Recommendation
from .bowl import Bowl
from .box import Box
from .pairs import Pairs
from .plan import Plan
from .rests import missed_drop, value_at

Z = 1.645  # a normal's 90% interval
FARTHEST_TRUSTED = 1.5  # times as far as the probes went
CLEAR = 2.5  # standard deviations


class Baseline(NamedTuple):
    point: Array
    value: float  # its first result, or NaN


def answer(
    box: Box,
    pairs: Pairs,
    since_edit: Array,
    bowl: Bowl,
    plan: Plan,
    baseline: Baseline | None,
) -> Recommendation:
    point = box.points(plan.estimate[None])[0]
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
        value = value_at(box, pairs, since_edit, bowl, rounded)
    noise = bowl.unit * bowl.noise * (2 if bowl.paired else np.sqrt(2))
    # The quadratic must hold that far away: probes or the baseline's own result have to show it.
    distances = np.sqrt(np.mean((reference - bowl.origin) ** 2, axis=0))
    shown = np.all(distances <= FARTHEST_TRUSTED * bowl.extent)
    if baseline and not bowl.paired:
        shown |= abs(baseline.value - value.value - gain) <= Z * doubt + CLEAR * noise
    holds = shown and bowl.borne_out
    if holds and not bowl.paired:
        missed, doubt = missed_drop(bowl.pairs.rows(since_edit[-bowl.count :]), bowl)
        holds = abs(missed) <= CLEAR * doubt
        low, high = min(low, gain + missed - Z * doubt), max(high, gain + missed + Z * doubt)
    return Recommendation(
        point,
        value,
        noise=noise,
        gain=Estimate(gain, (low, high)) if holds else None,
        over_baseline=baseline is not None,
        bounds=box.points(_parameter_bounds(box, bowl, plan, pairs)),
    )


def _parameter_bounds(box: Box, bowl: Bowl, plan: Plan, pairs: Pairs) -> Array:
    """Two corners, between which each parameter's optimum lies with a chance of 90% or more."""
    if bowl.flat:
        return np.outer([-1, 1], np.ones(bowl.d))
    estimate, rng = plan.estimate, np.random.default_rng(0)
    # Over a few levels, probes have too few widths to rule any bias out.
    plain, biased = (
        np.quantile(bowl.possible_lowest(rng, which), [0.05, 0.95], axis=0) - estimate
        for which in (np.zeros(bowl.d, bool), box.fine)
    )
    widening = 1.5 if bowl.bent else 1  # H is then only rough
    # Off a quadratic, the step from the past estimates may itself be wrong.
    back = (bowl.origin - estimate) * (0 if bowl.borne_out else 1.5)
    # Near a bound, probes centre further in, and the optimum may lie anywhere between.
    inward = (bowl.pairs.probing.centre - estimate) * box.fine * (not bowl.snug)
    ends = np.vstack([widening * plain, biased, back, inward, np.zeros(bowl.d)])
    if box.discrete.any():  # the floats may have moved to suit the rounded integers
        ends = np.vstack([ends, (plain - plain.mean(axis=0)) * ~box.discrete])
    if plan.lopsided:  # as probes narrow, the estimate creeps on, and may have far to go yet
        earlier = pairs.rows(slice(len(pairs.odd) // 4, 2 * len(pairs.odd) // 5))
        width = np.ptp(ends, axis=0) * box.fine
        onward = np.clip(2 * (estimate - earlier.centre), -1.5 * width, 1.5 * width)
        ends = np.vstack([ends, onward, width / 4, -width / 4])
    reach = np.array([ends.min(axis=0), ends.max(axis=0)])
    # The estimate stays where noise first looks like a curve. Short of a clear one, only a rising
    # slope rules a side out.
    slope, covariance = bowl.slope(estimate)
    sides = np.array([[-1], [1]])
    rises = sides * slope > Z * np.sqrt(np.maximum(covariance.diagonal(), 0))
    return np.where(bowl.uncurved(CLEAR, alone=True) & ~rises, sides, estimate + reach).clip(-1, 1)
