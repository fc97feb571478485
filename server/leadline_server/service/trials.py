"""Add and list trials."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection

from ..domain.errors import Conflict, NotFound
from ..domain.fields import Params, brief, spelling
from ..domain.study import Progress
from ..domain.trial import AddedTrial, Trial, TrialPage, Trials
from ..storage import trials
from ..storage.trials import TrialRow
from .context import Context, StudyRef, find


def add(context: Context, ref: StudyRef, added: list[AddedTrial]) -> Trials:
    """All or nothing. A trial with no result is queued."""
    with context.database.read() as db:
        study = find(db, ref)
        cache = context.caches.get(db, study)
    if cache.definition.paired:
        raise Conflict("trials: a paired study learns only from the pairs it hands out; add none")
    space = cache.definition.space
    rows = [
        _row(trial, space.checked(trial.params, f"trials.{index}.params"))
        for index, trial in enumerate(added)
    ]
    with context.changing(StudyRef(ref.name, study.public_id)) as change:
        used = trials.keyed(change.db, study.id, "add", [t.key for t in added if t.key])
        new_keys: dict[str, trials.Keyed] = {}
        new_rows: list[TrialRow] = []
        numbers = []
        for trial, row in zip(added, rows, strict=True):
            known = trial.key and (used.get(trial.key) or new_keys.get(trial.key))
            numbers.append(min(known) if known else change.study.next_number + len(new_rows))
            if not known:
                new_rows.append(
                    row | {"finished_at": None if trial.state == "queued" else change.now}
                )
                new_keys |= {trial.key: {numbers[-1]: 0}} if trial.key else {}
        stored = trials.some(change.db, study.id, [n for [n] in used.values()]) if used else []
        by_number = {row["number"]: row for row in stored + change.add(cache.seed, new_rows)}
        trials.use_keys(change.db, study.id, "add", new_keys)
        for index, (row, number) in enumerate(zip(rows, numbers, strict=True)):
            _check_repeat(index, added[index], row, by_number[number])
        change.study.exhausted = False
    return Trials(trials=[view(by_number[number]) for number in numbers])


def _row(trial: AddedTrial, params: Params) -> TrialRow:
    reason = "queued by the user" if trial.state == "queued" else "added by the user"
    row = {"state": trial.state, "params": params, "reason": reason, "failure": trial.failure}
    return row | trial.measurement() | {"reported": {"0": trial.fingerprint()}}


def _check_repeat(index: int, trial: AddedTrial, asked: TrialRow, stored: TrialRow) -> None:
    if asked["params"] is stored["params"]:
        return
    same_params = spelling(asked["params"]) == spelling(stored["params"])
    if not same_params or asked["reported"]["0"] != stored["reported"]["0"]:
        raise Conflict(
            f"trials.{index}.key: {brief(trial.key)} was used for a different trial"
            f" ({stored['number']}); give this one its own key"
        )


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
