"""The recommendation, and how far to trust it.

The network's own interval is too narrow and too hopeful: its prior was fitted to these same
results, and the point was picked for looking good. So it is checked against how well the network
predicts the leading trials without seeing them. Work is in gaps, which no value can overflow.
"""

import numpy as np
from scipy import special, stats

from ..encoding import Array, identities
from ..history import History
from ..interface import Estimate, NothingFeasible, Recommendation, Setting
from .contenders import contenders
from .fit import Fit
from .outputs import LIKELY, SURE, Fits
from .search import evolve

AUDIBLE_NOISE = 0.003  # a variance on the warped scale
LEADING = 0.4  # the share of trials that the interval is checked against
FOREMOST = 8  # trials, whose mean result the interval reaches
WIDENING = 1.6  # what the interval still needs, for 90% on the calibration problems
TOO_FEW_TO_TELL = 30  # results, to tell noise from a rough objective without a repeat
DRAWS = 1024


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
    fits: Fits, history: History, setting: Setting, tried_only: bool, rng: np.random.Generator
) -> Recommendation:
    """Of a study with one objective."""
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
        leaders = leaders[eligible(fits, history, rows, leaders)]
        if not len(leaders):
            raise NothingFeasible
        variance = fit.noise_at(fit.network(leaders[:1])[0, 0], results["sem"])
        audible = not noise.absent and (noise.seen or noise.coarse or variance > AUDIBLE_NOISE)
        roams = audible and not tried_only and not fits.limits
        point = _safest(fit, history, leaders, 14 * roams, rng)
        checked = audible or history.trial_at(point) is None
        values, spread = _value_draws(fit, history, point, variance, checked, rng)
    measured = history.rows_at(setting.baseline)
    gains = _reference_draws(fits, history, measured, rng) - values
    if not noise.absent and not fit.gaps.flat:
        values, gains = _allowing_for_no_signal(fit, history, values, gains, rng)
    if noise.coarse:  # no mean can beat a win
        values = np.maximum(values, 0)
    elif len(results) < TOO_FEW_TO_TELL and not noise.seen and len(own := history.rows_at(point)):
        lowest = np.argsort(values)[: DRAWS // 10]  # stand for the chance that it is exact
        values[lowest] = np.minimum(values[lowest], fit.gaps.of(results["value"][own[0]]))
    if not results["inside"].any():  # nothing has checked the network there
        return Recommendation(point, Estimate(float(np.median(fit.gaps.value(values)))))
    return Recommendation(
        point,
        Estimate.of(np.full(3, lucky.estimate.value))
        if exact
        else _estimate(fit.gaps.value(values)),
        history.trial_at(point),
        noise=0.0 if noise.absent else float(fit.gaps.difference(np.array(spread))),
        gain=_estimate(fit.gaps.difference(gains * (not fit.gaps.flat)) + 0.0),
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


def expected(fit: Fit, history: History, points: Array) -> Array:
    """For each point, a value and the ends of its interval. Without noise, a result is exact."""
    spread = 1.645 * WIDENING * np.sqrt(fit.network.variance(points))[:, None] * [0, -1, 1]
    values = fit.gaps.value(fit.warp.inverse(fit.network(points)[:, :1] + spread))
    if not history.noise.seen:
        results = history.results
        # After a parameter is dropped, several trials may share a point. The first is named.
        rows = np.argsort(-results["number"])
        measured = dict(
            zip(results["identity"][rows].tolist(), results["value"][rows], strict=True)
        )
        for row, key in enumerate(identities(points)):
            if key in measured:
                values[row] = measured[key] + (not history.noise.absent) * (
                    values[row] - values[row, 0]
                )
    return values


def _safest(
    fit: Fit, history: History, leaders: Array, rounds: int, rng: np.random.Generator
) -> Array:
    """The lowest mean plus one standard deviation. With no rounds, it is one of the leaders."""

    def caution(points: Array) -> Array:
        outputs = fit.network(points)
        return -outputs[:, 0] - outputs[:, 1:].std(axis=1)

    return evolve(history.encoding, caution, leaders[:16] if rounds else leaders, rounds, rng)[0]


def _value_draws(
    fit: Fit,
    history: History,
    point: Array,
    variance: float,
    checked: bool,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Draws of the expected gap at a point, and one result's standard deviation there."""
    target = fit.network(point[None])[0, 0]

    def in_gaps(variance: float) -> float:
        return float(np.ptp(fit.warp.inverse(target + np.sqrt(variance) * np.array([-1, 1]))) / 2)

    centre = float(fit.warp.inverse(np.array(target)))
    doubt, noise = in_gaps(fit.network.variance(point[None])[0]), in_gaps(variance)
    if not checked and len(own := history.rows_at(point)):  # as far as is known, it is exact
        measured = fit.gaps.of(history.results["value"][own]).mean()
        centre, doubt = measured, np.hypot(doubt, (measured - centre) / WIDENING)
    gaps, predicted = _leading_first(fit, history, target)
    achieved = -np.inf
    if len(gaps) > 1 and (checked or not history.noise.absent):
        as_good = np.sum(np.abs(predicted - target) <= np.sqrt(variance) / 2)
        foremost = _winsorised(gaps[: max(1, as_good, min(len(gaps) // 4, FOREMOST))], history)
        achieved = foremost.mean() + foremost.std() / np.sqrt(len(foremost))
    if len(gaps) > 1 and checked:
        errors = (gaps - fit.warp.inverse(predicted))[: max(8, int(LEADING * len(gaps)))]
        errors = _winsorised(errors, history)
        if history.noise.coarse:  # a run of wins does not rule out a loss
            errors = np.append(errors, gaps.max() - centre)
            noise = max(noise, errors.std())
        surprise = np.clip(errors.std() / (np.hypot(noise, doubt) + 1e-300), 1 / 3, 3)
        centre, noise = centre + errors.mean(), noise * surprise
        doubt = np.hypot(doubt * surprise, errors.std() / np.sqrt(len(errors)))
    # Where trials are sparse, what the network promises beyond the best of them may not be there.
    down, up = WIDENING * doubt, max(WIDENING * doubt, (achieved - centre) / 1.645)
    scores = rng.permutation(_normal_scores(np.arange(DRAWS)))
    return centre + scores * np.where(scores > 0, up, down), noise


def _leading_first(fit: Fit, history: History, target: float) -> tuple[Array, Array]:
    """The finished trials' gaps, and the targets predicted without them."""
    assert fit.held_out is not None
    gaps, predicted = (column[fit.held_out.finished] for column in fit.held_out[:2])
    if len(gaps) < 2:
        return gaps, predicted
    # Repeats rank together: each one's own prediction is low just when its result is high.
    _, repeats = np.unique(history.results["identity"][-len(gaps) :], return_inverse=True)
    ranks = (np.bincount(repeats, predicted) / np.bincount(repeats))[repeats]
    if history.limits:  # the point need not be among the best of all
        ranks = np.abs(ranks - target)
    order = np.argsort(ranks, kind="stable")
    return gaps[order], predicted[order]


def _reference_draws(
    fits: Fits, history: History, baseline_rows: Array, rng: np.random.Generator
) -> Array:
    """Draws of the gap at the baseline, if it has a result, or else of the median gap."""
    [fit], results, rows = fits.objectives, history.results, baseline_rows[:1]
    if len(rows) and history.noise.absent:
        return np.repeat(fit.gaps.of(results["value"][rows]), DRAWS)
    count = 4096 if fits.limits else 256  # few may meet the constraints
    points = results["point"][rows] if len(rows) else history.encoding.sample(rng, count)
    if (allowed := fits.likely(points)).any():
        points = points[allowed]
    outputs = fit.network(points)[:, 1:]
    # Each head has its own resample, since these few points are only a sample too.
    resamples = rng.integers(len(points), size=outputs.shape)
    heads = np.median(np.take_along_axis(outputs, resamples, axis=0), axis=0)
    return fit.warp.inverse(
        heads.mean() + WIDENING * heads.std() * _normal_scores(np.arange(DRAWS))
    )


def _allowing_for_no_signal(
    fit: Fit, history: History, values: Array, gains: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Mixes in the chance that no setting matters, which the network's prior leaves out."""
    assert fit.held_out is not None
    gaps, predicted, _ = fit.held_out
    scores, centred = _normal_scores(gaps), predicted - predicted.mean()
    correlation = scores @ centred / (np.linalg.norm(scores) * np.linalg.norm(centred) + 1e-300)
    z = np.arctanh(np.clip(correlation, 0, 0.999)) * np.sqrt(len(gaps) - 3)
    nothing = rng.permutation(DRAWS) < DRAWS * special.expit(2 - z**2 / 2) - 0.5
    level = _winsorised(gaps, history)
    flat = level.mean() + level.std() / np.sqrt(len(level)) * rng.standard_t(len(level) - 1, DRAWS)
    return np.where(nothing, flat, values), np.where(nothing, 0, gains)


def _winsorised(values: Array, history: History) -> Array:
    if history.noise.coarse:
        return values
    middle = np.median(values)
    reach = 2.2 * np.quantile(np.abs(values - middle), 0.75) or np.inf
    return values.clip(middle - reach, middle + reach)


def _normal_scores(values: Array) -> Array:
    return special.ndtri((stats.rankdata(values) - 0.5) / len(values))


def _estimate(draws: Array) -> Estimate:
    low, middle, high = np.quantile(draws, [0.05, 0.5, 0.95], method="nearest").tolist()
    return Estimate(middle, (low, high))
