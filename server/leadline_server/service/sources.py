"""Copies what a warm start needs from an earlier study."""

from sqlalchemy import Connection

from ..domain.constraints import meets
from ..domain.definition import SIGNS, Definition
from ..domain.errors import Conflict, Invalid, NotFound
from ..domain.fields import brief
from ..domain.warm import MOST_RESULTS, Source
from ..storage import studies, summaries
from .cache import definition_of


def source_for(db: Connection, name: str, asked: Definition) -> Source:
    if (found := studies.find(db, name)) is None:
        raise NotFound(f"warm_start: there is no study {name}; list the studies")
    earlier = definition_of(db, found[0])
    rows = summaries.results(db, found[0].id, earlier.sign, MOST_RESULTS)
    results = [(params, value, metrics or {}) for _, params, value, metrics in rows]
    if (wanted := next(iter(asked.objectives or {}), "")) in earlier.other_objectives:
        sign = SIGNS[(earlier.objectives or {})[wanted]]
        results = [(p, sign * m[wanted], m) for p, _, m in results if m.get(wanted) is not None]
    if len(results) < 2 or earlier.paired:
        raise Conflict(f"warm_start: {name} has too few results of its own; it needs two")
    if earlier.space.root.keys().isdisjoint(asked.space.root):
        names = brief(list(earlier.space.root))
        raise Invalid(
            f"warm_start: {name} shares no parameter's name with this study; it has {names}"
        )
    limits = [constraint.as_limit() for constraint in asked.on_metrics]
    return Source(
        name=name,
        space=earlier.space,
        params=[earlier.assumed | params for params, _, _ in results],
        values=[value for _, value, _ in results],
        ruled_out=[
            row
            for row, (_, _, metrics) in enumerate(results)
            if not meets([limit for limit in limits if limit[0] in metrics], metrics)
        ],
    )
