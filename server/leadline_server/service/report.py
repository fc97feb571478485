"""Takes a worker's result, or its progress. Any report can be repeated safely."""

from ..domain.errors import Conflict, Invalid
from ..domain.trial import Receipt, Report
from ..storage import trials
from ..storage.trials import TrialRow
from .change import Change
from .context import Context, StudyRef
from .trials import find_trial


def report(context: Context, ref: StudyRef, number: int, said: Report) -> Receipt:
    with context.changing(ref) as change:
        trial = find_trial(change.db, change.study, number)
        if said.attempt > trial["attempt"]:
            raise Conflict(
                f"attempt: trial {number} has been handed out {trial['attempt']} times, so there is"
                f" no attempt {said.attempt}; report the attempt that suggest gave"
            )
        if said.step is None:
            trial = _finish(change, trial, said)
        else:
            last = context.caches.get(change.db, change.study).definition.max_steps
            if last is not None and said.step > last:
                raise Invalid(f"step: {said.step} is past the study's max_steps; stop at {last}")
            trial = _progress(change, trial, said, said.step)
    return Receipt(state=trial["state"], stop=trial["state"] != "running")


def _finish(change: Change, trial: TrialRow, said: Report) -> TrialRow:
    attempt, fingerprint = str(said.attempt), said.fingerprint()
    if attempt in trial["reported"]:
        if trial["reported"][attempt] == fingerprint:
            return trial
        result = trial["failure"] or trial["value"] or trial["state"]
        raise Conflict(
            f"value: trial {trial['number']} already has a different result ({result}), which"
            " stands. To record another measurement, add it as a new trial."
        )
    if trial["state"] != "running" and said.state != "complete":
        return trial  # the server has ended it already, and only a value is news
    return _end(change, trial, said, reported=trial["reported"] | {attempt: fingerprint})


def _end(change: Change, trial: TrialRow, said: Report, **columns: object) -> TrialRow:
    change.study.exhausted = False  # a result can make a repeat worthwhile
    ending = {"state": said.state, "failure": said.failure, "finished_at": change.now}
    return change.update(trial, **ending | said.measurement() | columns)


def _progress(change: Change, trial: TrialRow, said: Report, step: int) -> TrialRow:
    if said.failure:
        why = f"{said.failure} at step {step}"
        return _end(change, trial, said, failure=why) if trial["state"] == "running" else trial
    place = {"study_id": change.study.id, "number": trial["number"]}
    place |= {"attempt": said.attempt, "step": step}
    earlier = trials.step(change.db, place)
    if earlier is None:
        trials.insert_step(change.db, place | said.measurement())
        return change.update(trial)
    if earlier != said.measurement():
        raise Conflict(
            f"step: step {step} already has a different result ({earlier['value']}), which stands."
            " Number each step once."
        )
    return trial
