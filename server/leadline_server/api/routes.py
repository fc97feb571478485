"""The calls that run a study."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from ..domain.best import Best
from ..domain.definition import StudyName
from ..domain.study import NewStudy, Study, StudyEdit, StudyPage
from ..domain.trial import (
    AddedTrials,
    Ask,
    Attempt,
    Receipt,
    Receipts,
    Report,
    Reports,
    Suggestions,
    Trial,
    TrialPage,
    Trials,
)
from ..service import adding, best, editing, leases, report, studies, suggest, trials
from .calls import PageQuery, StrictQuery, lines, ref, run
from .guard import guarded_router, needs

router = guarded_router()
WORKER = needs("worker")


class StudyQuery(StrictQuery):
    after: StudyName | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class TrialQuery(PageQuery):
    steps: bool = False


# Routes are tried in order, so the busiest come first.
@router.post("/studies/{name}/suggest", openapi_extra=WORKER)
async def suggest_trials(request: Request, name: str, ask: Ask | None = None) -> Suggestions:
    """Hand out trials. With none, `status` says whether to ask again."""
    ask, line = ask or Ask(), lines(request)
    return await line.together(line.suggesting, suggest.suggest, ref(request, name), ask, ask.count)


@router.post("/studies/{name}/trials/{number}/report", openapi_extra=WORKER)
async def report_trial(request: Request, name: str, number: int, said: Report) -> Receipt:
    """Report a trial's result or, with `step`, its progress."""
    line = lines(request)
    return await line.together(line.quick, report.report, ref(request, name), (number, said))


@router.post("/studies/{name}/reports", openapi_extra=WORKER)
async def report_trials(request: Request, name: str, batch: Reports) -> Receipts:
    """Report on several trials at once. All or nothing."""
    return await run(request, report.report_batch, ref(request, name), batch)


@router.post("/studies", status_code=201, responses={200: {"model": Study}}, openapi_extra=WORKER)
async def create_study(request: Request, response: Response, study: NewStudy) -> Study:
    """Create a study (201), or join the one of that name (200)."""
    for name in (study.name, *study.warm_start):
        request.state.caller.check_reach(name)
    found, is_new = await run(request, studies.create, study)
    response.status_code = 201 if is_new else 200
    return found


@router.get("/studies")
async def list_studies(request: Request, query: Annotated[StudyQuery, Query()]) -> StudyPage:
    return await run(
        request, studies.page, query.after or "", query.limit, request.state.caller.prefix
    )


@router.get("/studies/{name}")
async def get_study(request: Request, name: str) -> Study:
    return await run(request, studies.get, ref(request, name))


@router.patch("/studies/{name}")
async def edit_study(request: Request, name: str, edit: StudyEdit) -> Study:
    return await run(request, editing.edit, ref(request, name), edit)


@router.delete("/studies/{name}", status_code=204)
async def delete_study(request: Request, name: str) -> None:
    await run(request, studies.delete, ref(request, name))


@router.post("/studies/{name}/trials/{number}/heartbeat", openapi_extra=WORKER)
async def heartbeat(
    request: Request, name: str, number: int, said: Attempt | None = None
) -> Receipt:
    """Renew a running trial's lease."""
    return await run(request, leases.heartbeat, ref(request, name), number, said or Attempt())


@router.post("/studies/{name}/trials/{number}/release", openapi_extra=WORKER)
async def release_trial(
    request: Request, name: str, number: int, said: Attempt | None = None
) -> Receipt:
    """Hand a trial back, to be run again."""
    return await run(request, leases.release, ref(request, name), number, said or Attempt())


@router.post("/studies/{name}/trials/{number}/void")
async def void_trial(request: Request, name: str, number: int) -> Trial:
    """Make a trial count for nothing. Its result is kept."""
    return await run(request, editing.void, ref(request, name), number)


@router.delete("/studies/{name}/trials/{number}/void")
async def restore_trial(request: Request, name: str, number: int) -> Trial:
    """Make a voided trial count again."""
    return await run(request, editing.restore, ref(request, name), number)


@router.post("/studies/{name}/trials", openapi_extra=WORKER)
async def add_trials(request: Request, name: str, added: AddedTrials) -> Trials:
    """Add past results, or queue trials that have none. All or nothing."""
    return await run(request, adding.add, ref(request, name), added.trials)


@router.get("/studies/{name}/trials")
async def list_trials(
    request: Request, name: str, query: Annotated[TrialQuery, Query()]
) -> TrialPage:
    arguments = query.after, query.limit, query.since, query.steps
    return await run(request, trials.page, ref(request, name), *arguments)


@router.get("/studies/{name}/trials/{number}")
async def get_trial(request: Request, name: str, number: int) -> Trial:
    return await run(request, trials.get, ref(request, name), number)


@router.get("/studies/{name}/best")
async def get_best(request: Request, name: str) -> Best:
    """The recommended settings, beside the best observed trial."""
    return await lines(request).analyse(best.best, ref(request, name))
