"""Finds one condition on one parameter that sets some trials apart, such as those that fail."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .encoding import Array, Encoding

EDGES = 40  # tried along a numeric parameter
CLEAR = 5.0  # a log likelihood ratio that chance seldom gives one parameter's best split


class Split(NamedTuple):
    column: int
    relation: str
    edge: Array  # a point on it
    here: float  # the share of marked trials among those that meet the condition
    elsewhere: float


def clearest_split(encoding: Encoding, points: Array, marked: Array) -> Split | None:
    """None if the marks may well have fallen at random."""
    total, all_marked = len(marked), marked.sum()
    clearest, found = CLEAR + np.log(encoding.size), None
    for column, relation, rows, inside in _conditions(encoding, points):
        counts, hits = inside.sum(axis=1), inside[:, marked].sum(axis=1)
        here = hits / np.maximum(counts, 1)
        elsewhere = (all_marked - hits) / np.maximum(total - counts, 1)
        doubt = counts * _entropy(here) + (total - counts) * _entropy(elsewhere)
        ratios = (total * _entropy(all_marked / total) - doubt) * (here > elsewhere)
        if ratios.max(initial=0) > clearest:
            clearest, best = ratios.max(), ratios.argmax()
            found = Split(column, relation, points[rows[best]], here[best], elsewhere[best])
    return found


def _conditions(encoding: Encoding, points: Array) -> Iterator[tuple[int, str, Array, Array]]:
    """A column, a relation, rows to take as edges, and for each edge which points meet it."""
    for column, coordinates in enumerate(points.T):
        values, rows = np.unique(coordinates, return_index=True)
        rows = rows[~np.isnan(values)]
        if encoding.categorical[column]:
            yield column, "is", rows, (same := coordinates == coordinates[rows, None])
            yield column, "is not", rows, ~same & ~np.isnan(coordinates)
        else:
            rows = rows[:: max(1, len(rows) // EDGES)]
            yield column, "≥", rows, coordinates >= coordinates[rows, None]
            yield column, "≤", rows, coordinates <= coordinates[rows, None]


def _entropy(share: Array) -> Array:
    return entr(share) + entr(1 - share)
