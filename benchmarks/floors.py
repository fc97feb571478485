"""Each problem's optimum or, for a surrogate, the best value that a long search finds."""

import json

import numpy as np

from leadline_server.algorithms.encoding import Encoding
from leadline_server.algorithms.greedy.search import evolve
from leadline_server.domain.space import Space

from . import problems
from .runs import RECORDED

FLOORS = RECORDED / "floors.json"
RESTARTS = 8


def long_search(problem: problems.Problem) -> float:
    encoding, rng = Encoding(Space(problem.space)), np.random.default_rng(0)

    def score(points: np.ndarray) -> np.ndarray:
        return -np.array([problem.truth(encoding.decode(point)) for point in points])

    ends = [
        evolve(encoding, score, encoding.sample(rng, 1000), 40, rng)[0] for _ in range(RESTARTS)
    ]
    return float(-score(ends).max())


def regrets(names: list[str], runs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """From each tuner's values by problem, seed and moment. A run may have beaten the search."""
    find_floors(names)
    recorded = json.loads(FLOORS.read_text())
    searched = [recorded[name] for name in names]
    floors = np.min([searched, *(values.min(axis=(1, 2)) for values in runs.values())], axis=0)
    return {tuner: values - floors[:, None, None] for tuner, values in runs.items()}


def find_floors(names: list[str]) -> None:
    floors = json.loads(FLOORS.read_text())
    for name in [name for name in names if name not in floors]:
        problem = problems.load(name)
        floors[name] = long_search(problem) if problem.optimum is None else problem.optimum
        FLOORS.write_text(json.dumps(floors, indent=1))
