"""Create, read, edit and delete studies."""

import logging
import secrets

from ..domain.errors import Conflict
from ..domain.study import Counts, Definition, NewStudy, Progress, Study, StudyEdit, StudyPage
from ..storage import studies, trials
from .cache import definition_of
from .change import Change
from .context import Context, StudyRef, find

log = logging.getLogger("leadline")


def create(context: Context, asked: NewStudy) -> tuple[Study, bool]:
    """The study, and whether it is new. Creating a study again is how workers join it."""
    definition = _settled(asked)
    while True:
        with context.database.write() as db:
            if found := studies.find(db, asked.name, lock=True):
                past = [Definition.model_validate(d) for d in studies.all_definitions(db, found[0])]
                _check_same(past, asked)
                return _view(found[0], past[0]), False
            definition.algorithm.check(definition.space, asked.budget)
            now = studies.now(db)
            study = Progress(
                secrets.randbits(63), asked.name, asked.budget, asked.max_failures, now, now
            )
            if not studies.insert(db, study):
                continue  # another server created it first
            studies.define(db, study, definition.model_dump())
            change = Change(db, study, now)
            if definition.baseline and not definition.paired:
                first = {"state": "queued", "params": definition.baseline, "reason": "baseline"}
                change.add(definition.seed or 0, [first])
            change.save()
            log.info("%s: created", study.name)
            return _view(study, definition), True


def get(context: Context, ref: StudyRef) -> Study:
    with context.database.read() as db:
        study = find(db, ref)
        return _view(study, definition_of(db, study))


def page(context: Context, after: str, limit: int, prefix: str) -> StudyPage:
    with context.database.read() as db:
        rows = studies.page(db, after, limit + 1, prefix)
    views = [_view(study, Definition.model_validate(stored)) for study, stored in rows[:limit]]
    return StudyPage(studies=views, next=views[-1].name if len(rows) > limit else None)


def totals(context: Context) -> dict[str, int]:
    """The number of studies, and of trials in each state."""
    with context.database.read() as db:
        return studies.totals(db, list(Counts.model_fields))


def edit(context: Context, ref: StudyRef, asked: StudyEdit) -> Study:
    with context.changing(ref) as change:
        study = change.study
        old = definition_of(change.db, study)
        definition = old.model_copy(
            update={f: v for f, v in asked if v and f in Definition.model_fields}
        )
        before = (study.budget, study.max_failures, study.paused)
        for field in asked.model_fields_set & {"budget", "max_failures"}:
            setattr(study, field, getattr(asked, field))
        study.paused = study.paused if asked.paused is None else asked.paused
        same_space = not old.space.differences(definition.space)
        definition = definition.model_copy(update={"space": old.space} if same_space else {})
        if not same_space or definition != old or study.budget != before[0]:
            definition.algorithm.check(definition.space, study.budget)
            study.edition += 1
            study.exhausted = False
            studies.define(change.db, study, definition.model_dump())
            change.touch()
            for trial in trials.queued(change.db, study.id, 0 if same_space else study.queued):
                change.queue(trial, definition.space)
        elif before != (study.budget, study.max_failures, study.paused):
            change.touch()
        if change.changed:
            log.info("%s: edited %s", study.name, ", ".join(sorted(asked.model_fields_set)))
        return _view(study, definition)


def delete(context: Context, ref: StudyRef) -> None:
    with context.changing(ref) as change:
        studies.delete(change.db, change.study)
    context.caches.drop(change.study)
    log.info("%s: deleted", ref.name)


def _settled(asked: NewStudy) -> Definition:
    """The definition with nothing left to chance."""
    given = {field: getattr(asked, field) for field in Definition.model_fields}
    if asked.seed is None:
        given["seed"] = secrets.randbits(31)
    if asked.baseline is not None:
        given["baseline"] = asked.space.checked(asked.baseline, "baseline")
    return Definition(**given)


def _check_same(past: list[Definition], asked: NewStudy) -> None:
    if asked.direction != past[0].direction:
        raise Conflict(
            f"direction is {past[0].direction} in the study, not {asked.direction}, and cannot"
            f" change. Ask for the same to join {asked.name}, or use another name."
        )
    if all(definition.space.differences(asked.space) for definition in past):
        raise Conflict(
            f"{'; '.join(past[0].space.differences(asked.space)[:10])}. Ask for the same to join"
            f" {asked.name}, use another name, or PATCH the space (update=True in the SDK)."
        )


def _view(study: Progress, definition: Definition) -> Study:
    status, reason = study.status()
    copied = ("name", "budget", "max_failures", "paused", "spent", "revision")
    return Study.model_validate(
        dict(definition)
        | {field: getattr(study, field) for field in (*copied, "created_at", "updated_at")}
        | {"id": study.public_id, "status": status, "status_reason": reason}
        | {"counts": {state: getattr(study, state) for state in Counts.model_fields}},
        strict=False,
    )
