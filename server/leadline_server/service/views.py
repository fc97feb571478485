"""A study's trials in the shapes that plots want."""

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

from sqlalchemy import Connection

from ..domain.analysis import Curve, Curves, Table, Trend
from ..domain.constraints import meets
from ..domain.definition import Definition
from ..domain.study import Progress
from ..storage import summaries
from .context import Context, StudyRef, find

COLUMNS = ["number", "state", "value", "sem", "params", "metrics", "reason", "failure", "worker"]
COLUMNS += ["attempt", "started_at", "finished_at", "stop_reason", "voided_from", "versus"]
POINTS_A_CURVE = 200


def table(context: Context, ref: StudyRef, after: int, limit: int, since: int) -> Table:
    with context.database.read() as db:
        study = find(db, ref)
        rows = summaries.columns(db, study, COLUMNS, after, limit + 1, since)
        limits = [c.as_limit() for c in context.caches.get(db, study).definition.on_metrics]
    columns = {name: [row[i] for row in rows[:limit]] for i, name in enumerate(COLUMNS)}
    columns["feasible"] = [meets(limits, metrics) for metrics in columns["metrics"]]
    following = columns["number"][-1] if len(rows) > limit else None
    return Table.model_construct(columns=columns, next=following, revision=study.revision)


def trend(context: Context, ref: StudyRef, points: int) -> Trend:
    with context.database.read() as db:
        study = find(db, ref)
        definition = context.caches.get(db, study).definition
        width = max(1, -(-study.next_number // points))
        rows: Sequence[Any] = []
        if definition.on_metrics:
            rows = _lowest_feasible(db, study, definition, width)
        elif not definition.paired:
            rows = summaries.lowest(db, study.id, definition.sign, width)
    records = list(zip(rows, accumulate((low for _, low in rows), min), strict=True))
    kept = [next(run) for _, run in groupby(records, key=lambda record: record[1])]
    kept += records[-1:] if kept[-1:] != records[-1:] else []
    return Trend(
        trials=[row[0] for row, _ in kept], values=[definition.sign * low + 0.0 for _, low in kept]
    )


def _lowest_feasible(
    db: Connection, study: Progress, definition: Definition, width: int
) -> list[Any]:
    limits = [constraint.as_limit() for constraint in definition.on_metrics]
    rows = summaries.stream(db, study, ["number", "state", "value", "metrics"])
    met = (row for row in rows if row.state == "complete" and meets(limits, row.metrics))
    runs = (list(run) for _, run in groupby(met, key=lambda row: row.number // width))
    return [(run[-1].number, min(definition.sign * row.value for row in run)) for run in runs]


def curves(context: Context, ref: StudyRef, limit: int) -> Curves:
    """Those of the best trials and of the latest."""
    with context.database.read() as db:
        study = find(db, ref)
        sign = context.caches.get(db, study).definition.sign
        rows = summaries.curves(db, study.id, sign, limit)
    found = []
    for (number, state), steps in groupby(rows, key=lambda row: (row.number, row.state)):
        by_step = sorted({row.step: row.value for row in steps}.items())  # a later attempt wins
        shown = by_step[:: -max(1, len(by_step) // POINTS_A_CURVE)][::-1]
        found.append(
            Curve(
                trial=number, state=state, steps=[s for s, _ in shown], values=[v for _, v in shown]
            )
        )
    return Curves(curves=found)
