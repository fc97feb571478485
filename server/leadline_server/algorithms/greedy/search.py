"""Finds a score's maximum in the space by evolution, which copes with every kind of parameter."""

from collections.abc import Callable

import numpy as np

from ..encoding import Array, Encoding

PARENTS = 8
Score = Callable[[Array], Array]


def mutants(encoding: Encoding, parents: Array, count: int, rng: np.random.Generator) -> Array:
    """Each child has its own mutation rate and step, since the right ones are not known."""
    shape = (count, encoding.size)
    children = parents[rng.integers(len(parents), size=count)]
    fresh, lottery = rng.random((2, *shape))
    rate = np.exp(rng.uniform(np.log(1 / encoding.size), 0, (count, 1)))
    step = np.exp(rng.uniform(np.log(0.005), np.log(0.4), (count, 1)))
    lottery[np.isnan(children)] = 1
    mutated = (lottery < rate) | (lottery == lottery.min(axis=1, keepdims=True))
    moves = np.maximum(step, 0.7 / encoding.levels) * rng.standard_normal(shape)
    moved = np.where(encoding.categorical, fresh, children + moves)
    return encoding.snap(np.where(np.isnan(children), fresh, np.where(mutated, moved, children)))


def blends(encoding: Encoding, parents: Array, count: int, rng: np.random.Generator) -> Array:
    """A parent plus part of the difference between two others."""
    a, b, c = parents[rng.integers(len(parents), size=(3, count))]
    moves = np.nan_to_num(b - c) * rng.uniform(0.3, 1.1, (count, 1)) * ~encoding.categorical
    return encoding.snap(np.where(np.isnan(a), rng.random(a.shape), a + moves))


def evolve(
    encoding: Encoding, score: Score, points: Array, rounds: int, rng: np.random.Generator
) -> Array:
    """Every point that was looked at, best first."""
    scores = score(points)
    for _ in range(rounds):
        order = np.argsort(-scores)[:200]
        distinct = order[np.diff(scores[order], prepend=np.inf) != 0]
        parents = points[distinct[:PARENTS]]
        children = np.concatenate(
            [mutants(encoding, parents, 64, rng), blends(encoding, parents, 32, rng)]
        )
        points, scores = np.concatenate([points, children]), np.append(scores, score(children))
    return points[np.argsort(-scores, kind="stable")]
