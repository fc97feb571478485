"""Keeps a trial's curve, and stops the trial when the study's rule says so."""

import logging
from typing import Any

from ..algorithms.threads import one_core
from ..domain.definition import Definition
from ..domain.stopping import Checkpoints, is_checkpoint
from ..storage import trials
from ..storage.trials import TrialRow
from .context import Context, StudyRef, find

log = logging.getLogger("leadline")
Step = dict[str, Any]


def checkpoint(definition: Definition, step: int, since_last: list[Step]) -> list[float | None]:
    if len(since_last) == 1 and not definition.objectives:
        return [step, since_last[0]["value"]]
    columns = [[row["value"] for row in since_last]]
    for name in definition.other_objectives:
        columns.append([x for row in since_last if (x := row["metrics"].get(name)) is not None])
    return [step, *(sum(x / len(known) for x in known) if known else None for known in columns)]


def checkpoints(definition: Definition, steps: list[Step]) -> Checkpoints | None:
    """Of a whole curve at once."""
    curve: Checkpoints = []
    since_last = []
    for row in sorted(steps, key=lambda row: row["step"]):
        since_last.append(row)
        if is_checkpoint(definition.stopping, curve, row["step"]):
            curve.append(checkpoint(definition, row["step"], since_last))
            since_last = []
    return curve or None


def judged(context: Context, ref: StudyRef, trial: TrialRow) -> TrialRow:
    """The trial, pruned if it should be. The rule is consulted outside any transaction."""
    # These are run to be measured, and not to win.
    if trial["reason"].startswith(("baseline", "replicate")):
        return trial
    why = _verdict(context, ref, trial)
    if why is None:
        return trial
    with context.changing(ref) as change:
        now = trials.one(change.db, change.study.id, trial["number"]) or trial
        if (now["state"], now["attempt"]) != ("running", trial["attempt"]):
            return now
        change.study.exhausted = False
        return change.update(now, state="pruned", stop_reason=why, finished_at=change.now)


def _verdict(context: Context, ref: StudyRef, trial: TrialRow) -> str | None:
    with context.database.read() as db:
        study = find(db, ref)
        cache = context.caches.get(db, study)
    with cache.lock, one_core():
        with context.database.read() as db:
            cache.catch_up(db, study)
        point = cache.history.pending.get(trial["number"])
        try:
            return (
                None
                if point is None
                else cache.stopper.verdict(cache.history, point, trial["curve"])
            )
        except Exception:
            log.exception("The forecast failed, so the trial goes on")
            return None
