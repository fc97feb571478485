"""Random and grid search. They ignore results when they suggest, but not when they recommend."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from .encoding import Array, Encoding
from .greedy.outputs import Outputs
from .greedy.recommendation import recommend
from .history import History
from .interface import Recommendation, Setting, Suggestion
from .untried import even_replicates, random_untried, untried

DEFAULT_POINTS = 5


class RecommendsTried:
    def __init__(self, encoding: Encoding, setting: Setting) -> None:
        self._encoding, self._setting = encoding, setting
        self._outputs = Outputs(encoding, setting)

    def recommend(self, history: History) -> Recommendation:
        return recommend(self._outputs, history, self._setting, tried_only=True)


class Random(RecommendsTried):
    def suggest(self, history: History, count: int) -> list[Suggestion]:
        points = random_untried(history, self._setting.rng(history.next_number), set())
        fresh = [Suggestion(point, "random") for point in islice(points, count)]
        return fresh or even_replicates(history, count)


class Grid(RecommendsTried):
    def __init__(self, encoding: Encoding, setting: Setting, points: int | None) -> None:
        super().__init__(encoding, setting)
        self._points = points or self._affordable_points()
        self._remaining: Iterator[Array] = encoding.walk(self._axis)
        self._upcoming: list[Array] = []

    def suggest(self, history: History, count: int) -> list[Suggestion]:
        # A point stays upcoming until the history has it, since a suggestion may not be stored.
        self._upcoming = list(untried(history, self._upcoming, taken := set[int]()))
        missing = max(0, count - len(self._upcoming))
        self._upcoming += islice(untried(history, self._remaining, taken), missing)
        return [Suggestion(point, "grid") for point in self._upcoming[:count]]

    def _axis(self, column: int) -> Iterable[float]:
        if self._encoding.discrete[column]:
            return self._encoding.coordinates(column)
        return list(np.linspace(0, 1, self._points))

    def _affordable_points(self) -> int:
        """The finest grid that fits the budget, as if every parameter were always active."""
        discrete, budget = self._encoding.discrete, self._setting.budget
        if budget is None or discrete.all():
            return DEFAULT_POINTS
        room = math.log(budget) - np.log(self._encoding.levels[discrete]).sum()
        return max(2, min(10_000, math.floor(math.exp(room / (~discrete).sum()) + 1e-9)))
