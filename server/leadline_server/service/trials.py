"""Reads trials."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection

from ..domain.errors import NotFound
from ..domain.study import Progress
from ..domain.trial import Trial, TrialPage
from ..storage import trials
from ..storage.trials import TrialRow
from .context import Context, StudyRef, find


def page(
    context: Context, ref: StudyRef, after: int, limit: int, since: int, with_steps: bool
) -> TrialPage:
    with context.database.read() as db:
        study = find(db, ref)
        rows = trials.page(db, study, after, limit + 1, since)
        shown = _with_steps(db, study, rows[:limit]) if with_steps else rows[:limit]
    following = shown[-1]["number"] if len(rows) > limit else None
    return TrialPage(trials=[view(row) for row in shown], next=following, revision=study.revision)


def get(context: Context, ref: StudyRef, number: int) -> Trial:
    with context.database.read() as db:
        study = find(db, ref)
        return view(*_with_steps(db, study, [find_trial(db, study, number)]))


def find_trial(db: Connection, study: Progress, number: int) -> TrialRow:
    trial = trials.one(db, study.id, number) if 0 <= number < study.next_number else None
    if trial is None:
        raise NotFound(f"number: {study.name} has no trial {number}; use one that suggest gave")
    return trial


def view(row: TrialRow) -> Trial:
    return Trial.model_validate(row, strict=False, extra="ignore")


def _with_steps(db: Connection, study: Progress, rows: list[TrialRow]) -> list[TrialRow]:
    steps: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for step in trials.steps_of(db, study.id, [row["number"] for row in rows]):
        steps[step["number"]].append(step)
    return [row | {"steps": steps[row["number"]]} for row in rows]
