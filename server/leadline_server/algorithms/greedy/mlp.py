"""`greedy-mlp`, the published loop: explore, then train a network and try its minimiser."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from ...domain.algorithm import MlpOptions
from ..encoding import Array, Encoding
from ..history import History
from ..interface import Setting, Suggestion
from ..uninformed import RecommendsTried
from ..untried import even_replicates, random_untried, untried
from .inputs import Inputs
from .search import evolve
from .warp import Gaps, Warp

VARIANCES = (1.0, 4.0, 16.0, 64.0)  # the arms of Exp3
ASSUMED_BUDGET = 100
WIDTH = 128
STEPS = 200
WARM_STEPS = 20
RATE = 0.02
RIDGE = 1e-3  # weak enough to leave the squared loss near zero, as the method asks
MINIBATCH = 256


@dataclass
class Perceptron:
    weights: list[Tensor]
    lineage: tuple[int, int]  # the rows at its last full training, and its place in a batch
    rows: int
    arm: dict[str, float]

    def __call__(self, inputs: Tensor) -> Tensor:
        first, bias, second, offset = self.weights
        return torch.tanh(torch.addmm(bias, inputs, first)) @ second + offset


class GreedyMlp(RecommendsTried):
    def __init__(self, encoding: Encoding, setting: Setting, options: MlpOptions) -> None:
        super().__init__(encoding, setting)
        self._options, self._inputs = options, Inputs(encoding)
        self._horizon = setting.budget or ASSUMED_BUDGET
        self._latest: Perceptron | None = None

    def suggest(self, history: History, count: int) -> list[Suggestion]:
        rng, taken = self._setting.rng(history.next_number), set[int]()
        exploring = math.ceil(self._horizon ** (2 / 3)) - history.next_number
        at_random = random_untried(history, rng, taken)
        wanted = count if len(history.results) < 2 else min(count, max(0, exploring))
        chosen = [Suggestion(point, "exploring at random") for point in islice(at_random, wanted)]
        while wanted <= len(chosen) < count:
            network = self._network(history, len(history.pending) + len(chosen))
            ranked = self._ranked(network, history, rng)
            point = next(untried(history, ranked, taken), None)
            if point is None and (point := next(at_random, None)) is None:
                break
            reason = f"the minimiser of a network with σ² = {network.arm['variance']:g}"
            chosen.append(Suggestion(point, reason, memo=network.arm))
        return chosen or even_replicates(history, count)

    def _network(self, history: History, place: int) -> Perceptron:
        """Fully trained at every so many rows, then warmed row by row, so any process agrees."""
        rows = len(history.ended)
        fresh_at = max(2, rows - rows % self._options.retrain_every)
        network = self._latest
        if network is None or network.lineage != (fresh_at, place):
            network = self._untrained(history, fresh_at, place)
            self._train(network, history, STEPS)
        while network.rows < rows:
            network.rows += 1
            self._train(network, history, WARM_STEPS)
        self._latest = network
        return network

    def _untrained(self, history: History, rows: int, place: int) -> Perceptron:
        rng = self._setting.rng(rows, place, 1)
        arm = {"variance": self._options.variance}
        if isinstance(arm["variance"], str):
            chances = _exp3_chances(history, rows, self._horizon)
            pick = rng.choice(len(VARIANCES), p=chances)
            arm = {"variance": VARIANCES[pick], "chance": float(chances[pick])}
        columns, sigma = len(self._inputs.dense_owner), math.sqrt(float(arm["variance"]))
        spreads = [sigma / math.sqrt(self._inputs.active_count), sigma / 2, WIDTH**-0.5, 0]
        shapes = [(columns, WIDTH), (WIDTH,), (WIDTH,), ()]
        weights = [
            torch.tensor(rng.normal(0, spread, shape), dtype=torch.float32, requires_grad=True)
            for spread, shape in zip(spreads, shapes, strict=True)
        ]
        return Perceptron(weights, (rows, place), rows, {k: float(v) for k, v in arm.items()})

    def _train(self, network: Perceptron, history: History, steps: int) -> None:
        rows, rng = network.rows, self._setting.rng(network.rows, *network.lineage, 2)
        values = _failures_as_worst(history.ended["value"][:rows])
        targets = torch.tensor(Warp(Gaps(values).of(values)).targets, dtype=torch.float32)
        inputs = self._seen(history.ended["point"][:rows])
        noise = torch.Generator().manual_seed(int(rng.integers(2**63)))
        descend = _adam(network.weights, 2 * RIDGE / rows)
        for step in range(steps):
            batch = rng.integers(rows, size=MINIBATCH) if rows > MINIBATCH else slice(None)
            descend(torch.nn.functional.mse_loss(network(inputs[batch]), targets[batch]))
            if shake := self._options.training_noise * (1 - step / steps):
                for weight in network.weights:
                    weight.data += shake * torch.empty_like(weight).normal_(generator=noise)

    def _ranked(self, network: Perceptron, history: History, rng: np.random.Generator) -> Array:
        @torch.no_grad()
        def score(points: Array) -> Array:
            return -network(self._seen(points)).numpy()

        return evolve(self._encoding, score, self._encoding.sample(rng, 256), 10, rng)

    def _seen(self, points: Array) -> Tensor:
        return torch.from_numpy(2 * self._inputs(points)[0])


def _adam(weights: list[Tensor], decay: float) -> Callable[[Tensor], None]:
    """Takes one step down a loss. The class `Adam` spends seconds loading torch's compiler."""
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    counts = [weight.new_zeros(()) for weight in weights]
    step = partial(adam, lr=RATE, weight_decay=decay, beta1=0.9, beta2=0.999, eps=1e-8, fused=True)

    def descend(loss: Tensor) -> None:
        slopes = list(torch.autograd.grad(loss, weights))
        with torch.no_grad():
            step(weights, slopes, means, squares, [], counts, amsgrad=False, maximize=False)

    return descend


def _failures_as_worst(values: Array) -> Array:
    return np.where(np.isnan(values), np.nan_to_num(np.fmax.reduce(values)), values)


def _exp3_chances(history: History, rows: int, horizon: int) -> Array:
    """Each arm's chance. A trial's loss is the share of all results that beat it."""
    values = _failures_as_worst(history.ended["value"][:rows])
    losses = np.searchsorted(np.sort(values), values) / rows
    totals = np.zeros(len(VARIANCES))
    for number, loss in zip(history.ended["number"][:rows].tolist(), losses, strict=True):
        if memo := history.memos.get(number):
            totals[VARIANCES.index(memo["variance"])] += loss / memo["chance"]
    rate = math.sqrt(2 * math.log(len(VARIANCES)) / (len(VARIANCES) * horizon))
    weights = np.exp(-rate * (totals - totals.min()))
    return (1 - rate / 2) * weights / weights.sum() + rate / 2 / len(VARIANCES)
