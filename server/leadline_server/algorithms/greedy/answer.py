"""The recommendation, and how far to trust it.

The network's own interval is too narrow and too hopeful: its prior was fitted to these same
results, and the point was picked for looking good. So it is checked against how well the network
predicts the leading trials without seeing them. Work is in gaps, which no value can overflow.
"""

import numpy as np
from scipy import special, stats

from ..encoding import Array, identities
from ..history import History
from ..interface import Estimate, Recommendation, Setting
from .contenders import contenders
from .fit import Data, Fit
from .search import evolve
from .surrogate import Surrogate

FEWEST_RESULTS = 4
AUDIBLE_NOISE = 0.003  # a variance on the warped scale
LEADING = 0.4  # the share of trials that the interval is checked against
WIDENING = 1.6  # what the interval still needs, for 90% on the calibration problems
DRAWS = 1024


def recommend(
    surrogate: Surrogate, history: History, setting: Setting, tried_only: bool
) -> Recommendation:
    results, noise = history.results, history.noise
    lowest = int(results["value"].argmin())
    value, point, inside = (results[field][lowest] for field in ("value", "point", "inside"))
    point = point if inside else history.encoding.nearest(point[None])[0]
    certain = Estimate(float(value), (float(value), float(value)))
    if len(results) < FEWEST_RESULTS:
        estimate = certain if noise.absent and inside else Estimate(float(value))
        return Recommendation(point, estimate, _trial(history, point))

    rng = setting.rng(len(results), 1)
    fit = surrogate.careful_fit(Data.of(history), history.memo.get("values"), rng)
    values, spread = np.zeros(DRAWS), 0.0
    exact = inside and (noise.absent or fit.gaps.flat)
    if not exact:
        _, leaders = contenders(history, fit.network)
        variance = fit.noise_at(fit.network(leaders[:1])[0, 0], results["sem"])
        audible = not noise.absent and (noise.seen or noise.coarse or variance > AUDIBLE_NOISE)
        point = _safest(fit, history, leaders, 14 * (audible and not tried_only), rng)
        checked = audible or _trial(history, point) is None
        values, spread = _value_draws(fit, history, point, variance, checked, rng)
    measured = _baseline_rows(history, setting)
    gains = _reference_draws(fit, history, measured, rng) - values
    if not noise.absent and not fit.gaps.flat:
        values, gains = _allowing_for_no_signal(fit, history, values, gains, rng)
    if noise.coarse:  # no mean can beat a win
        values = np.maximum(values, 0)
    return Recommendation(
        point,
        certain if exact else _estimate(fit.gaps.value(values)),
        _trial(history, point),
        noise=0.0 if noise.absent else float(fit.gaps.difference(np.array(spread))),
        gain=_estimate(fit.gaps.difference(gains * (not fit.gaps.flat)) + 0.0),
        over_baseline=len(measured) > 0,
    )


def _safest(
    fit: Fit, history: History, leaders: Array, rounds: int, rng: np.random.Generator
) -> Array:
    """The lowest mean plus one standard deviation. With no rounds, it is one of the leaders."""

    def caution(points: Array) -> Array:
        outputs = fit.network(points)
        return -outputs[:, 0] - outputs[:, 1:].std(axis=1)

    return evolve(history.encoding, caution, leaders[:16] if rounds else leaders, rounds, rng)[0]


def _baseline_rows(history: History, setting: Setting) -> Array:
    if setting.baseline is None:
        return np.empty(0, int)
    return np.flatnonzero(history.results["identity"] == identities(setting.baseline[None])[0])


def _trial(history: History, point: Array) -> int | None:
    return history.first_trial.get(identities(point[None])[0])


def _value_draws(
    fit: Fit,
    history: History,
    point: Array,
    variance: float,
    checked: bool,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Draws of the expected gap at a point, and one result's standard deviation there."""
    assert fit.held_out is not None
    target = fit.network(point[None])[0, 0]

    def in_gaps(variance: float) -> float:
        return float(np.ptp(fit.warp.inverse(target + np.sqrt(variance) * np.array([-1, 1]))) / 2)

    centre = float(fit.warp.inverse(np.array(target)))
    doubt, noise = in_gaps(fit.network.variance(point[None])[0]), in_gaps(variance)
    if checked:
        gaps, predicted = fit.held_out
        # Repeats rank together: each one's own prediction is low just when its result is high.
        _, repeats = np.unique(history.results["identity"][-len(gaps) :], return_inverse=True)
        ranks = (np.bincount(repeats, predicted) / np.bincount(repeats))[repeats]
        leading = np.argsort(ranks, kind="stable")[: max(8, int(LEADING * len(gaps)))]
        errors = _winsorised(gaps[leading] - fit.warp.inverse(predicted[leading]), history)
        if history.noise.coarse:  # a run of wins does not rule out a loss
            errors = np.append(errors, gaps.max() - centre)
            noise = max(noise, errors.std())
        surprise = np.clip(errors.std() / (np.hypot(noise, doubt) + 1e-300), 1 / 3, 3)
        centre, noise = centre + errors.mean(), noise * surprise
        doubt = np.hypot(doubt * surprise, errors.std() / np.sqrt(len(errors)))
    return centre + WIDENING * doubt * rng.permutation(_normal_scores(np.arange(DRAWS))), noise


def _reference_draws(
    fit: Fit, history: History, baseline_rows: Array, rng: np.random.Generator
) -> Array:
    """Draws of the gap at the baseline, if it has a result, or else of the median gap."""
    results, rows = history.results, baseline_rows[:1]
    if len(rows) and history.noise.absent:
        return np.repeat(fit.gaps.of(results["value"][rows]), DRAWS)
    points = results["point"][rows] if len(rows) else history.encoding.sample(rng, 256)
    heads = np.median(fit.network(points)[:, 1:], axis=0)
    return fit.warp.inverse(
        heads.mean() + WIDENING * heads.std() * _normal_scores(np.arange(DRAWS))
    )


def _allowing_for_no_signal(
    fit: Fit, history: History, values: Array, gains: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Mixes in the chance that no setting matters, which the network's prior leaves out."""
    assert fit.held_out is not None
    gaps, predicted = fit.held_out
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
