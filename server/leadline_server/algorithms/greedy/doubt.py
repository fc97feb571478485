"""How far to trust a recommendation, as draws of its value and of what it is compared with.

The network's own interval is too narrow and too hopeful: its prior was fitted to these same
results, and the point was picked for looking good. So it is checked against how well the network
predicts the leading trials without seeing them. Work is in gaps, which no value can overflow.
"""

import numpy as np
from scipy import special

from ..encoding import Array, identities, means_over_repeats
from ..history import History
from .detours import OPENING
from .divergence import FEWEST_SOUND
from .fit import SMALL, Fit
from .outputs import Fits
from .risk import Risk

LEADING = 0.4  # the share of trials that the interval is checked against
FOREMOST = 8  # trials, whose mean result the interval reaches
WIDENING = 1.6  # what the interval still needs, for 90% on the calibration problems
DRAWS = 1024
NORMAL_DRAWS = special.ndtri((np.arange(DRAWS) + 0.5) / DRAWS)  # evenly spread, in order
TOO_FEW_TO_TELL = 30  # results, to tell noise from a rough objective without a repeat
QUIET = 0.2  # of the median gap; noise below this leaves results close to their means


def value_draws(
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
    scores = rng.permutation(NORMAL_DRAWS)
    return centre + scores * np.where(scores > 0, up, down), noise


def _leading_first(fit: Fit, history: History, target: float) -> tuple[Array, Array]:
    """The finished trials' gaps, and the targets predicted without them."""
    assert fit.held_out is not None
    gaps, predicted, _, points = (column[fit.held_out.finished] for column in fit.held_out)
    if len(gaps) < 2:
        return gaps, predicted
    # Repeats rank together: each one's own prediction is low just when its result is high.
    ranks = means_over_repeats(np.array(identities(points)), predicted)
    if history.limits:  # the point need not be among the best of all
        ranks = np.abs(ranks - target)
    order = np.argsort(ranks, kind="stable")
    return gaps[order], predicted[order]


def reference_draws(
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
    return fit.warp.inverse(heads.mean() + WIDENING * heads.std() * NORMAL_DRAWS)


def measured_draws(fit: Fit, history: History, rows: Array, rng: np.random.Generator) -> Array:
    """Draws of the gap at a point that the network cannot judge, from its own results alone."""
    assert fit.held_out is not None
    gaps = fit.gaps.of(history.results["value"][rows])
    noise = max(gaps.std(), _winsorised(fit.held_out.gaps, history).std())  # at the most
    scores = rng.permutation(NORMAL_DRAWS)
    return gaps.mean() + (not history.noise.absent) * noise / np.sqrt(len(rows)) * scores


def diverged_draws(
    fit: Fit, history: History, baseline_rows: Array, risk: Risk, rng: np.random.Generator
) -> Array | None:
    """Draws of the baseline's value, or else the median one, if that seems to have diverged."""
    values, line = history.results["value"], fit.diverged_above
    if len(baseline_rows):
        own = np.full(DRAWS, np.sum(values[baseline_rows] / len(baseline_rows)))
        if own[0] <= line:
            return None
        if history.noise.absent:
            return own
        # Another run there might blow up as much, or as little, as any other has.
        return np.where(np.arange(DRAWS) % 2, own, rng.choice(values[values > line], DRAWS))
    # A search leaves diverged runs behind, so if most are, the results were spread evenly.
    even = values[: SMALL if np.mean(values[:SMALL] > line) > 0.5 else OPENING]
    anywhere = history.encoding.sample(rng, 256)
    if np.mean(even > line) < 0.5 or risk.rate(anywhere).mean() < 0.5:
        return None
    return np.quantile(rng.choice(even, (DRAWS, len(even))), 0.5, axis=1, method="lower")


def allowing_for_no_signal(
    fit: Fit, history: History, values: Array, gains: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Mixes in the chance that no setting matters, which the network's prior leaves out."""
    assert fit.held_out is not None
    gaps, predicted = fit.held_out[:2]
    scores, centred = _normal_scores(gaps), predicted - predicted.mean()
    correlation = scores @ centred / (np.linalg.norm(scores) * np.linalg.norm(centred) + 1e-300)
    z = np.arctanh(np.clip(correlation, 0, 0.999)) * np.sqrt(len(gaps) - 3)
    nothing = rng.permutation(DRAWS) < DRAWS * special.expit(2 - z**2 / 2) - 0.5
    level = _winsorised(gaps, history)
    flat = level.mean() + level.std() / np.sqrt(len(level)) * rng.standard_t(len(level) - 1, DRAWS)
    return np.where(nothing, flat, values), np.where(nothing, 0, gains)


def allowing_for_no_noise(
    fit: Fit, history: History, point: Array, values: Array, gains: Array, references: Array
) -> tuple[Array, Array]:
    """Mixes in the chance that results are all but exact, which a few cannot rule out."""
    sound = history.results["value"] <= fit.diverged_above
    if not 0 < sound.sum() < TOO_FEW_TO_TELL:
        return values, gains
    all_gaps, own = fit.gaps.of(history.results["value"]), history.rows_at(point)
    gaps, own = all_gaps[sound], own[sound[own]]
    if len(own):
        face = all_gaps[own].mean()
    else:
        promised = fit.warp.inverse(fit.network(point[None])[0, 0]).clip(min=0)
        face = np.minimum(promised, np.median(values))
    if history.noise.games:  # these show nothing by their shape
        chance = 0.1 * (len(own) > 0 and not history.noise.seen)
    elif len(gaps) < FEWEST_SOUND:  # beside those that diverged, any noise is slight
        chance = 0.85
    elif history.noise.seen:
        chance = 0.9 * max(0, 1 - _scatter(fit, history, gaps, sound) / QUIET)
    else:  # noise tends to be even; settings often have a long bad tail, or one that stands out
        skew = np.mean(((gaps - gaps.mean()) / (gaps.std() or 1)) ** 3)
        odds = 2 * max(skew, -skew - 0.75) + 0.15 * (8 - len(gaps))
        chance = max(0.1 * bool(len(own)), 0.7 * special.expit(odds))
    return _mixed(values, face, chance), _mixed(gains, references - face, chance)


def _scatter(fit: Fit, history: History, gaps: Array, rows: Array) -> float:
    """The standard deviation that repeats and reported errors show."""
    keys = history.results["identity"][rows]
    squares = np.sum((gaps - means_over_repeats(keys, gaps)) ** 2)
    within = squares / max(1, len(keys) - len(np.unique(keys)))
    sems = fit.gaps.of_difference(history.results["sem"][rows])
    return float(np.sqrt(within + np.nanmax(sems, initial=0) ** 2))


def _mixed(draws: Array, others: Array, share: float) -> Array:
    """With a share of them replaced. The outermost stay, so that the interval cannot shrink."""
    ranks = np.linspace(DRAWS // 16, DRAWS * 15 // 16, int(share * DRAWS), dtype=int)
    return np.where(np.isin(np.argsort(np.argsort(draws)), ranks), others, draws)


def _winsorised(values: Array, history: History) -> Array:
    if history.noise.coarse:
        return values
    middle = np.median(values)
    reach = 2.2 * np.quantile(np.abs(values - middle), 0.75) or np.inf
    return values.clip(middle - reach, middle + reach)


def _normal_scores(values: Array) -> Array:
    """Without scipy.stats, whose import is an eighth of a server's start."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return special.ndtri((counts.cumsum() - counts / 2) / len(values))[places]
