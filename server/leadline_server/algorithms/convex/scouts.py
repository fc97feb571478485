"""Narrow pairs among the wide ones, which show early that an objective is lopsided.

What a quadratic misses passes for noise. If that noise falls with the probes' width, wide probes
measure the slope no better than narrow ones, and only bias it.
"""

import numpy as np
from scipy.special import fdtri

from ..encoding import Array
from .box import Box
from .regression import MOST_COUPLED, Regression

SIZE = 0.1  # of the other probes'
NARROWEST = 0.2  # that probes become at one verdict, as a share of what they were
MOST, WANTED = 0.3, 8  # the largest share of the pairs that scout, and how many a verdict needs
LOUDER = 3  # times the scouts' scatter
SURE = 0.995
OUTLYING, REFITS = 12, 3  # times the median square
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly


def opening(d: int) -> int:
    """For how many pairs scouts are heeded. Later, the fit can see a bias by itself."""
    # With one or two parameters, lopsidedness tilts the slope and leaves little scatter.
    return 8 * _fewest(d) if 2 < d <= MOST_COUPLED else 0


def scouting(numbers: Array, d: int) -> Array:
    """Which of these pairs scout: many just before a verdict is possible, and then fewer."""
    since = numbers - max(_fewest(d) - WANTED / MOST, 0)
    share = np.minimum(MOST, WANTED / (1 + np.abs(since)))
    return (numbers * GOLDEN % 1 < share) & (since >= 0) & (numbers < opening(d))


def narrowing(fit: Regression, box: Box, done: int, horizon: float) -> float:
    """The share of their width that probes should keep, after `done` of `horizon` pairs."""
    # The wide pairs are then dropped, so enough must be left to come.
    if done > min(opening(box.size), horizon / 1.5):
        return 1
    pairs = fit.pairs.probing
    widths = np.sum((pairs.plus - pairs.minus)[:, box.fine] ** 2, axis=1)
    scouts, wide = widths < widths.mean() / 10, widths > widths.mean() / 2
    # Rounded results, and wins and losses, tie when probes are close. That is no quiet.
    if len(widths) < _fewest(box.size) or not scouts.any() or not pairs.odd[scouts].all():
        return 1
    kept = np.ones(len(widths), bool)
    for _ in range(REFITS + 1):
        squares = fit.misses(pairs, fit.theta) ** 2
        loud, quiet = squares[wide & kept], squares[scouts]
        if loud.mean() <= quiet.mean() * max(LOUDER**2, fdtri(len(loud), len(quiet), SURE)):
            return 1
        # Outliers tilt the fit, so that every wide pair misses it.
        outlying = kept & (squares > OUTLYING * np.median(loud))
        if not outlying.any():
            return max(NARROWEST, float(np.sqrt(quiet.mean() / loud.mean())))
        kept &= ~outlying
        fit = fit.refitted(pairs.rows(kept))
    return 1


def _fewest(d: int) -> int:
    """Pairs, each of which gives two equations for the quadratic's terms."""
    return d * (d + 3) // 4 + 2 * d + 8
