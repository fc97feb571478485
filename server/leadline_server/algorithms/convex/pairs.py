"""A study's finished pairs of mirrored probes.

Half a pair's difference holds the slope, free of any offset, curvature and slow drift. Its mean
holds the curvature, free of the slope. A paired study observes the difference alone.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..encoding import Array
from ..history import History, Rows
from .box import Box
from .cliff import cliff_line


class Pairs(NamedTuple):
    plus: Array
    minus: Array
    odd: Array
    even: Array  # NaN where only the difference was observed
    stage: Array
    resting: Array  # at the estimate, rather than around it

    @property
    def probes(self) -> int:
        """Of the parameter that has had the fewest, which an edit may just have added."""
        return int((self.plus != self.minus)[~self.resting].sum(axis=0).min(initial=len(self.odd)))

    @property
    def probing(self) -> "Pairs":
        return self.rows(~self.resting)

    @property
    def points(self) -> Array:
        """All the pluses, and then all the minuses."""
        return np.concatenate([self.plus, self.minus])

    @property
    def centre(self) -> Array:
        return np.mean(self.plus + self.minus, axis=0) / 2

    def of_stages(self, stages: Iterable[int]) -> "Pairs":
        return self.rows(np.isin(self.stage, list(stages)))

    def rows(self, which: slice | Array) -> "Pairs":
        return Pairs(*(column[which] for column in self))


class PairLog:
    """Joins each result to its mirror's, whatever order they come in."""

    def __init__(self, box: Box) -> None:
        self._box = box
        points = [(side, float, (box.size,)) for side in ("plus", "minus")]
        values = [("odd", float), ("even", float), ("stage", int), ("resting", bool)]
        self._rows = Rows([("number", int), ("results", float, (2,)), *points, *values])
        self._single: dict[int, int] = {}  # the row of a pair's only result so far
        self._rows_read = 0
        self._cliff = np.inf

    def pairs(self, history: History) -> Pairs:
        """In the order they were handed out, without those that reach over a cliff."""
        cliff = self.cliff(history)
        order = np.argsort(self._rows["number"], kind="stable")
        order = order[self._rows["results"].max(axis=1)[order] <= cliff]
        return Pairs(*(self._rows[field][order] for field in Pairs._fields))

    def cliff(self, history: History) -> float:
        """The value above which a result lies beyond one."""
        if self._rows_read < len(history.results):
            self._read(history)
        return self._cliff

    def _read(self, history: History) -> None:
        results, joined = history.results, []
        for row, number in enumerate(
            results["number"][self._rows_read :].tolist(), self._rows_read
        ):
            memo = history.memos.get(number, {})
            if "pair" in memo:
                other = row if number in history.versus else self._single.pop(memo["pair"], None)
                if other is None:
                    self._single[memo["pair"]] = row
                else:
                    joined.append((row, other, memo["pair"], memo["stage"], "resting" in memo))
        self._rows_read = len(results)
        if joined:
            self._append(history, *np.array(joined).T)
        if not history.versus:  # a difference does not say which side blew up
            self._cliff = cliff_line(history, self._rows["results"][~self._rows["resting"]])

    def _append(
        self,
        history: History,
        rows: Array,
        others: Array,
        number: Array,
        stage: Array,
        resting: Array,
    ) -> None:
        points, halves = history.results["point"], history.results["value"] / 2
        if history.versus:
            minus = np.array([history.versus[n] for n in number.tolist()])
            odd, even = halves[rows], np.full(len(rows), np.nan)
        else:
            minus, odd, even = (
                points[others],
                halves[rows] - halves[others],
                halves[rows] + halves[others],
            )
        plus, minus = self._box.of(points[rows]), self._box.of(minus)
        pairs = Pairs(plus, minus, odd, even, stage, resting)
        results = history.results["value"][np.column_stack([rows, others])]
        self._rows.extend(number=number, results=results, **pairs._asdict())
