"""One measured quantity of a study, an objective or a constrained metric, and its network."""

from dataclasses import replace

import numpy as np

from ..encoding import Encoding
from ..history import History
from ..interface import Setting
from .divergence import dividing_line, left_out, levelled
from .fit import SMALL, Data, Fit
from .forecast import Forecaster
from .relevance import relevant
from .surrogate import Surrogate, epoch_of


class Output:
    def __init__(self, encoding: Encoding, setting: Setting) -> None:
        self._surrogate = Surrogate(encoding, setting)
        self._for_answers = Surrogate(encoding, setting, free_warp=True)
        self._forecasters: dict[int, Forecaster] = {}
        self._settled: Data | None = None

    def fit(self, study: History, history: History, rng: np.random.Generator, careful: bool) -> Fit:
        data, memo = self.data(history), history.memo.get(history.label)
        most = dict(study.limits).get(history)
        line = dividing_line(study, history, data, most)
        # Left out, such rows would get their neighbours' values, and could join a front.
        alone = careful and history is study and not study.others
        data = left_out(data, line) if alone else levelled(data, line, most)
        fit = self._for_answers.careful_fit if careful else self._surrogate.fit
        return replace(fit(data, memo, rng), diverged_above=line)

    def forecaster(self, history: History, count: int | None = None) -> Forecaster:
        """From the first `count` trials that ended. A large study refreshes it less often."""
        if count is None:
            count = len(history.ended)
            count -= count % 8 * (count > SMALL)
        if count not in self._forecasters:
            self._forecasters = dict(list(self._forecasters.items())[-1:])
            self._forecasters[count] = Forecaster(history, count, self._surrogate.plain_layer)
        return self._forecasters[count]

    def data(self, history: History) -> Data:
        data = self._all_rows(history)
        return data if history.results["inside"].all() else relevant(data)

    def _all_rows(self, history: History) -> Data:
        """Results, and for each stopped trial a forecast, whose error counts as noise."""
        if not history.stopped:
            return Data.of(history)
        ended = history.ended
        if len(ended) <= SMALL:
            return self._rows(history, 0, len(ended), self.forecaster(history))
        # A large fit takes each row once, so a forecast is made once, from earlier trials.
        data = self._settled or self._rows(history, 0, SMALL, self.forecaster(history, SMALL))
        while (start := data.read) < len(ended):
            first, following = epoch_of(start)
            more = self._rows(history, start, following, self.forecaster(history, first))
            data = data.then(more)
        self._settled = data
        return data._replace(noisy=Data.presumes_noise(history, len(data.values)))

    def _rows(self, history: History, start: int, end: int, forecaster: Forecaster) -> Data:
        numbers, points, values, sems, stopped = (
            history.ended[field][start:end].copy()
            for field in ("number", "point", "value", "sem", "stopped")
        )
        if forecaster.ready:
            values = forecaster.tamed(numbers, values)
            values[stopped], sems[stopped] = forecaster.of_stopped(
                numbers[stopped], points[stopped]
            )
        known = ~np.isnan(values)
        noisy = Data.presumes_noise(history, known.sum())
        return Data(
            points[known], values[known], sems[known], ~stopped[known], noisy, start + len(known)
        )
