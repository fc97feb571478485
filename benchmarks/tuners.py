"""Leadline behind the benchmarks' tuner interface, through its real HTTP API.

A tuner is built as `Tuner(space, seed, budget)`, and has `ask() -> params`,
`tell(params, value)` and `recommend() -> params`.
"""

import tempfile
import uuid
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import leadline

from .peers import PEERS
from .problems import Params, Space


@cache
def client() -> leadline.Client:
    """One server for each process."""
    folder = tempfile.TemporaryDirectory()
    local = leadline.local(f"{folder.name}/benchmark.db")
    local.folder = folder  # removed along with the client
    return local


class Leadline:
    def __init__(self, algorithm: Any, space: Space, seed: int, budget: int) -> None:
        name = uuid.uuid4().hex
        self.study = client().study(name, space, algorithm=algorithm, seed=seed, budget=budget)
        self.running: list[leadline.Trial] = []

    def ask(self) -> Params:
        self.running.append(self.study.ask())
        return self.running[-1].params

    def tell(self, params: Params, value: float) -> None:
        """Results come back in the order they were asked for."""
        self.running.pop(0).tell(value)

    def recommend(self) -> Params:
        return self.study.best().params


MLP = {"name": "greedy-mlp"}
ALGORITHMS = {
    "greedy": "greedy",
    "greedy-mlp": MLP,
    "greedy-mlp-fixed": MLP | {"variance": 4},
    "greedy-mlp-noise": MLP | {"training_noise": 0.01},
    "greedy-mlp-warm": MLP | {"retrain_every": 10},
}
TUNERS: dict[str, Callable[..., Any]] = PEERS | {
    label: partial(Leadline, algorithm) for label, algorithm in ALGORITHMS.items()
}
