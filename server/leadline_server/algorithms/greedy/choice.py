"""Chooses the next trials from a fitted network."""

import numpy as np

from ..encoding import Array
from ..history import History
from ..interface import Suggestion
from ..untried import first_allowed, replicate
from .contenders import contenders
from .detours import Branch, neglected_branch
from .outputs import LIKELY, Fits
from .risk import Risk
from .scores import improvement, information
from .search import Score, evolve, mutants

MOST_PENDING = 128
MOST_LOST = 64
LEADERS = 5
NARROW = 10  # active parameters; beyond this, bold trials waste too much
BOLD, BOLD_WITH_STOPPING = 3.0, 2.0


def lost_points(history: History) -> Array:
    if history.none_lost:
        return history.ended["point"][:0]
    return history.ended["point"][history.lost][-MOST_LOST:]


class Chooser:
    """Each choice is treated as pending by the next, so that a batch spreads out."""

    def __init__(
        self, history: History, fits: Fits, risk: Risk, taken: set[int], rng: np.random.Generator
    ) -> None:
        self._history, self._risk, self._taken, self._rng = history, risk, taken, rng
        [fit], self._fits = fits.objectives, fits
        self._network, self._dimension = fit.network, fit.prior.inputs.active_count
        self._wide = self._dimension >= 2 * NARROW
        results = history.results
        rows, self._tried = contenders(history, fit.network)
        self._any_met = True
        if fits.limits:
            met = fits.meets(history, rows, self._tried, LIKELY)
            self._any_met = bool(met.any())
            order = np.argsort(np.where(met, -1, -fits.log_chance(self._tried)), kind="stable")
            rows, self._tried = rows[order], self._tried[order]
        self.repeatable = rows[results["inside"][rows]].tolist()  # best first
        self._row_of = {results["identity"][row]: row for row in self.repeatable}
        self._leader = self._tried[:1]
        self._noise = fit.noise_at(self._network(self._leader)[0, 0], results["sem"])
        self._pool: Array | None = None
        self._unheeded = list(history.pending.values())[-MOST_PENDING:]
        self._believe(lost_points(history))

    def next(self, stalled: bool) -> Suggestion | None:
        if self._unheeded:
            pending = np.array(self._unheeded)
            self._believe(pending)
            self._fits = self._fits.believing(pending, self._rng)
            self._pool = self._pool if self._any_met else None
            rivals = np.concatenate([self._leader, self._likely(pending)])
            self._leader = rivals[[self._network(rivals)[:, 0].argmin()]]
        noisy, detour = self._history.noise.seen, stalled and self._rng.random() < 0.5
        if not self._any_met:
            choice = self._first_allowed(self._ranked(1), "the likeliest to meet the constraints")
        elif detour and (branch := neglected_branch(self._history, self._leader[0], self._rng)):
            choice = self._first_allowed(
                self._ranked_in(branch), "a branch that has had few trials"
            )
        elif detour and not noisy and not self._wide:
            choice = self._first_allowed(
                self._ranked(BOLD), "a bolder try, as progress has stalled"
            )
        elif noisy:
            choice = self._first_allowed(self._by_information(), "the most telling for its cost")
        else:
            choice = self._first_allowed(self._ranked(1), "the highest expected improvement")
        self._unheeded = [] if choice is None else [choice.point]
        return choice

    def _ranked(self, boldness: float) -> Array:
        """A full search for a batch's first trial; the others go on from what it found."""
        encoding, rng, leaders = self._history.encoding, self._rng, self._tried[:LEADERS]
        if self._history.stopped and rng.random() < 0.5:  # a bad trial then costs little
            boldness = BOLD_WITH_STOPPING
        score = self._improvement(self._leader, boldness * min(1, NARROW / self._dimension))
        if self._pool is None:
            start = np.concatenate(
                [leaders, mutants(encoding, leaders, 160, rng), encoding.sample(rng, 96)]
            )
            rounds = (3 if self._history.noise.seen else 5) + min(int(self._dimension // 8), 6)
            self._pool = evolve(encoding, score, start, rounds, rng)
            return self._pool
        others = self._pool[rng.integers(len(self._pool), size=48)]
        ranked = evolve(encoding, score, np.concatenate([self._pool[:24], others]), 1, rng)
        self._pool = np.concatenate([ranked[:24], self._pool])
        return ranked

    def _by_information(self) -> Array:
        first, encoding = self._pool is None, self._history.encoding
        ranked = self._ranked(1) if first or self._rng.random() < 0.25 else self._pool
        assert ranked is not None
        promising = np.concatenate([self._tried[:LEADERS], ranked[: 320 if first else 64]])
        if len(likely := self._likely(promising)):
            promising = likely
        score = self._safely(information(self._network, promising, self._noise))
        others = ranked[self._rng.integers(len(ranked), size=80 if first else 24)]
        return evolve(
            encoding, score, np.concatenate([ranked[:48], others]), 4 if first else 1, self._rng
        )

    def _ranked_in(self, branch: Branch) -> Array:
        """By improvement on the branch's own best, since the leader may be out of its reach."""
        encoding, rng = self._history.encoding, self._rng
        local = self._tried[branch.holds(self._tried)][:3]
        parents = np.concatenate([local, self._tried[:2]])
        start = np.concatenate([mutants(encoding, parents, 128, rng), encoding.sample(rng, 96)])
        start = np.where(np.isnan(start), rng.random(start.shape), start)
        outside = ~branch.holds(start)
        start[outside, branch.column] = rng.uniform(branch.low, branch.high, outside.sum())
        score = self._improvement(parents[:1], 1)
        return evolve(
            encoding, lambda p: score(p) - 1e9 * ~branch.holds(p), encoding.snap(start), 4, rng
        )

    def _improvement(self, leader: Array, boldness: float) -> Score:
        # A near copy of the leader would never be stopped, so there it costs the most.
        usual = 5 if self._history.stopped else 2
        hush = 1 if self._history.noise.seen else 0.5 if self._wide else usual
        outputs = self._network(leader)[0]
        return self._safely(improvement(self._network, outputs, self._noise, boldness, hush))

    def _safely(self, score: Score) -> Score:
        if not self._fits.limits:
            return lambda points: score(points) - self._risk.penalty(points)
        return lambda points: (
            self._any_met * score(points)
            + self._fits.log_chance(points)
            - self._risk.penalty(points)
        )

    def _likely(self, points: Array) -> Array:
        return points[self._fits.likely(points)]

    def _first_allowed(self, ranked: Array, reason: str) -> Suggestion | None:
        return first_allowed(self._history, ranked, reason, self._again, self._taken, self._rng)

    def _again(self, key: int) -> Suggestion | None:
        history = self._history
        if not history.noise.seen or key not in self._row_of:
            return None
        # Of the challenger and the leader, the less certain one teaches more.
        pair = [self._row_of[key], self.repeatable[0]]
        row = pair[self._network.variance(history.results["point"][pair]).argmax()]
        return replicate(history, row, "too close to call")

    def _believe(self, points: Array) -> None:
        self._network = self._network.believing(points, self._noise, self._rng)
