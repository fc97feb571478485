"""Heartbeats, trials handed back, and trials whose workers have gone quiet."""

import logging

from ..domain.definition import Definition
from ..domain.errors import NotFound
from ..domain.trial import Attempt, Receipt
from ..storage import leases
from ..storage.trials import TrialRow
from .change import Change
from .context import Context, StudyRef, find
from .report import attempted, holds, receipt

TICK_SECONDS = leases.TICK_SECONDS
log = logging.getLogger("leadline")


def heartbeat(context: Context, ref: StudyRef, number: int, said: Attempt) -> Receipt:
    """Usually one update, which waits for no study's lock and wakes no dashboard."""
    with context.database.read() as db:
        study = find(db, ref)
        seconds = context.caches.get(db, study).definition.heartbeat_timeout
    with context.database.write() as db:
        if 0 <= number < study.next_number and leases.renew(
            db, study.id, number, said.attempt, seconds
        ):
            return Receipt(state="running", stop=False)
    with context.changing(ref) as change:
        trial = attempted(change, number, said.attempt)
        merely_late = trial["state"] == "queued" and trial["lease_ends"] is not None
        if merely_late and said.attempt == trial["attempt"] and change.study.places:
            trial = change.update(trial, state="running", **change.lease(seconds))
    return receipt(trial)


def release(context: Context, ref: StudyRef, number: int, said: Attempt) -> Receipt:
    with context.changing(ref) as change:
        trial = attempted(change, number, said.attempt)
        if holds(trial, said):
            definition = context.caches.get(change.db, change.study).definition
            trial = change.queue(trial, definition, lease_ends=None)
    return Receipt(state=trial["state"], stop=True)


def expire(context: Context) -> int:
    """Moves the clock on, and takes back what has run out. Gives how many trials that was."""
    with context.database.read() as db:
        if not leases.any_held(db):
            return 0
    with context.database.write() as db:
        leases.tick(db)
        names = leases.studies_with_expired(db)
    return sum(_take_back(context, name) for name in names)


def _take_back(context: Context, name: str) -> int:
    try:
        with context.changing(StudyRef(name)) as change:
            definition = context.caches.get(change.db, change.study).definition
            lost = [
                _lose(change, trial, definition)
                for trial in leases.expired(change.db, change.study.id)
            ]
    except NotFound:
        return 0
    for trial in lost:
        worker = trial["worker"] or "its worker"
        log.warning(
            "%s: trial %d lost %s, and is %s", name, trial["number"], worker, trial["state"]
        )
    return len(lost)


def _lose(change: Change, trial: TrialRow, definition: Definition) -> TrialRow:
    losses = trial["losses"] + 1
    if losses < definition.max_attempts:
        return change.queue(trial, definition, losses=losses)
    why = f"{trial['worker'] or 'its worker'} went quiet, which reached max_attempts ({losses})"
    return change.update(
        trial, losses=losses, state="failed", abandoned=True, failure=why, finished_at=change.now
    )
