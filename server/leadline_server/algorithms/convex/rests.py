"""What the pairs that rest at the estimate show: its value, and whether the quadratic holds."""

import numpy as np
from scipy.special import stdtrit

from ..encoding import Array
from ..interface import Estimate
from .bowl import Bowl
from .box import Box
from .cleaning import without_outliers
from .pairs import Pairs

FEWEST = 3  # pairs, for their spread
LATEST = 20  # pairs
MOST_READ = 500  # pairs, since each takes a row of features


@np.errstate(over="ignore")
def value_at(box: Box, pairs: Pairs, since_edit: Array, bowl: Bowl, point: Array) -> Estimate:
    """From the pairs that rested at recent estimates, moved to this one along the quadratic."""
    rows = _nearby(pairs, since_edit, point)
    near, stale = pairs.rows(rows), not since_edit[rows].all()
    middle = float(np.quantile(near.even, 0.5, method="lower"))
    levels = without_outliers(near.even / 2 - middle / 2, bowl.unit / 2)  # in the bowl's units
    excess, doubt = bowl.rise(point, _points(near))
    if not (rested := near.resting.any()):
        bent_excess, bent_doubt = bowl.rise(point, _points(near), misfit=True)
        doubt = float(np.hypot(bent_doubt, bent_excess - excess))
    # The fitted lowest point is lower than the truth there, by twice the error it expects.
    error = bowl.unit * bowl.expected_error(point, among=~box.discrete)
    value = middle + bowl.unit * float(levels.mean()) - excess + error
    spread, freedom = _spread(near, levels, bowl)
    # An ordinal's ranks are a scale only by chance, and faint misfit tells over a long move.
    # Integers make every move long, since they differ by a step even in a pair at rest.
    stepped = box.discrete.any() and not bowl.borne_out
    doubted = excess * (bowl.bent or box.ranked or stepped or not (rested or bowl.snug))
    doubts = [bowl.unit * spread / np.sqrt(len(rows)), doubt, error, doubted]
    half = stdtrit(freedom, 0.95) * np.hypot.reduce(doubts)
    below = half if bowl.borne_out else np.hypot(half, _depth_of_a_tip(pairs, bowl, point, excess))
    value, low, high = np.nan_to_num(value + np.array([0, -below, half])).tolist()
    return Estimate(value, None if stale else (low, high))


def missed_drop(pairs: Pairs, bowl: Bowl) -> tuple[float, float]:
    """What the quadratic misses of the drop from a probe to a rest next in line, and its doubt."""
    first = np.flatnonzero(np.diff(pairs.resting))[-MOST_READ:]
    if not len(first):
        return 0 if bowl.snug else np.inf, 0
    rests, probes = (pairs.rows(first + (pairs.resting[first] == side)) for side in (0, 1))
    drops = without_outliers(probes.even / 2 - rests.even / 2, bowl.unit / 2)
    errors = drops - (bowl.means(probes) - bowl.means(rests))
    _, doubt = bowl.rise(_points(rests), _points(probes))
    # A lone rest counts twice, against the probe on each side.
    noise = bowl.noise * np.sqrt(3 / len(first))
    return bowl.unit * float(errors.mean()), float(np.hypot(bowl.unit * noise, doubt))


def _nearby(pairs: Pairs, since_edit: Array, point: Array) -> Array:
    """The rows that say most of the value at a point."""
    late = np.arange(len(pairs.odd)) >= len(pairs.odd) // 2
    # An edit may have changed a scale, an ordinal's ranks, or a value that no probe varies.
    if (late & since_edit).sum() >= FEWEST:
        late &= since_edit
    if (rested := late & pairs.resting).any():
        return np.flatnonzero(rested)
    rows = np.flatnonzero(late)
    distances = np.sum((pairs.plus[rows] - point) ** 2 + (pairs.minus[rows] - point) ** 2, axis=1)
    return rows[np.argsort(distances)[: max(FEWEST, len(rows) // 8)]]


def _depth_of_a_tip(pairs: Pairs, bowl: Bowl, point: Array, excess: float) -> float:
    """What `excess` would be on a cone that is as high as the quadratic at the latest probes."""
    probes = pairs.probing.rows(slice(-LATEST, None))
    height, _ = bowl.rise(point, _points(probes))
    return float(np.sqrt(abs(excess)) * np.sqrt(abs(height)))


def _spread(near: Pairs, levels: Array, bowl: Bowl) -> tuple[float, int]:
    """Of these pairs' levels about the quadratic, with its degrees of freedom."""
    if len(levels) < FEWEST:
        return bowl.noise, max(bowl.count - bowl.terms, FEWEST - 1)
    some = slice(None, None, 1 + len(levels) // MOST_READ)
    return float(np.std(levels[some] - bowl.means(near.rows(some)), ddof=1)), len(levels) - 1


def _points(pairs: Pairs) -> Array:
    return pairs.rows(slice(-MOST_READ, None)).points
