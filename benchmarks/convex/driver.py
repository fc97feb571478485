"""Runs an algorithm through the interface that the service uses, without HTTP or a database."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leadline_server.algorithms.catalog import build
from leadline_server.algorithms.encoding import Encoding
from leadline_server.algorithms.history import History, Record
from leadline_server.algorithms.interface import Recommendation, Setting
from leadline_server.domain.definition import Definition

Function = Callable[[np.ndarray], np.ndarray]  # one value for each row


@dataclass
class Task:
    """A function on [-bound, bound]ᵈ. `excess` is its noise-free height above the optimum."""

    optimum: np.ndarray
    excess: Function
    observe: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    bound: float = 1.0
    drift: float = 0.0  # of the level, over a whole run
    expected: Function | None = None  # the mean of a measurement
    limit: float = np.nan  # T times the error of least squares with the curvature known

    @property
    def d(self) -> int:
        return len(self.optimum)

    def measure(self, points: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        return self.observe(points, rng) + self.drift * (progress + np.sin(14 * progress) / 4)


@dataclass
class Outcome:
    error: float
    regret: float  # the mean excess of all trials
    advice: Recommendation | None = None


def covered(task: Task, advice: Recommendation) -> tuple[bool, float]:
    """Whether the value's interval holds the truth, and the share of the parameters' that do."""
    (least, most), (low, high) = advice.estimate.interval, 2 * advice.bounds - 1
    inside = (low <= task.optimum) & (task.optimum <= high)
    return least <= task.expected(2 * advice.point[None] - 1)[0] <= most, inside.mean()


def run(algorithm: dict, task: Task, trials: int, seed: int, in_flight: int = 10) -> Outcome:
    """`in_flight` trials are asked for at once, and none of their results is known to the rest."""
    names = [f"x{i}" for i in range(task.d)]
    space = {name: {"type": "float", "low": -task.bound, "high": task.bound} for name in names}
    definition = Definition(space=space, algorithm=algorithm)
    encoding = Encoding(definition.space)
    tuner, history = build(definition.algorithm, encoding, Setting(seed, trials)), History(encoding)
    rng, regret = np.random.default_rng([seed, 7]), 0.0

    def params(point: np.ndarray) -> dict:
        return dict(zip(names, point.tolist(), strict=True))

    for first in range(0, trials, in_flight):
        batch = tuner.suggest(history, in_flight)
        assert "failed" not in batch[0].reason
        points = encoding.numbers(np.array([suggestion.point for suggestion in batch]))
        values, rivals = task.measure(points, first / trials, rng), [None] * in_flight
        if definition.paired:
            others = encoding.numbers(np.array([suggestion.versus for suggestion in batch]))
            values, rivals = values - task.measure(others, first / trials, rng), map(params, others)
        regret += task.excess(points).sum() / trials
        rows = enumerate(zip(batch, points, values.tolist(), rivals, strict=True), first)
        history.update(
            [Record(n, "complete", params(x), v, None, s.memo, r) for n, (s, x, v, r) in rows]
        )
    advice = tuner.recommend(history)
    return Outcome(float(task.excess(encoding.numbers(advice.point[None]))[0]), regret, advice)
