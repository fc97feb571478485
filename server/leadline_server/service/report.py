"""Takes a worker's result, or its progress. Any report can be repeated safely."""

from collections.abc import Sequence
from typing import cast

from ..domain.definition import Definition
from ..domain.errors import Conflict, Invalid, Refusal
from ..domain.stopping import is_checkpoint
from ..domain.trial import Attempt, Receipt, Receipts, Report, Reports
from ..storage import trials
from ..storage.trials import TrialRow
from . import stopping
from .change import Change
from .context import Context, StudyRef
from .ending import review
from .trials import find_trial


def report_batch(context: Context, ref: StudyRef, batch: Reports) -> Receipts:
    answers = report(context, ref, [(said.number, said) for said in batch.reports], or_none=True)
    return Receipts(receipts=cast(list[Receipt], answers))


def report(
    context: Context, ref: StudyRef, reports: Sequence[tuple[int, Report]], or_none: bool = False
) -> list[Receipt | Refusal]:
    """In one transaction. A report is refused before it writes anything, so others can stand."""
    answers: list[Receipt | Refusal] = []
    at_checkpoints: dict[int, TrialRow] = {}
    with context.changing(ref) as change:
        definition = context.caches.get(change.db, change.study).definition
        for number, said in reports:
            try:
                before = attempted(change, number, said.attempt)
                trial = _take(change, definition, before, said)
            except Refusal as refusal:
                if or_none:
                    raise type(refusal)(f"reports.{len(answers)}.{refusal}") from None
                answers.append(refusal)
                continue
            if trial["curve"] is not before["curve"] and definition.stopping.name != "off":
                at_checkpoints[len(answers)] = trial
            answers.append(_answer(definition, trial, said))
    ref = StudyRef(ref.name, change.study.public_id)
    stopped: dict[int, TrialRow] = {}
    for place, (number, said) in enumerate(reports):
        if number in stopped and isinstance(answers[place], Receipt):  # at an earlier step here
            answers[place] = _answer(definition, stopped[number], said)
        elif place in at_checkpoints:
            answers[place] = receipt(trial := stopping.judged(context, ref, at_checkpoints[place]))
            stopped |= {number: trial} if trial["state"] == "pruned" else {}
    if definition.has_goal and any(isinstance(each, Receipt) and each.stop for each in answers):
        review(context, ref)
    return answers


def _answer(definition: Definition, trial: TrialRow, said: Report) -> Receipt:
    if said.step is None:
        return Receipt(state=trial["state"], stop=True)
    if said.step == definition.max_steps and not said.failure:  # its result is whole, so tell it
        return Receipt(state=trial["state"], stop=False)
    return receipt(trial)


def _take(change: Change, definition: Definition, trial: TrialRow, said: Report) -> TrialRow:
    said = said.of_objectives(list(definition.objectives or ()), partly=said.step is not None)
    if said.step is None:
        return _finish(change, trial, said)
    # After an edit, jobs may still be running to an earlier max_steps.
    if (last := definition.max_steps) and said.step > last and not change.study.edition:
        raise Invalid(f"step: {said.step} is past the study's max_steps; stop at {last}")
    return _progress(change, definition, trial, said, said.step)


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
    wanted = trial["state"] in ("queued", "running") or (
        trial["abandoned"] and not trial["voided_from"]
    )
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
    if "complete" in (trial["state"], trial["voided_from"]):
        replicates = [*trial["replicates"], said.measurement() | {"attempt": said.attempt}]
        return change.update(trial, reported=reported, replicates=replicates)
    if trial["voided_from"]:  # kept, in case the trial is restored
        kept = said.measurement() | {"failure": None, "finished_at": change.now, "abandoned": False}
        return change.update(trial, **kept, reported=reported, voided_from="complete")
    # If its place in the budget has gone to another trial, a late result costs nothing.
    free = trial["state"] not in ("running", "pruned") and not change.study.has_room
    return _end(
        change, trial, said, reported=reported, free=free, abandoned=False, stop_reason=None
    )


def _end(change: Change, trial: TrialRow, said: Report, **columns: object) -> TrialRow:
    change.study.exhausted = False  # a result can make a repeat worthwhile
    ending = {"state": said.state, "failure": said.failure, "finished_at": change.now}
    return change.update(trial, **ending | said.measurement() | columns)


def _progress(
    change: Change, definition: Definition, trial: TrialRow, said: Report, step: int
) -> TrialRow:
    if said.failure:
        why = f"{said.failure} at step {step}"
        return _end(change, trial, said, failure=why) if holds(trial, said) else trial
    place = {"study_id": change.study.id, "number": trial["number"]}
    place |= {"attempt": said.attempt, "step": step}
    earlier = trials.step(change.db, place)
    if earlier is None:
        trials.insert_steps(change.db, [place | said.measurement()])
        if not holds(trial, said):
            return change.update(trial)
        columns, curve = change.lease(trial["lease_seconds"]), trial["curve"] or []
        if is_checkpoint(definition.stopping, curve, step):
            since = trials.steps_between(change.db, place, curve[-1][0] if curve else -1)
            columns["curve"] = [*curve, stopping.checkpoint(definition, step, since)]
        return change.update(trial, **columns)
    if earlier != said.measurement():
        raise Conflict(
            f"step: step {step} already has a different result ({earlier['value']}), which stands."
            " Number each step once."
        )
    return trial
