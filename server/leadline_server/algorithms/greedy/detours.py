"""Trials spent away from the leader while progress has stalled."""

from typing import NamedTuple

import numpy as np

from ..encoding import Array
from ..history import History

PATIENCE = 10  # results
NOTABLE = 0.03  # of the whole gain since the opening
OPENING = 8


class Branch(NamedTuple):
    """The points whose parameter in `column` lies between two coordinates."""

    column: int
    low: float
    high: float

    def holds(self, points: Array) -> Array:
        return (points[:, self.column] >= self.low) & (points[:, self.column] <= self.high)


def stalled(history: History, budget: int | None) -> bool:
    values = history.results["value"][history.results["feasible"]] / 2
    too_late = budget is not None and history.next_number > 0.93 * budget
    if too_late or len(values) < 2 * PATIENCE:
        return False
    best = values.min()
    return bool(values[:-PATIENCE].min() - best <= NOTABLE * (values[:OPENING].min() - best))


def neglected_branch(history: History, leader: Array, rng: np.random.Generator) -> Branch | None:
    """Often, a value of some parent that has had too few trials to be written off."""
    encoding = history.encoding
    parents = [parent for links in encoding.conditions.values() for parent, _ in links]
    parents = [parent for parent in parents if not np.isnan(leader[parent])]
    if rng.random() >= len(parents) / (len(parents) + 8):
        return None
    column = parents[rng.integers(len(parents))]  # the more children, the likelier
    cells = int(
        encoding.levels[column] if encoding.categorical[column] else min(encoding.levels[column], 3)
    )
    tried = np.append(
        history.ended["point"][:, column], [p[column] for p in history.pending.values()]
    )
    counts = np.histogram(tried, cells, (0, 1))[0]
    cell = int((counts + rng.random(cells)).argmin())
    if counts[cell] > 6 + counts.sum() / (4 * cells):
        return None
    return Branch(column, cell / cells, (cell + 1) / cells)
