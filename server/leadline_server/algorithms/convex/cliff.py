"""Finds where results are nearly always vast, as those of a simulation that blows up are.

No quadratic fits across such a cliff, so results beyond it count as failures. Vast results that
strike by chance are left alone: they may be rare costs, which belong in the mean.
"""

import numpy as np
from scipy.special import chdtri

from ..encoding import Array
from ..history import History
from ..splits import clearest_split

VASTLY = 1000  # a steep but smooth wall seldom makes such a jump
FEWEST_SOUND = 4  # pairs, which show that a whole step either way can be harmless
FEWEST_BEYOND = 3  # pairs
LEAST_SOUND = 0.3  # of all results
NEARLY_ALWAYS = 0.9
BY_CHANCE = 0.001
MOST_ROWS = 2000


@np.errstate(over="ignore")
def cliff_line(history: History, pairs: Array) -> float:
    """The value above which results lie beyond a cliff, if any. `pairs` has two in each row."""
    worst, values = pairs.max(axis=1), history.results["value"]
    ranked = np.sort(worst)[FEWEST_SOUND - 1 :]
    if len(ranked) < 2 or history.noise.coarse:
        return np.inf
    sizes = np.maximum(np.abs(ranked), abs(values.min()))
    lines = (ranked + VASTLY * sizes)[:-1]
    possible = (sizes > 0) & (ranked >= np.quantile(values, LEAST_SOUND, method="lower"))
    possible &= ranked >= values[history.results["inside"]].min(initial=np.inf)
    line = float(lines[possible[:-1] & (ranked[1:] > lines)].min(initial=np.inf))
    # A sudden change of level lifts both results of a pair, and leaves their difference small.
    differences = np.ptp(pairs[worst > line], axis=1)
    lifted = np.sum((differences > 0) & (differences < line / 2))
    beyond = len(differences) - lifted >= max(FEWEST_BEYOND, lifted / 2)
    return line if beyond and _confined(history, values > line) else np.inf


def _confined(history: History, vast: Array) -> bool:
    """Whether these results keep to a region that they all but fill."""
    last = np.flatnonzero(vast)[-1] + 1
    rows = slice(max(0, last - MOST_ROWS // 2), last + MOST_ROWS // 2)
    points, vast = history.results["point"][rows], vast[rows]
    split = clearest_split(history.encoding, points, vast)
    return bool(split and split.here >= NEARLY_ALWAYS) or _slanted(points, vast)


def _slanted(points: Array, vast: Array) -> bool:
    """Whether vast results clearly lie in one direction, and fill its far end."""
    centred = np.nan_to_num(points - points.mean(axis=0))
    scores = centred @ np.linalg.lstsq(centred, vast)[0]
    clear = scores @ scores > vast.var() * chdtri(points.shape[1], BY_CHANCE)
    return bool(clear and vast[np.argsort(-scores)[: 1 + vast.sum() // 2]].mean() >= NEARLY_ALWAYS)
