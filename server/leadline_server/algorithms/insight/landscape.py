"""The objective as a fitted network sees it."""

from functools import cached_property

import numpy as np

from ..encoding import Array
from ..greedy.contenders import contenders
from ..greedy.divergence import dividing_line
from ..greedy.doubt import WIDENING
from ..greedy.fit import Data
from ..greedy.output import Output
from ..greedy.surrogate import Surrogate
from ..greedy.warp import Gaps
from ..history import History
from ..interface import Setting

MOST_ROWS = 2000
SETTINGS = 25
FARTHEST_SHOWN = 1e4  # times the median distance from the best
BAND = 1.645 * WIDENING  # 90%


class Landscape:
    def __init__(self, history: History, setting: Setting, anchor: Array) -> None:
        self.encoding, self.anchor = history.encoding, anchor
        self._rng, data = setting.rng(5), Output(self.encoding, setting).data(history)
        self.diverged_above = _diverged_above(history, data)
        data = data.rows(np.sort(self._rng.permutation(len(data.values))[:MOST_ROWS]))
        # Diverged runs are only shown as the worst, so that they leave the rest some room.
        worst = data.values[data.values <= self.diverged_above].max()
        self.data = data._replace(values=np.minimum(data.values, worst))
        surrogate = Surrogate(self.encoding, setting)
        self.fit = surrogate.careful_fit(self.data, history.memo.get("values"), self._rng)
        self._leaders = contenders(history, self.fit.network)[1]
        # Far from any trial the warp's inverse can blow up; no result was that bad.
        self._worst_gap = self.fit.gaps.of(self.data.values).max()

    def gaps(self, targets: Array) -> Array:
        return np.minimum(self.fit.warp.inverse(targets), self._worst_gap)

    def values(self, points: Array) -> Array:
        return self.fit.gaps.value(self.gaps(self.fit.network(points)[:, 0]))

    @cached_property
    def importances(self) -> Array:
        """Sobol's total effects: how much the value moves when one parameter alone is redrawn."""
        size = self.encoding.size
        points, others = self._rng.random((2, max(64, min(1024, 16_384 // size)), size))

        def predicted(points: Array) -> Array:
            return self.gaps(self.fit.network(self.encoding.snap(points))[:, 0])

        start = predicted(points)
        moved = (np.where(np.arange(size) == column, others, points) for column in range(size))
        effects = np.array([np.mean((predicted(each) - start) ** 2) for each in moved])
        return effects / (effects.sum() or 1)

    def effect(self, column: int) -> Array:
        """At each point of a parameter's axis, the value and the two ends of a band."""
        outputs = self.fit.network(self.grid([column]))
        targets = outputs[:, :1] + BAND * outputs[:, 1:].std(axis=1)[:, None] * [0, -1, 1]
        return self.fit.gaps.value(self.gaps(targets))

    def axis(self, column: int) -> Array:
        levels = self.encoding.levels[column]
        if self.encoding.categorical[column] or levels <= SETTINGS:
            return np.array(list(self.encoding.coordinates(column)))
        return np.linspace(0, 1, SETTINGS)

    def grid(self, columns: list[int]) -> Array:
        """Every combination, the last column fastest, around the best point that has them all."""
        options = np.concatenate(
            [self.anchor[None], self._leaders, self.encoding.sample(self._rng, 64)]
        )
        base = options[np.isnan(options[:, columns]).sum(axis=1).argmin()]
        mesh = np.meshgrid(*map(self.axis, columns), indexing="ij")
        points = np.tile(base, (mesh[0].size, 1))
        points[:, columns] = np.stack(mesh, axis=-1).reshape(-1, len(columns))
        return self.encoding.nearest(points)


def _diverged_above(history: History, data: Data) -> float:
    """The line that the answer goes by. A plot needs one also where values soar without a jump."""
    if (line := dividing_line(history, history, data)) < data.values.max():
        return line
    return float(Gaps(data.values).value(np.array(FARTHEST_SHOWN)))
