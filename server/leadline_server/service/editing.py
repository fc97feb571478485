"""Changes a study as it runs: its definition, and which of its results count."""

import logging

from ..domain.algorithm import ConvexOptions
from ..domain.definition import Definition
from ..domain.errors import Conflict, Invalid
from ..domain.parameters import is_number
from ..domain.stopping import Off
from ..domain.study import ALLOWANCES, REMOVABLE, Study, StudyEdit
from ..domain.trial import Trial
from ..storage import trials
from .cache import definition_of
from .context import Context, StudyRef, find
from .ending import review
from .studies import checked, get
from .trials import find_trial, view

log = logging.getLogger("leadline")


def edit(context: Context, ref: StudyRef, asked: StudyEdit) -> Study:
    given = {f: v for f, v in asked if v is not None or f in asked.model_fields_set & {*REMOVABLE}}
    with context.database.read() as db:
        old = definition_of(db, found := find(db, ref))
    # The search for an allowed point may take a moment, so it is made before the lock.
    definition = checked(_edited(old, given), given.get("budget", found.budget))
    with context.changing(ref) as change:
        study, old = change.study, definition_of(change.db, change.study)
        if study.edition != found.edition:
            definition = checked(_edited(old, given), given.get("budget", study.budget))
        changes = {
            f for f in given.keys() & {*ALLOWANCES, "paused"} if given[f] != getattr(study, f)
        }
        for field in changes:
            setattr(study, field, given[field])
            change.touch()
        if definition.model_dump_json() != old.model_dump_json() or "budget" in changes:
            change.redefine(definition)
            for trial in trials.queued(change.db, study.id, study.queued):
                change.queue(trial, definition)
        if change.changed:
            log.info("%s: edited %s", study.name, ", ".join(sorted(given)))
    review(context, ref)
    return get(context, ref)


def _edited(old: Definition, given: dict[str, object]) -> Definition:
    if given.get("constraints", []) is None:
        given = given | {"constraints": []}
    if given.get("max_steps", 1) is None:
        given = {"stopping": Off()} | given
    new = old.model_copy(update={f: v for f, v in given.items() if f in Definition.model_fields})
    if not old.space.differences(new.space):
        new = new.model_copy(update={"space": old.space})  # their order may differ
    if isinstance(new.algorithm, ConvexOptions):
        steps = {name: x for name, x in new.algorithm.max_step.items() if name in new.space.root}
        options = new.algorithm.model_copy(update={"max_step": steps})
        new = new.model_copy(update={"algorithm": options})
    for constraint in old.on_parameters:
        if constraint in new.on_metrics:
            raise Invalid(
                f"constraints: {constraint.text} needs a dropped parameter; remove it too"
            )
    for name, value in new.assumed.items() if "assumed" in given else ():
        parameter = new.space.root.get(name)
        try:  # a number may lie outside the range
            if parameter and (parameter.type == "categorical" or not is_number(value)):
                parameter.checked(value)
        except ValueError as error:
            raise Invalid(f"assumed.{name}: {error}") from None
    # What was assumed before still holds, since the trials that lack it are still there.
    kept = {name: value for name, value in old.assumed.items() if name in new.space.root}
    return new.model_copy(update={"assumed": kept | (new.assumed if "assumed" in given else {})})


def void(context: Context, ref: StudyRef, number: int) -> Trial:
    with context.changing(ref) as change:
        trial = find_trial(change.db, change.study, number)
        if trial["state"] != "void":
            trial = change.update(trial, state="void", voided_from=trial["state"])
            change.study.exhausted, change.study.reached = False, None
    review(context, ref)
    return view(trial)


def restore(context: Context, ref: StudyRef, number: int) -> Trial:
    with context.changing(ref) as change:
        trial = find_trial(change.db, change.study, number)
        if trial["voided_from"] in ("queued", "running"):
            definition = definition_of(change.db, change.study)
            trial = change.queue(trial, definition, voided_from=None, lease_ends=None)
        elif trial["voided_from"]:
            trial = change.update(trial, state=trial["voided_from"], voided_from=None)
        elif trial["state"] == "void":
            raise Conflict(f"number: trial {number} has nothing to restore; add it as a new trial")
    review(context, ref)
    return view(trial)
