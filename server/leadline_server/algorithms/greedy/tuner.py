"""The `greedy` algorithm: an even start, then one fit for each batch of suggestions."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from torch.quasirandom import SobolEngine

from ..encoding import Array, Encoding
from ..history import History
from ..interface import Recommendation, Setting, Suggestion
from ..untried import even_replicates, random_untried, replicate, untried
from .answer import recommend
from .choice import Chooser
from .contenders import results_of
from .risk import Risk
from .surrogate import Surrogate

FEWEST_RESULTS = 2


class Greedy:
    def __init__(self, encoding: Encoding, setting: Setting) -> None:
        self._encoding, self._setting = encoding, setting
        self._values = Surrogate(encoding, setting)
        self._failures = Surrogate(encoding, setting, warped=False)

    def suggest(self, history: History, count: int) -> list[Suggestion]:
        rng, taken = self._setting.rng(history.next_number), set[int]()
        usable = history.results["inside"][-1000:].sum() >= FEWEST_RESULTS
        opening = min(count, max(0, 8 - history.next_number)) if usable else count
        chosen = []
        if opening:
            even = untried(history, self._even_points(history.next_number, opening), taken)
            points = islice(chain(even, random_untried(history, rng, taken)), opening)
            chosen = [Suggestion(point, "exploring evenly") for point in points]
        if usable and len(chosen) < count:
            chosen += self._informed(history, count - len(chosen), taken, rng)
        return chosen or even_replicates(history, count)

    def recommend(self, history: History) -> Recommendation | None:
        risk = (
            Risk(self._failures, history, self._setting.rng(len(history.ended), 4))
            if len(history.results)
            else None
        )
        return recommend(self._values, history, self._setting, risk=risk)

    def _even_points(self, start: int, count: int) -> Array:
        """The centre, then a scrambled Sobol sequence."""
        sobol = SobolEngine(self._encoding.size, scramble=True, seed=self._setting.seed)
        points = sobol.fast_forward(start).draw(count).numpy().astype(float)
        if start == (self._setting.baseline is not None):
            points[0] = 0.5
        return self._encoding.snap(points)

    def _informed(
        self, history: History, count: int, taken: set[int], rng: np.random.Generator
    ) -> list[Suggestion]:
        fit = self._values.fit(results_of(history), history.memo.get("values"), rng)
        risk = Risk(self._failures, history, rng)
        chooser = Chooser(
            history, fit, risk, taken, rng, len(history.results) / (self._setting.budget or 1e9)
        )
        checks = self._noise_check(history, chooser.rows)
        chosen = list(islice(chain(checks, iter(chooser.next, None)), count))
        memo = {name: part for name, part in [("values", fit.memo), ("risk", risk.memo)] if part}
        if chosen and memo and memo != history.memo:
            chosen[0] = replace(chosen[0], memo=memo)
        return chosen

    def _noise_check(self, history: History, leaders: Array) -> Iterator[Suggestion]:
        """Only a repeat can tell noise from a rough objective."""
        noise, results = history.noise, history.results
        due = max(12, min(40, (self._setting.budget or 100) // 2))
        repeats = history.next_number - len(history.tries)
        if noise.seen or noise.absent or len(results) < due + 10 * repeats:
            return
        if any(history.tries[key] > 1 for key in identities_of_pending(history)):
            return
        for row in leaders.tolist():
            if history.tries[results["identity"][row]] == 1:
                yield replicate(history, row, "checking for noise")
                return


def identities_of_pending(history):
    from ..encoding import identities

    return identities(np.array(list(history.pending.values()))) if history.pending else []
