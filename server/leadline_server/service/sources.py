"""Copies what a warm start needs from an earlier study."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from sqlalchemy import Connection

from ..domain.constraints import meets
from ..domain.definition import SIGNS, Definition
from ..domain.errors import Conflict, Invalid, NotFound
from ..domain.fields import brief
from ..domain.warm import MOST_RESULTS, Source
from ..storage import studies, summaries, trials
from .cache import definition_of


class Result(NamedTuple):
    """As the new study would judge it. The best sorts first."""

    ruled_out: bool
    value: float
    number: int


def source_for(db: Connection, name: str, asked: Definition) -> Source:
    if (found := studies.find(db, name)) is None:
        raise NotFound(f"warm_start: there is no study {name}; list the studies")
    earlier = definition_of(db, found[0])
    if earlier.paired:
        raise Conflict(f"warm_start: {name} is paired, and differences cannot start a study")
    results = _sample(sorted(_judged(summaries.results(db, found[0].id), earlier, asked)))
    chosen = trials.some(db, found[0].id, [result.number for result in results])
    params = {trial["number"]: trial["params"] for trial in chosen}
    if len(params) < 2:  # it has none if it has just been deleted
        raise Conflict(f"warm_start: {name} has too few results of its own; it needs two")
    if earlier.space.root.keys().isdisjoint(asked.space.root):
        names = brief(list(earlier.space.root))
        raise Invalid(
            f"warm_start: {name} shares no parameter's name with this study; it has {names}"
        )
    return Source(
        name=name,
        space=earlier.space,
        params=[earlier.assumed | params[result.number] for result in results],
        values=[result.value for result in results],
        ruled_out=[row for row, result in enumerate(results) if result.ruled_out],
    )


def _judged(rows: summaries.Rows, earlier: Definition, asked: Definition) -> Iterator[Result]:
    wanted = next(iter(asked.objectives or {}), "")
    by_name = wanted in earlier.other_objectives
    sign = SIGNS[(earlier.objectives or {})[wanted]] if by_name else earlier.sign
    limits = [constraint.as_limit() for constraint in asked.on_metrics]
    for number, first, reported in rows:
        metrics = reported or {}
        if (value := metrics.get(wanted) if by_name else first) is not None:
            met = meets([limit for limit in limits if limit[0] in metrics], metrics)
            yield Result(not met, sign * value, number)


def _sample(ranked: list[Result]) -> list[Result]:
    """All, or else the best and a random few of the rest."""
    if len(ranked) <= MOST_RESULTS:
        return ranked
    best = MOST_RESULTS // 4
    return ranked[:best] + Random(0).sample(ranked[best:], MOST_RESULTS - best)
