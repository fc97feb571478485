"""Chooses the next trials from a fitted network."""

import numpy as np
from scipy.special import erfcx

from ..encoding import Array, identities
from ..history import History
from ..interface import Suggestion
from ..untried import random_untried, replicate
from .contenders import contenders, typical_sem
from .risk import Risk
from .search import evolve, mutants
from .surrogate import Fit

MOST_PENDING = 256
MOST_LOST = 64


class Chooser:
    """Each choice is treated as pending by the next, so that a batch spreads out."""

    def __init__(
        self,
        history: History,
        fit: Fit,
        risk: Risk,
        taken: set[int],
        rng: np.random.Generator,
        progress: float,
    ) -> None:
        self._history, self._risk, self._taken, self._rng = history, risk, taken, rng
        self._network, self._inputs = fit.network, fit.prior.inputs
        self.rows = contenders(history, fit.network)
        results = history.results
        self._row_of = dict(
            zip(results["identity"][self.rows].tolist(), self.rows.tolist(), strict=True)
        )
        self._leaders = results["point"][self.rows[:5]]
        self._noise = fit.noise_at(self._network(self._leaders[:1])[0, 0], typical_sem(history))
        self._pool: Array | None = None
        self._reference = self._leaders
        self._bold = 1.0 * min(1, 1e9 / self._inputs.active_count) ** 0.5
        self._bold *= 1 + (1.0 - 1) * progress
        self._bold *= np.exp(0.0 * rng.normal())
        if len(history.ended) > len(results):
            self._believe(history.ended["point"][np.isnan(history.ended["value"])][-MOST_LOST:])
        if history.pending:
            self._await(np.array(list(history.pending.values())[-MOST_PENDING:]))

    def next(self) -> Suggestion | None:
        encoding, rng = self._history.encoding, self._rng
        if self._pool is None:
            near = mutants(encoding, self._leaders, 160, rng)
            pool = np.concatenate([self._leaders, near, encoding.sample(rng, 96)])
            rounds = 5 + min(int(self._inputs.active_count // 8), 8)
        else:
            self._await(self._last[None])
            others = self._pool[rng.integers(len(self._pool), size=64)]
            pool, rounds = np.concatenate([self._pool[:32], others]), 1
        outputs = self._network(self._reference)
        self._best = outputs[outputs[:, 0].argmin()]
        ranked = evolve(encoding, self._score, pool, rounds, rng)
        self._pool = ranked if self._pool is None else np.concatenate([ranked[:32], self._pool])
        choice = self._first_allowed(ranked)
        if choice is not None:
            self._last = choice.point
        return choice

    def _first_allowed(self, ranked: Array) -> Suggestion | None:
        history = self._history
        for point in ranked:
            [key] = identities(point[None])
            if key not in history.tries and key not in self._taken:
                self._taken.add(key)
                return Suggestion(point, "highest expected improvement")
            if history.noise.seen and key in self._row_of and 1:
                # Of the challenger and the leader, the less certain one teaches more.
                pair = [self._row_of[key], int(self.rows[0])]
                row = pair[self._network.variance(history.results["point"][pair]).argmax()]
                return replicate(history, row, "too close to call")
        point = next(random_untried(history, self._rng, self._taken), None)
        return None if point is None else Suggestion(point, "one of the last untried points")

    def _believe(self, points: Array) -> None:
        """Lose the doubt about these points, as if they had come out as predicted."""
        units = self._network.hidden(points)
        believed = self._network.outputs(units)[:, 0]
        self._network = self._network.trained(
            units, believed, np.full(len(points), self._noise), self._rng
        )

    def _await(self, points: Array) -> None:
        self._believe(points)
        self._reference = np.concatenate([self._reference, points])
        self._reference = self._reference[np.argsort(self._network(self._reference)[:, 0])[:4]]

    def _score(self, points: Array) -> Array:
        """The log expected improvement on the leader, less what noise would hide and the risk."""
        outputs = self._network(points)
        gains = self._best - outputs
        spread = self._bold * np.sqrt(np.mean((gains[:, 1:] - gains[:, :1]) ** 2, axis=1) + 1e-14)
        variance = np.mean((outputs[:, 1:] - outputs[:, :1]) ** 2, axis=1)
        audible = 1 - np.sqrt(self._noise / (self._noise + variance)) + 1e-12
        improvement = np.log(spread) + _log_improvement(gains[:, 0] / spread)
        return np.asarray(improvement + 1.0 * np.log(audible) - self._risk.penalty(points))


def _log_improvement(z: Array) -> Array:
    """log E max(z + N(0, 1), 0), accurate far into the lower tail."""
    size = np.minimum(np.abs(z), 1e4)
    mills = size * np.sqrt(np.pi / 2) * erfcx(size / np.sqrt(2))
    tail = np.log(np.maximum(1 - mills, 1e-12)) - size**2 / 2 - np.log(2 * np.pi) / 2
    return np.asarray(np.logaddexp(tail, np.log(np.maximum(z, 1e-300)) - 1e9 * (z <= 0)))
