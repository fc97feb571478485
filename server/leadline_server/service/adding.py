"""Adds trials that the study did not suggest."""

from collections.abc import Sequence

from ..domain.definition import Definition
from ..domain.errors import Conflict
from ..domain.fields import brief, spelling
from ..domain.trial import AddedTrial, Trials
from ..storage import trials
from ..storage.trials import TrialRow
from .change import Change
from .context import Context, StudyRef, find
from .ending import review
from .trials import view


def add(context: Context, ref: StudyRef, added: list[AddedTrial]) -> Trials:
    """All or nothing. A trial with no result is queued."""
    while True:
        with context.database.read() as db:
            study = find(db, ref)
            cache = context.caches.get(db, study)
        if cache.definition.paired:
            raise Conflict(
                "trials: a paired study learns only from the pairs it hands out; add none"
            )
        rows = [_row(cache.definition, trial, f"trials.{i}.") for i, trial in enumerate(added)]
        with context.changing(StudyRef(ref.name, study.public_id)) as change:
            if change.study.edition != cache.edition:
                continue  # they were checked against another space
            stored = _store(change, cache.seed, added, rows)
        review(context, ref)
        return Trials(trials=[view(row) for row in stored])


def _row(definition: Definition, trial: AddedTrial, field: str) -> TrialRow:
    trial = trial.of_objectives(list(definition.objectives or ()), field)
    queued = trial.state == "queued"
    checked = definition.allowed if queued else definition.space.checked
    return trial.measurement() | {
        "state": trial.state,
        "params": checked(trial.params, f"{field}params"),
        "reason": "queued by the user" if queued else "added by the user",
        "failure": trial.failure,
        "attributes": trial.attributes,
        "reported": {"0": trial.fingerprint()},
    }


def _store(
    change: Change, seed: int, added: Sequence[AddedTrial], rows: list[TrialRow]
) -> list[TrialRow]:
    db, study = change.db, change.study
    used = trials.keyed(db, study.id, "add", [trial.key for trial in added if trial.key])
    new_keys: dict[str, trials.Keyed] = {}
    new_rows: list[TrialRow] = []
    numbers = []
    for trial, row in zip(added, rows, strict=True):
        known = trial.key and (used.get(trial.key) or new_keys.get(trial.key))
        numbers.append(min(known) if known else study.next_number + len(new_rows))
        if not known:
            new_rows.append(row | {"finished_at": None if row["state"] == "queued" else change.now})
            new_keys |= {trial.key: {numbers[-1]: 0}} if trial.key else {}
    stored = trials.some(db, study.id, [n for [n] in used.values()]) if used else []
    by_number = {row["number"]: row for row in stored + change.add(seed, new_rows)}
    trials.use_keys(db, study.id, "add", new_keys)
    for index, (row, number) in enumerate(zip(rows, numbers, strict=True)):
        _check_repeat(index, added[index], row, by_number[number])
    study.exhausted = False
    return [by_number[number] for number in numbers]


def _check_repeat(index: int, trial: AddedTrial, asked: TrialRow, stored: TrialRow) -> None:
    if asked["params"] is stored["params"]:
        return
    same_params = spelling(asked["params"]) == spelling(stored["params"])
    if not same_params or asked["reported"]["0"] != stored["reported"]["0"]:
        raise Conflict(
            f"trials.{index}.key: {brief(trial.key)} was used for a different trial"
            f" ({stored['number']}); give this one its own key"
        )
