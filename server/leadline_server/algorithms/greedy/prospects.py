"""Whether more trials are likely to gain anything."""

import numpy as np

from ..encoding import Array
from ..history import History
from ..interface import Setting
from .contenders import contenders
from .outputs import LIKELY, Outputs
from .search import evolve, mutants

DOUBT = 1.645  # standard deviations: no point may have a 5% chance of the gain


def gain_is_unlikely(history: History, setting: Setting, gain: float) -> bool:
    """The network must see no such gain anywhere, nor in the last third of the trials."""
    encoding, count = history.encoding, len(history.ended)
    if count < min(60, 15 + 3 * encoding.size) or count % max(5, count // 100 * 5):
        return False
    if not history.results["feasible"].any() or len(history.results) < 4:
        return False
    rng = setting.rng(count, 10)
    outputs = Outputs(encoding, setting)
    fits = outputs.fit(history, rng)
    [fit] = fits.objectives
    rows, points = contenders(history, fit.network)
    met = fits.meets(history, rows, points, LIKELY)
    early = np.isin(history.results["number"][rows], history.ended["number"][: 2 * count // 3])
    if not (met & early).any():
        return False
    leader, earlier = fit.network(np.array([points[met][0], points[met & early][0]]))
    risk = outputs.risk(history, fits, rng)

    def hope(candidates: Array) -> Array:
        gains = leader - fit.network(candidates)
        possible = (fits.log_chance(candidates) > np.log(0.05)) & ~risk.hopeless(candidates)
        return (gains[:, 0] + DOUBT * gains[:, 1:].std(axis=1)) * possible

    start = [mutants(encoding, points[met][:5], 128, rng), encoding.sample(rng, 256)]
    most = hope(evolve(encoding, hope, np.concatenate(start), 5, rng)[:1])[0]
    levels = fit.warp.inverse(np.array([leader[0] - most, leader[0], earlier[0]]))
    return bool((fit.gaps.difference(np.diff(levels)) < gain).all())
