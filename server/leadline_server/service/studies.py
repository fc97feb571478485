"""Create, read, edit and delete studies."""

import logging
import secrets

from ..algorithms.constrained import encoding_for
from ..domain.definition import Definition
from ..domain.errors import Conflict
from ..domain.fields import brief
from ..domain.study import ALLOWANCES, Counts, NewStudy, Progress, Study, StudyPage
from ..storage import studies
from .cache import definition_of
from .change import Change
from .context import Context, StudyRef, find
from .sources import source_for

log = logging.getLogger("leadline")


def create(context: Context, asked: NewStudy) -> tuple[Study, bool]:
    """The study, and whether it is new. Creating a study again is how workers join it."""
    while True:
        with context.database.read() as db:
            if found := studies.find(db, asked.name):
                past = [Definition.model_validate(d) for d in studies.all_definitions(db, found[0])]
                if not past:
                    continue  # it has just been deleted
                _check_same(past, asked)
                return described(found[0], past[0]), False
            definition = _settled(asked)
            sources = [source_for(db, name, definition) for name in dict.fromkeys(asked.warm_start)]
        with context.database.write() as db:
            now = studies.now(db)
            study = Progress(
                secrets.randbits(63), asked.name, asked.budget, asked.max_failures, now, now
            )
            study.time_limit = asked.time_limit
            if not studies.insert(db, study):
                continue  # another call created it first
            studies.define(db, study, definition.model_dump())
            for place, source in enumerate(sources):
                studies.add_source(db, study, place, source.model_dump())
            change = Change(db, study, now)
            if definition.baseline and not definition.paired:
                first = {"state": "queued", "params": definition.baseline, "reason": "baseline"}
                change.add(definition.seed or 0, [first])
            change.save()
            log.info("%s: created", study.name)
            return described(study, definition), True


def get(context: Context, ref: StudyRef) -> Study:
    with context.database.read() as db:
        study = find(db, ref)
        return described(study, definition_of(db, study))


def page(context: Context, after: str, limit: int, prefix: str) -> StudyPage:
    with context.database.read() as db:
        rows = studies.page(db, after, limit + 1, prefix)
    views = [described(study, Definition.model_validate(stored)) for study, stored in rows[:limit]]
    return StudyPage(studies=views, next=views[-1].name if len(rows) > limit else None)


def totals(context: Context) -> dict[str, int]:
    """The number of studies, and of trials in each state."""
    with context.database.read() as db:
        return studies.totals(db, list(Counts.model_fields))


def delete(context: Context, ref: StudyRef) -> None:
    with context.changing(ref) as change:
        studies.delete(change.db, change.study)
    context.caches.drop(change.study)
    log.info("%s: deleted", ref.name)


def checked(definition: Definition, budget: int | None) -> Definition:
    """Raises Invalid if its fields do not go together, or its constraints allow no point."""
    definition.check(budget)
    encoding_for(definition.space, definition.on_parameters)
    return definition


def _settled(asked: NewStudy) -> Definition:
    """The definition with nothing left to chance."""
    given = {field: getattr(asked, field) for field in Definition.model_fields}
    if asked.seed is None:
        given["seed"] = secrets.randbits(31)
    if "stopping" not in asked.model_fields_set:
        given["stopping"] = asked.usual_stopping
    definition = checked(Definition(**given), asked.budget)
    baseline = None if asked.baseline is None else definition.allowed(asked.baseline, "baseline")
    return definition.model_copy(update={"baseline": baseline})


def _check_same(past: list[Definition], asked: NewStudy) -> None:
    if [*(asked.objectives or {}).items()] != [*(past[0].objectives or {}).items()]:
        raise Conflict(
            f"objectives is {brief(past[0].objectives)} in the study, and cannot change. Ask for"
            f" the same, in that order, to join {asked.name}, or use another name."
        )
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


def described(study: Progress, definition: Definition) -> Study:
    status, reason = study.status()
    copied = ("name", *ALLOWANCES, "paused", "spent", "revision")
    return Study.model_validate(
        dict(definition)
        | {field: getattr(study, field) for field in (*copied, "created_at", "updated_at")}
        | {"id": study.public_id, "status": status, "status_reason": reason}
        | {"constrained_metrics": list(dict.fromkeys(c.names[0] for c in definition.on_metrics))}
        | {"counts": {state: getattr(study, state) for state in Counts.model_fields}},
        strict=False,
    )
