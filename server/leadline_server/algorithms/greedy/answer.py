"""The recommendation, and how far to trust it."""

import numpy as np
from scipy.special import ndtri, stdtrit

from ..encoding import Array, identities
from ..history import History
from ..interface import Estimate, Recommendation, Setting
from .contenders import contenders, results_of, typical_sem
from .risk import Risk
from .search import evolve
from .surrogate import Fit, Surrogate

FEWEST_FOR_INTERVAL = 4
AUDIBLE_NOISE = 0.003  # a variance on the warped scale
QUANTILES = (np.arange(200) + 0.5) / 200
NORMAL = ndtri((np.arange(15) + 0.5) / 15)


def recommend(
    surrogate: Surrogate,
    history: History,
    setting: Setting,
    tried_only: bool = False,
    risk: Risk | None = None,
) -> Recommendation | None:
    results = history.results
    inside = np.flatnonzero(results["inside"])
    if not len(inside):
        return None
    lowest = int(inside[results["value"][inside].argmin()])
    observed = float(results["value"][lowest])
    plain = Recommendation(
        results["point"][lowest], Estimate(observed), int(results["number"][lowest])
    )
    if len(results) < FEWEST_FOR_INTERVAL and not history.noise.seen and not history.noise.absent:
        return plain
    rng = setting.rng(len(results), 1)
    fit = surrogate.fit(results_of(history), history.memo.get("values"), rng, thorough=True)
    rows = contenders(history, fit.network)
    points = results["point"][rows]
    noise = fit.noise_at(fit.network(points[:1])[0, 0], typical_sem(history))

    def caution(points: Array, k=1.0) -> Array:
        outputs = fit.network(points)
        penalty = risk.penalty(points) if risk else 0
        return np.asarray(-outputs[:, 0] - k * outputs[:, 1:].std(axis=1) - penalty)

    if history.noise.absent or fit.gaps.flat:
        point = plain.point
    elif tried_only or (noise < AUDIBLE_NOISE and not history.noise.seen):
        point = points[caution(points).argmax()]
    else:
        point = evolve(history.encoding, caution, points[:16], 14, rng)[0]
    trial = history.first_trial.get(identities(point[None])[0])

    others = (
        history.encoding.sample(rng, 128) if setting.baseline is None else setting.baseline[None]
    )
    outputs = fit.network(np.concatenate([point[None], others]))
    count = len(results)
    spread = 1.0 * np.sqrt(fit.network.variance(point[None])[0])
    draws = outputs[0, 0] + spread * stdtrit(max(count - 1, 1), QUANTILES)
    expected = _expected(fit, draws, noise)
    gains = _expected(fit, np.median(outputs[1:, 1:], axis=0), noise) - _expected(
        fit, outputs[0, 1:], noise
    )
    low, middle, high = (fit.gaps.value(q) for q in np.quantile(expected, [0.05, 0.5, 0.95]))
    gain = [fit.gaps.difference(q) for q in np.quantile(gains, [0.05, 0.5, 0.95])]
    sd = fit.gaps.difference(
        float(np.std(fit.warp.inverse(outputs[0, 0] + np.sqrt(noise) * NORMAL)))
    )
    if history.noise.absent:
        low = middle = high = observed
        sd = 0.0
    return Recommendation(
        point, Estimate(middle, (low, high)), trial, sd, Estimate(gain[1], (gain[0], gain[2]))
    )


def _expected(fit: Fit, targets: Array, noise: float) -> Array:
    """The mean gap of a noisy measurement, which the warp's bend sets apart from its median."""
    return np.asarray(fit.warp.inverse(targets[:, None] + np.sqrt(noise) * NORMAL).mean(axis=1))
