"""SPSA, CMA-ES and TBPSA. Each starts at the centre, and gets one result at a time."""

import warnings
from itertools import product

import numpy as np

from .driver import Outcome, Task

GAINS, RADII = np.geomspace(0.003, 10, 12), (0.1, 0.25, 0.6)


def spsa(task: Task, trials: int, seed: int) -> list[Outcome]:
    """Spall's exponents, for each radius and gain. By his rule, the first is the noise's size."""
    rng, steps = np.random.default_rng([seed, 8]), trials // 2
    noise = task.observe(np.tile(task.optimum, (200, 1)), rng).std()
    radius, gain = np.array(list(product([noise, *RADII], GAINS))).T[:, :, None]
    x, regret = np.zeros((len(gain), task.d)), np.zeros(len(gain))
    for k in range(1, steps + 1):
        probe = radius / k**0.101 * rng.choice([-1, 1], x.shape)
        points = np.clip(np.concatenate([x + probe, x - probe]), -1, 1)
        plus, minus = task.measure(points, k / steps, rng).reshape(2, -1, 1)
        x = np.clip(x - gain / (k + 0.1 * steps) ** 0.602 * (plus - minus) / (2 * probe), -1, 1)
        regret += task.excess(points).reshape(2, -1).sum(axis=0) / trials
    return list(map(Outcome, task.excess(x), regret))


def cma(task: Task, trials: int, seed: int) -> list[Outcome]:
    """With learning-rate adaptation, which is its setting for noise."""
    from cmaes import CMA

    bounds, rng = np.tile([-1.0, 1.0], (task.d, 1)), np.random.default_rng([seed, 9])
    search, excesses = CMA(np.zeros(task.d), 0.4, bounds, seed=seed, lr_adapt=True), []
    while len(excesses) < trials:
        points = np.array([search.ask() for _ in range(search.population_size)])
        search.tell(
            list(zip(points, task.measure(points, len(excesses) / trials, rng), strict=True))
        )
        excesses.extend(task.excess(points))
    return [Outcome(task.excess(search.mean[None])[0], np.mean(excesses))]


def tbpsa(task: Task, trials: int, seed: int) -> list[Outcome]:
    warnings.simplefilter("ignore")
    import nevergrad

    # Bounds are applied here, because Nevergrad's own take most of its running time.
    space, rng = nevergrad.p.Array(shape=(task.d,)), np.random.default_rng([seed, 10])
    space.random_state.seed(seed)
    search, points = nevergrad.optimizers.TBPSA(space, budget=trials), []

    def inside(candidate: nevergrad.p.Array) -> np.ndarray:
        return np.clip(0.4 * candidate.value, -1, 1)

    for trial in range(trials):
        candidate = search.ask()
        points.append(inside(candidate))
        search.tell(candidate, float(task.measure(points[-1][None], trial / trials, rng)[0]))
    error = task.excess(inside(search.recommend())[None])[0]
    return [Outcome(error, task.excess(np.array(points)).mean())]
