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


def find_floors(names: list[str]) -> None:
    floors = json.loads(FLOORS.read_text())
    for name in [name for name in names if name not in floors]:
        problem = problems.load(name)
        floors[name] = long_search(problem) if problem.optimum is None else problem.optimum
        FLOORS.write_text(json.dumps(floors, indent=1))
