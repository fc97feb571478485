"""Takes a worker's result, or its progress. Any report can be repeated safely."""

from ..domain.errors import Conflict, Invalid, Refusal
from ..domain.trial import Attempt, Receipt, Report
from ..storage import trials
from ..storage.trials import TrialRow
from .change import Change
from .context import Context, StudyRef
from .trials import find_trial


def report(
    context: Context, ref: StudyRef, reports: list[tuple[int, Report]]
) -> list[Receipt | Refusal]:
    """In one transaction. A report is refused before it writes anything, so the others stand."""
    answers: list[Receipt | Refusal] = []
    with context.changing(ref) as change:
        for number, said in reports:
            try:
                answers.append(
                    _take(context, change, attempted(change, number, said.attempt), said)
                )
            except Refusal as refusal:
                answers.append(refusal)
    return answers


def _take(context: Context, change: Change, trial: TrialRow, said: Report) -> Receipt:
    if said.step is None:
        return Receipt(state=_finish(change, trial, said)["state"], stop=True)
    last = context.caches.get(change.db, change.study).definition.max_steps
    if last is not None and said.step > last:
        raise Invalid(f"step: {said.step} is past the study's max_steps; stop at {last}")
    return receipt(_progress(change, trial, said, said.step))


def attempted(change: Change, number: int, attempt: int) -> TrialRow:
    trial = find_trial(change.db, change.study, number)
    if attempt > trial["attempt"]:
        raise Conflict(
            f"attempt: trial {number} has been handed out {trial['attempt']} times, so there is"
            f" no attempt {attempt}; give the attempt that suggest gave"
        )
    return trial


def receipt(trial: TrialRow) -> Receipt:
    """A worker that was given up for dead goes on, since its result is still wanted."""
    wanted = trial["state"] in ("queued", "running") or trial["abandoned"]
    return Receipt(state=trial["state"], stop=not wanted)


def holds(trial: TrialRow, said: Attempt) -> bool:
    return bool(trial["state"] == "running" and trial["attempt"] == said.attempt)


def _finish(change: Change, trial: TrialRow, said: Report) -> TrialRow:
    attempt, fingerprint = str(said.attempt), said.fingerprint()
    if attempt in trial["reported"]:
        if trial["reported"][attempt] == fingerprint:
            return trial
        result = trial["failure"] or trial["state"] if trial["value"] is None else trial["value"]
        raise Conflict(
            f"value: trial {trial['number']} already has a different result ({result}), which"
            " stands. To record another measurement, add it as a new trial."
        )
    if said.state != "complete" and not holds(trial, said):
        return trial  # from a worker that no longer holds the trial, only a value is news
    reported = trial["reported"] | {attempt: fingerprint}
    if trial["state"] == "complete":
        replicates = [*trial["replicates"], said.measurement() | {"attempt": said.attempt}]
        return change.update(trial, reported=reported, replicates=replicates)
    # If its place in the budget has gone to another trial, a late result costs nothing.
    free = trial["state"] not in ("running", "pruned") and not change.study.has_room
    return _end(change, trial, said, reported=reported, free=free, abandoned=False)


def _end(change: Change, trial: TrialRow, said: Report, **columns: object) -> TrialRow:
    change.study.exhausted = False  # a result can make a repeat worthwhile
    ending = {"state": said.state, "failure": said.failure, "finished_at": change.now}
    return change.update(trial, **ending | said.measurement() | columns)


def _progress(change: Change, trial: TrialRow, said: Report, step: int) -> TrialRow:
    if said.failure:
        why = f"{said.failure} at step {step}"
        return _end(change, trial, said, failure=why) if holds(trial, said) else trial
    place = {"study_id": change.study.id, "number": trial["number"]}
    place |= {"attempt": said.attempt, "step": step}
    earlier = trials.step(change.db, place)
    if earlier is None:
        trials.insert_step(change.db, place | said.measurement())
        return change.update(
            trial, **change.lease(trial["lease_seconds"]) if holds(trial, said) else {}
        )
    if earlier != said.measurement():
        raise Conflict(
            f"step: step {step} already has a different result ({earlier['value']}), which stands."
            " Number each step once."
        )
    return trial
