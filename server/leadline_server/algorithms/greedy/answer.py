"""The point to recommend, with its value and its gain."""

import numpy as np

from ..encoding import Array, identities, means_over_repeats
from ..games import after_ties, extreme_scores
from ..history import History
from ..interface import Estimate, NothingFeasible, Recommendation, Setting
from .contenders import contenders
from .detours import OPENING
from .divergence import FEWEST_SOUND, mostly_diverged
from .doubt import (
    DRAWS,
    WIDENING,
    allowing_for_no_noise,
    allowing_for_no_signal,
    diverged_draws,
    measured_draws,
    reference_draws,
    value_draws,
)
from .fit import Fit
from .outputs import LIKELY, SURE, Fits
from .relevance import are_far
from .risk import Risk
from .search import evolve

AUDIBLE_NOISE = 0.003  # a variance on the warped scale
FEWEST_TO_ROAM = 10  # trials, before an untried point is any better than the best tried one


def luckiest(history: History) -> Recommendation:
    """The best result that meets the constraints, at face value; inside the space, if any is."""
    results = history.results
    if not results["feasible"].any():
        raise NothingFeasible
    row = history.luckiest_row
    if not results["inside"][row] and history.eligible.any():
        row = history.luckiest_eligible_row
    value, point, inside = (
        float(results["value"][row]),
        results["point"][row],
        results["inside"][row],
    )
    point = point if inside else history.encoding.nearest(point[None])[0]
    estimate = Estimate(value, (value, value) if history.noise.absent and inside else None)
    return Recommendation(point, estimate, history.trial_at(point))


def answer(
    fits: Fits,
    history: History,
    setting: Setting,
    tried_only: bool,
    risk: Risk | None,
    rng: np.random.Generator,
) -> Recommendation:
    """Of a study with one objective. It needs a `risk` if runs have diverged."""
    [fit], results, noise, lucky = (
        fits.objectives,
        history.results,
        history.noise,
        luckiest(history),
    )
    point, values, spread = lucky.point, np.zeros(DRAWS), 0.0
    # After an edit, an untried point beside a better result outside may beat all those inside.
    beside = history.encoding.nearest(results["point"][[history.luckiest_row]])
    exact = identities(beside)[0] in results["identity"] and (noise.absent or fit.gaps.flat)
    exact &= bool(history.eligible.any())
    exact &= not any(limit.history.noise.seen for limit in fits.limits)
    if exact:
        values += fit.gaps.of(np.array(lucky.estimate.value))
    else:
        rows, leaders = contenders(history, fit.network)
        kept = eligible(fits, history, rows, leaders)
        if not kept.any():
            raise NothingFeasible
        if results["inside"][-OPENING:].all() and (kept & results["inside"][rows]).any():
            kept &= results["inside"][rows]  # the search has had its chance at the others
        rows, leaders = rows[kept], leaders[kept]
        leaders = _sound(fit, history, rows, leaders, risk) if risk else leaders
        variance = fit.noise_at(fit.network(leaders[:1])[0, 0], results["sem"])
        audible = not noise.absent and (noise.seen or noise.coarse or variance > AUDIBLE_NOISE)
        informed = len(results) + history.stopped >= FEWEST_TO_ROAM
        roams = audible and informed and not (tried_only or fits.limits or risk)
        point = _safest(fit, history, leaders, 14 * roams, rng)
        checked = audible or history.trial_at(point) is None
        values, spread = value_draws(fit, history, point, variance, checked, rng)
    measured, own = history.rows_at(setting.baseline), history.rows_at(point)
    references = reference_draws(fits, history, measured, rng)
    gains = references - values
    if not noise.absent and not fit.gaps.flat:
        values, gains = allowing_for_no_signal(fit, history, values, gains, rng)
    if noise.coarse and not risk:  # a mean lies between a win and a loss
        values = values.clip(0, fit.gaps.of(results["value"]).max())
    else:
        values, gains = allowing_for_no_noise(fit, history, point, values, gains, references)
    is_baseline = np.isin(measured, own).any()
    if are_far(results["point"][measured]).any():
        gains = measured_draws(fit, history, measured, rng) - values
    elif fit.gaps.flat or is_baseline:
        gains = np.zeros(DRAWS)
    if mostly_diverged(history, fit.diverged_above)[own].any():  # the network has not seen these
        return Recommendation(
            point, Estimate(float(np.median(results["value"][own]))), history.trial_at(point)
        )
    if not results["inside"].any():  # nothing has checked the network there
        return Recommendation(point, Estimate(float(np.median(fit.gaps.value(values)))))
    estimate = _estimate(fit.gaps.value(values))
    deviation = 0.0 if noise.absent else float(fit.gaps.difference(np.array(spread)))
    gains = fit.gaps.difference(gains) + 0.0
    vast = diverged_draws(fit, history, measured, risk, rng) if risk and not is_baseline else None
    gains = gains if vast is None else vast - fit.gaps.value(values)
    gain, tied = _estimate(gains), noise.streak or (exact and noise.games)
    if tied:
        [ties] = after_ties(history, lucky.estimate.value, len(own))
        estimate, width = Estimate.of(ties), 0.0 if is_baseline else float(np.ptp(ties))
        low, high = np.quantile(gains, [0.05, 0.95]).tolist()
        gain = Estimate(gain.value, (low - width, max(high, width)))
    elif exact:
        estimate = Estimate.of(np.full(3, lucky.estimate.value))
    return Recommendation(
        point,
        estimate,
        history.trial_at(point),
        noise=None if tied else deviation,
        gain=gain,
        over_baseline=len(measured) > 0,
        metrics={
            each.label: Estimate.of(expected(its_fit, each, point[None])[0])
            for each, its_fit, _ in fits.limits
        },
    )


def eligible(fits: Fits, history: History, rows: Array, points: Array) -> Array:
    """Which tried points surely meet the constraints or, if none does, probably."""
    sure = fits.meets(history, rows, points, SURE)
    return sure if sure.any() else fits.meets(history, rows, points, LIKELY)


def _sound(fit: Fit, history: History, rows: Array, points: Array, risk: Risk) -> Array:
    """The tried points that may be recommended, in a study where some runs have diverged."""
    keys, values = history.results["identity"], history.results["value"]
    sound = ~mostly_diverged(history, fit.diverged_above)[rows]
    if sound.any() and np.sum(values <= fit.diverged_above) >= FEWEST_SOUND:
        return risk.safest(points[sound])
    # The network cannot tell them apart.
    return points[[means_over_repeats(keys, values / len(values))[rows].argmin()]]


def expected(fit: Fit, history: History, points: Array, lucky: bool = False) -> Array:
    """For each point, a value and the ends of its interval. Without noise, a result is exact."""
    spread = 1.645 * WIDENING * np.sqrt(fit.network.variance(points))[:, None] * [0, -1, 1]
    values = fit.gaps.value(fit.warp.inverse(fit.network(points)[:, :1] + spread))
    noise, results = history.noise, history.results
    if not (noise.seen or lucky):
        # After a parameter is dropped, several trials may share a point. The first is named.
        rows = np.argsort(results["number"])
        keys, first, counts = np.unique(
            results["identity"][rows], return_index=True, return_counts=True
        )
        asked = np.array(identities(points), keys.dtype)
        tried = np.isin(asked, keys)
        places = np.searchsorted(keys, asked[tried])
        measured = results["value"][rows[first[places]]]
        if noise.games:
            values[tried] = after_ties(history, measured, counts[places])
        else:
            spans = values[tried] - values[tried, :1]
            values[tried] = measured[:, None] + (not noise.absent) * spans
    return values.clip(*extreme_scores(history)) if noise.games else values


def _safest(
    fit: Fit, history: History, leaders: Array, rounds: int, rng: np.random.Generator
) -> Array:
    """The lowest mean plus one standard deviation. With no rounds, it is one of the leaders."""

    def caution(points: Array) -> Array:
        outputs = fit.network(points)
        return -outputs[:, 0] - outputs[:, 1:].std(axis=1)

    return evolve(history.encoding, caution, leaders[:16] if rounds else leaders, rounds, rng)[0]


def _estimate(draws: Array) -> Estimate:
    low, middle, high = np.quantile(draws, [0.05, 0.5, 0.95], method="nearest").tolist()
    return Estimate(middle, (low, high))
