"""A study's trials in the shapes that plots and spreadsheets want."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import Any

from ..domain.analysis import Curve, Curves, Table, Trend
from ..storage import summaries
from . import trials
from .context import Context, StudyRef, find

COLUMNS = ["number", "state", "value", "sem", "params", "metrics", "reason", "failure", "worker"]
COLUMNS += ["attempt", "started_at", "finished_at"]
CSV_FIELDS = [name for name in COLUMNS if name not in ("params", "metrics")] + ["seed"]
POINTS_A_CURVE = 200


def table(context: Context, ref: StudyRef, after: int, limit: int, since: int) -> Table:
    with context.database.read() as db:
        study = find(db, ref)
        rows = summaries.columns(db, study, COLUMNS, after, limit + 1, since)
    columns = {name: [row[i] for row in rows[:limit]] for i, name in enumerate(COLUMNS)}
    following = columns["number"][-1] if len(rows) > limit else None
    return Table.model_construct(columns=columns, next=following, revision=study.revision)


def trend(context: Context, ref: StudyRef, points: int) -> Trend:
    with context.database.read() as db:
        study = find(db, ref)
        definition = context.caches.get(db, study).definition
        width = max(1, -(-study.next_number // points))
        rows = [] if definition.paired else summaries.lowest(db, study.id, definition.sign, width)
    records = list(zip(rows, accumulate((low for _, low in rows), min), strict=True))
    kept = [next(run) for _, run in groupby(records, key=lambda record: record[1])]
    kept += records[-1:] if kept[-1:] != records[-1:] else []
    return Trend(
        trials=[row[0] for row, _ in kept], values=[definition.sign * low + 0.0 for _, low in kept]
    )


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


def as_csv(context: Context, ref: StudyRef) -> Iterator[str]:
    """Reads the trials twice, first for the names of the columns, and never holds them all."""
    with context.database.read() as db:
        study = find(db, ref)
        space = context.caches.get(db, study).definition.space
        names = {"params": dict.fromkeys(space.root), "versus": {}, "metrics": {}}
        for row in summaries.stream(db, study, list(names)):
            for known, group in zip(names.values(), row, strict=True):
                known.update(dict.fromkeys(group or ()))
    return _csv_pages(context, StudyRef(ref.name, study.public_id), names)


def _csv_pages(context: Context, ref: StudyRef, names: dict[str, dict[str, None]]) -> Iterator[str]:
    nested = [(group, name) for group, known in names.items() for name in known]
    yield "\ufeff" + _csv([[*CSV_FIELDS, *(f"{group}.{name}" for group, name in nested)]])
    after: int | None = -1
    while after is not None:
        page = trials.page(context, ref, after, 5000, 0, with_steps=False)
        after, rows = page.next, []
        for trial in page.model_dump(mode="json")["trials"]:
            plain = ["" if trial[field] is None else _cell(trial[field]) for field in CSV_FIELDS]
            rows.append(
                plain + [_cell(trial[g][n]) if n in (trial[g] or ()) else "" for g, n in nested]
            )
        yield _csv(rows)


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return repr(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run these as formulas.
    return f"'{value}" if value.lstrip()[:1] in ("=", "+", "-", "@", "'") else value


def _csv(rows: list[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
