"""Changes a study as it runs: its definition, and which of its results count."""

import logging
from typing import Any

from ..domain.definition import Definition
from ..domain.errors import Conflict, Invalid
from ..domain.fields import brief
from ..domain.study import ALLOWANCES, Study, StudyEdit
from ..domain.trial import Trial
from ..storage import studies, trials
from .cache import definition_of
from .context import Context, StudyRef, find
from .ending import review
from .studies import checked, described, get
from .trials import find_trial, view

log = logging.getLogger("leadline")


def edit(context: Context, ref: StudyRef, asked: StudyEdit) -> Study:
    given = asked.changes()
    with context.database.read() as db:
        old = definition_of(db, found := find(db, ref))
        past = studies.all_definitions(db, found) if "space" in given else []
    # A parameter that comes back has its largest step again.
    fields = given | ({"algorithm": Definition.model_validate(past[-1]).algorithm} if past else {})
    # The search for an allowed point may take a moment, so it is made before the lock.
    definition = checked(old.edited(fields), given.get("budget", found.budget))
    with context.changing(ref) as change:
        study, old = change.study, definition_of(change.db, change.study)
        before = described(study, old)
        if study.edition != found.edition:
            definition = checked(old.edited(fields), given.get("budget", study.budget))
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
        if change.changed:  # a repeat changes nothing, and so does not conflict with itself
            _check_unchanged(before, asked.was)
            log.info("%s: edited %s", study.name, ", ".join(sorted(given)))
    review(context, ref)
    return get(context, ref)


def _check_unchanged(study: Study, was: dict[str, Any]) -> None:
    now = study.model_dump(mode="json", include=set(was))
    for field, value in was.items():
        if field not in now:
            raise Invalid(f"was: {brief(field)} is not a field of a study")
        if now[field] != value:
            raise Conflict(f"{field}: it was changed elsewhere; load the study again")


def void(context: Context, ref: StudyRef, number: int) -> Trial:
    with context.changing(ref) as change:
        trial = change.void(find_trial(change.db, change.study, number))
    review(context, ref)
    return view(trial)


def restore(context: Context, ref: StudyRef, number: int) -> Trial:
    with context.changing(ref) as change:
        trial = find_trial(change.db, change.study, number)
        if trial["voided_from"] in ("queued", "running"):
            definition = definition_of(change.db, change.study)
            trial = change.queue(trial, definition, voided_from=None)
        elif trial["voided_from"]:
            trial = change.update(trial, state=trial["voided_from"], voided_from=None)
        elif trial["state"] == "void":
            raise Conflict(f"number: an edit ruled trial {number} out; add a new trial")
    review(context, ref)
    return view(trial)
