"""Heartbeats, trials handed back, and trials whose workers have gone quiet."""

import logging

from ..domain.errors import NotFound
from ..domain.trial import Attempt, Receipt
from ..storage import leases
from .context import Context, StudyRef, find
from .report import attempted, receipt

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
        if trial["state"] == "running" and said.attempt == trial["attempt"]:
            trial = change.update(trial, state="queued", lease_ends=None)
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
            most = context.caches.get(change.db, change.study).definition.max_attempts
            lost = leases.expired(change.db, change.study.id)
            for trial in lost:
                losses = trial["losses"] + 1
                why = f"its worker went quiet {losses} times; the last was {trial['worker']}"
                given_up = {
                    "state": "failed",
                    "abandoned": True,
                    "failure": why,
                    "finished_at": change.now,
                }
                fate = change.update(
                    trial, losses=losses, **given_up if losses >= most else {"state": "queued"}
                )
                log.warning(
                    "%s: trial %d lost its worker %r, and is %s",
                    name,
                    fate["number"],
                    fate["worker"],
                    fate["state"],
                )
    except NotFound:
        return 0
    return len(lost)
