"""The `greedy` algorithm: an even start, then one fit for each batch of suggestions."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import torch
from torch.quasirandom import SobolEngine

from ..encoding import Array, Encoding, identities
from ..history import History
from ..interface import Recommendation, Setting, Suggestion
from ..untried import even_replicates, random_untried, replicate, untried
from .choice import NARROW, Chooser
from .detours import OPENING, stalled
from .front_choice import FrontChooser
from .outputs import FEWEST_RESULTS, Outputs
from .recommendation import recommend

WARM_OPENING = 1  # even points, after the best of each earlier study
STOPPING_OPENING = 5  # once trials are being stopped
NOISE_CHECK = (12, 25)  # the first comes after a third of the budget, within these many results
BETWEEN_CHECKS = 10


class Greedy:
    def __init__(self, encoding: Encoding, setting: Setting) -> None:
        self._encoding, self._setting = encoding, setting
        self._outputs = Outputs(encoding, setting)

    def suggest(self, history: History, count: int) -> list[Suggestion]:
        rng, taken = self._setting.rng(history.next_number), set[int]()
        chosen = self._target_check(history)[:count]
        usable = len(history.results) >= FEWEST_RESULTS
        hints = self._setting.hints
        cold_opening = STOPPING_OPENING if history.stopped else OPENING
        opening_size = len(hints.favourites()) + WARM_OPENING if hints else cold_opening
        left = count - len(chosen)
        if opening := min(left, max(0, opening_size - history.next_number)) if usable else left:
            chosen += islice(self._opening(history, opening, taken, rng), opening)
        if usable and len(chosen) < count:
            chosen += self._informed(history, count - len(chosen), taken, rng)
        return chosen or even_replicates(history, count)

    def recommend(self, history: History) -> Recommendation:
        # An untried point might lie just inside a region that fails.
        any_lost = len(history.ended) > len(history.results)
        return recommend(self._outputs, history, self._setting, tried_only=any_lost)

    def _opening(
        self, history: History, count: int, taken: set[int], rng: np.random.Generator
    ) -> Iterator[Suggestion]:
        favourites = self._setting.hints.favourites() if self._setting.hints else {}
        start = history.next_number
        for name, favourite in favourites.items():
            for point in untried(history, [favourite], taken):
                start += 1
                yield Suggestion(point, f"the best of {name}")
        even = self._even_points(max(0, start - len(favourites)), count)
        for point in chain(untried(history, even, taken), random_untried(history, rng, taken)):
            yield Suggestion(point, "exploring evenly")

    def _even_points(self, start: int, count: int) -> Array:
        """The centre, then a scrambled Sobol sequence."""
        sobol = SobolEngine(self._encoding.size, scramble=True, seed=self._setting.seed)
        points = sobol.fast_forward(start).draw(count, dtype=torch.float32).numpy().astype(float)
        # In a wide space nearly every point is near some edge, where little is to be learned.
        plain = ~self._encoding.categorical
        plain[list(self._encoding.conditions)] = False
        points[:, plain] = (
            0.5 + (points[:, plain] - 0.5) * min(1, NARROW / max(plain.sum(), 1)) ** 0.6
        )
        if start == (self._setting.baseline is not None):
            points[0] = 0.5
        return self._encoding.snap(points)

    def _informed(
        self, history: History, count: int, taken: set[int], rng: np.random.Generator
    ) -> list[Suggestion]:
        fits = self._outputs.fit(history, rng)
        risk = self._outputs.risk(history, fits, rng)
        chooser = (FrontChooser if history.others else Chooser)(history, fits, risk, taken, rng)
        stuck = stalled(history, self._setting.budget)
        checks = self._noise_check(history, chooser.repeatable)
        chosen = list(islice(chain(checks, iter(lambda: chooser.next(stuck), None)), count))
        memo = fits.memo | ({"risk": risk.memo} if risk.memo else {})
        if chosen and memo and memo != history.memo:
            chosen[0] = replace(chosen[0], memo=memo)
        return chosen

    def _target_check(self, history: History) -> list[Suggestion]:
        target, results = self._setting.target, history.results
        if target is None or (row := history.unconfirmed) is None:
            return []
        due = results["value"][row] <= target and history.tries[results["identity"][row]] == 1
        return [replicate(history, row, "checking that it reaches the target")] if due else []

    def _noise_check(self, history: History, leaders: list[int]) -> Iterator[Suggestion]:
        """Only a repeat can tell noise from a rough objective."""
        # A flag that passed by luck looks just like one that always does.
        flags = [metric.noise for metric, _ in history.limits if metric.noise.coarse]
        flags += [other.noise for other in history.others if other.noise.games]
        decided = all(each.seen or each.absent or each.streak for each in (history.noise, *flags))
        results = history.results
        due = np.clip((self._setting.budget or 100) // 3, *NOISE_CHECK)
        repeats = history.next_number - len(history.tries)
        if decided or len(results) < due + BETWEEN_CHECKS * repeats:
            return
        pending = np.reshape([*history.pending.values()], (-1, self._encoding.size))
        if all(history.tries[key] == 1 for key in identities(pending)):
            once = (row for row in leaders if history.tries[results["identity"][row]] == 1)
            yield from (replicate(history, row, "checking for noise") for row in islice(once, 1))
