"""Chooses the next trials of a study with several objectives."""

import moocore
import numpy as np

from ..encoding import Array
from ..history import History
from ..interface import Suggestion
from ..untried import first_allowed, replicate
from .choice import MOST_PENDING, lost_points
from .front import added_volume, fitted, near_front
from .outputs import LIKELY, Fits
from .risk import Risk
from .search import evolve, mutants


class FrontChooser:
    """Each choice is taken to come out as predicted, so that a batch spreads along the front."""

    def __init__(
        self, history: History, fits: Fits, risk: Risk, taken: set[int], rng: np.random.Generator
    ) -> None:
        self._history, self._fits, self._risk = history, fits, risk
        self._taken, self._rng = taken, rng
        self._networks = [fit.network for fit in fits.objectives]
        self._noises = [
            fit.noise_at(0, each.results["sem"])
            for fit, each in zip(fits.objectives, history.objectives, strict=True)
        ]
        rows, points = near_front(history)
        met = fits.meets(history, rows, points, LIKELY)
        means = fitted(self._networks, points)[:, 0]
        order = np.lexsort((means[:, 0], moocore.pareto_rank(means + 1e3 * ~met[:, None])))
        self.repeatable = rows[order][history.results["inside"][rows[order]]].tolist()
        self._row_of = {history.results["identity"][row]: row for row in self.repeatable}
        self._reached = means[met]
        self._parents = points[order[: max(5, moocore.is_nondominated(means).sum())]]
        self._pool: Array | None = None
        self._unheeded = list(history.pending.values())[-MOST_PENDING:]
        self._believe(lost_points(history))

    def next(self, stalled: bool) -> Suggestion | None:
        history, rng = self._history, self._rng
        if self._unheeded:
            pending = np.array(self._unheeded)
            self._believe(pending)
            if not len(self._reached):
                self._fits, self._pool = self._fits.believing(pending, rng), None
            met = self._fits.likely(pending)
            self._reached = np.concatenate([self._reached, fitted(self._networks, pending)[met, 0]])
        reason = "the highest expected gain for the front"
        choice = first_allowed(history, self._ranked(), reason, self._again, self._taken, rng)
        self._unheeded = [] if choice is None else [choice.point]
        return choice

    def _again(self, key: int) -> Suggestion | None:
        if key in self._row_of and any(each.noise.seen for each in self._history.objectives):
            return replicate(self._history, self._row_of[key], "its place on the front is in doubt")
        return None

    def _ranked(self) -> Array:
        encoding, rng, reached = self._history.encoding, self._rng, self._reached
        front = moocore.filter_dominated(reached) if len(reached) else None
        gain = (
            None
            if front is None
            else added_volume(self._fits.objectives, self._networks, front, rng)
        )

        def score(points: Array) -> Array:
            allowed = self._fits.log_chance(points) - self._risk.penalty(points)
            return allowed if gain is None else allowed + gain(points)

        if self._pool is not None:
            others = self._pool[rng.integers(len(self._pool), size=96)]
            return evolve(encoding, score, np.concatenate([self._pool[:16], others]), 1, rng)
        start = [
            self._parents,
            mutants(encoding, self._parents, 256, rng),
            encoding.sample(rng, 96),
        ]
        self._pool = evolve(encoding, score, np.concatenate(start), 4, rng)
        return self._pool

    def _believe(self, points: Array) -> None:
        self._networks = [
            network.believing(points, noise, self._rng)
            for network, noise in zip(self._networks, self._noises, strict=True)
        ]
