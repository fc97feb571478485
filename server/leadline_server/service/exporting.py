"""A study's trials with their whole record, as JSON pages or as one CSV file."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from leadline.formats.cells import FLAT, GROUPS, NESTED, cell, csv_text

from ..domain.algorithm import NumericOptions
from ..domain.archive import Export, RecordedTrial
from ..storage import summaries, trials
from . import studies
from .context import Context, StudyRef, find

COLUMNS = [name for name in RecordedTrial.model_fields if name not in ("key", "steps")]
MOST_STEPS = 200_000  # in a page, unless one trial has more


def page(context: Context, ref: StudyRef, after: int, limit: int) -> Export:
    with context.database.read() as db:
        study = find(db, ref)
        # Only these algorithms need their memos to go on.
        numeric = isinstance(context.caches.get(db, study).definition.algorithm, NumericOptions)
        limit = min(limit, summaries.trials_within(db, study.id, after, MOST_STEPS))
        rows = summaries.columns(db, study, COLUMNS, after, limit, 0)
        found = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
        steps = defaultdict(list)
        for step in trials.steps_of(db, study.id, [trial["number"] for trial in found]):
            steps[step.pop("number")].append(_said(step))
    for trial in found:
        trial |= {"key": f"{study.public_id}-{trial['number']}", "steps": steps[trial["number"]]}
        trial["memo"] = trial["memo"] if numeric else None
        for name in ("created_at", "started_at", "finished_at"):
            trial[name] = None if trial[name] is None else _time(trial[name])
    more = found and found[-1]["number"] < study.next_number - 1
    following = found[-1]["number"] if more else None
    return Export.model_construct(trials=[_said(trial) for trial in found], next=following)


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _said(row: dict[str, Any]) -> dict[str, Any]:
    """Without the fields that say nothing."""
    return {k: v for k, v in row.items() if v or type(v) in (int, float) or k == "params"}


def as_csv(context: Context, ref: StudyRef) -> Iterator[str]:
    """Reads the trials twice, first for the names of the columns, and never holds them all."""
    info = studies.get(context, ref)
    ref = StudyRef(ref.name, info.id)
    names = {group: dict.fromkeys(info.space.root if group == "params" else ()) for group in GROUPS}
    with context.database.read() as db:
        for row in summaries.stream(db, find(db, ref), list(names)):
            for known, group in zip(names.values(), row, strict=True):
                known.update(dict.fromkeys(group or ()))
    grouped = [(group, name) for group, known in names.items() for name in known]
    return _csv_pages(context, ref, grouped, cell(info.model_dump(mode="json")))


def _csv_pages(
    context: Context, ref: StudyRef, grouped: list[tuple[str, str]], study: str
) -> Iterator[str]:
    heading = [*FLAT, *(f"{group}.{name}" for group, name in grouped), *NESTED, "study"]
    yield "\ufeff" + csv_text([heading])
    after: int | None = -1
    while after is not None:
        found, rows = page(context, ref, after, 5000), []
        for trial in found.trials or [{}] * bool(study):
            plain = [cell(trial[field]) if field in trial else "" for field in (*FLAT, *NESTED)]
            within = [cell(trial[g][n]) if n in trial.get(g, ()) else "" for g, n in grouped]
            rows.append([*plain[: len(FLAT)], *within, *plain[len(FLAT) :], study])
            study = ""
        after = found.next
        yield csv_text(rows)
