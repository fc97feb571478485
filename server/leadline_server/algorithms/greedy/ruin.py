"""Runs that blow up.

How far one got says nothing, and a neighbour that was stopped just before it would contradict that,
as if by noise. So each counts as only a little worse than when it, or the leader, began.
"""

import math
from collections.abc import Iterable

from ..encoding import Array

BLOWN_UP = 3  # times all that the leader's curve has moved


class Ruin:
    """`results` are the finished runs' curves and values."""

    def __init__(self, leader: Array, best: float, results: Iterable[tuple[Array, float]]) -> None:
        course = leader[:, 1].tolist()
        self._start, self._moved = max(course), max(course) - min(course)
        # Only a leader that improved, with its result on its curve's scale, is a yardstick.
        self._happens = course[-1] < course[0] and best <= self._start
        # Until a result shows it, a curve may recover, or its best step may be what counts.
        self._happens = any(self.level(*result) < math.inf for result in results)

    def level(self, curve: Array | None, value: float) -> float:
        """What a run at this value counts as if it has blown up, or else infinity."""
        if curve is None or not self._happens:
            return math.inf
        start = max(float(curve[0, 1]), self._start)
        return start + self._moved / 2 if value > start + BLOWN_UP * self._moved else math.inf
