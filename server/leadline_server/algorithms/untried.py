"""Points that no trial has had yet, and repeats for when none is left."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, cycle, islice

import numpy as np

from .encoding import Array, identities
from .history import History
from .interface import Suggestion

DRAWS_BEFORE_WALKING = 256
CHANCES = 3
FEWEST_TIED_GAMES = 20


def untried(history: History, points: Iterable[Array], taken: set[int]) -> Iterator[Array]:
    """Those of the points that are in neither the history nor `taken`, to which they are added."""
    for point in points:
        [key] = identities(point[None])
        if key not in history.tries and key not in taken:
            taken.add(key)
            yield point


def random_untried(history: History, rng: np.random.Generator, taken: set[int]) -> Iterator[Array]:
    """Uniform draws. When they keep hitting tried points, a walk finds whatever is left."""
    encoding = history.encoding

    def axis(column: int) -> Iterable[float]:
        return encoding.coordinates(column) if encoding.discrete[column] else [rng.random()]

    while True:
        batches = (encoding.sample(rng, size) for size in (1, 8, DRAWS_BEFORE_WALKING))
        candidates = chain(chain.from_iterable(batches), encoding.walk(axis))
        point = next(untried(history, candidates, taken), None)
        if point is None:
            return
        yield point


def replicate(history: History, row: int, why: str) -> Suggestion:
    number = int(history.results["number"][row])
    return Suggestion(history.results["point"][row], f"replicate of trial {number}: {why}", number)


def _second_chances(history: History) -> Iterator[Suggestion]:
    """Points that have only failed. The script may have been at fault, and mended since."""
    failed = history.ended["failed"] & history.encoding.contains(history.ended["point"])
    points = history.ended["point"][failed]
    keys = identities(points)
    failures = Counter(keys)
    for key, point in sorted(
        dict(zip(keys, points, strict=True)).items(), key=lambda item: failures[item[0]]
    ):
        if history.tries[key] == failures[key] < CHANCES:
            number = history.first_trial[key]
            yield Suggestion(
                point, f"replicate of trial {number}: it failed, perhaps by chance", number
            )


def even_replicates(history: History, count: int) -> list[Suggestion]:
    """Repeats of the least measured points, for a space that has nothing new."""
    if retries := list(islice(_second_chances(history), count)):
        return retries
    results, noise = history.results, history.noise
    keys, rows, counts = np.unique(results["identity"], return_index=True, return_counts=True)
    maybe_luck = noise.games and len(results) - len(keys) < FEWEST_TIED_GAMES
    if (noise.absent and not maybe_luck) or (history.pending and not noise.seen):
        return []
    ranked = sorted(
        (history.tries[key], results["value"][row], row)
        for key, row, measured in zip(keys.tolist(), rows.tolist(), counts.tolist(), strict=True)
        if results["inside"][row] and (noise.seen or history.tries[key] - measured < CHANCES)
    )
    chosen = islice(cycle(ranked), count if noise.seen else min(count, 1))
    return [replicate(history, row, "every point has been tried") for *_, row in chosen]


def first_allowed(
    history: History,
    ranked: Array,
    reason: str,
    again: Callable[[int], Suggestion | None],
    taken: set[int],
    rng: np.random.Generator,
) -> Suggestion | None:
    """The first point that is untried, or whose identity `again` finds worth a repeat."""
    for point in ranked:
        if next(untried(history, [point], taken), None) is not None:
            return Suggestion(point, reason)
        if repeat := again(identities(point[None])[0]):
            return repeat
    point = next(random_untried(history, rng, taken), None)
    return None if point is None else Suggestion(point, "one of the last untried points")
