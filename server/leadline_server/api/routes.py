"""The /v1 calls."""

from collections.abc import Callable
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ..domain import limits
from ..domain.best import Best
from ..domain.study import NewStudy, Study, StudyEdit, StudyName, StudyPage
from ..domain.trial import AddedTrials, Ask, Receipt, Report, Suggestions, Trial, TrialPage, Trials
from ..service import best, report, studies, suggest, trials
from ..service.context import Context, StudyRef
from .guard import GuardedRoute

P = ParamSpec("P")
T = TypeVar("T")
router = APIRouter(prefix="/v1", route_class=GuardedRoute, strict_content_type=False)


class StudyQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    after: StudyName | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class TrialQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    after: int = Field(default=-1, ge=-1, le=limits.COUNT)
    limit: int = Field(default=1000, ge=1, le=limits.PAGE)
    since: int = Field(default=0, ge=0, le=limits.EXACT_INTEGER)
    steps: bool = False


async def run(
    request: Request, use_case: Callable[Concatenate[Context, P], T], *args: P.args, **kw: P.kwargs
) -> T:
    return await to_thread.run_sync(lambda: use_case(request.app.state.context, *args, **kw))


def ref(request: Request, name: str) -> StudyRef:
    return StudyRef(name, request.headers.get("leadline-study-id"))


@router.post("/studies", status_code=201, responses={200: {"model": Study}})
async def create_study(request: Request, response: Response, study: NewStudy) -> Study:
    """Create a study (201), or join the one of that name (200)."""
    found, is_new = await run(request, studies.create, study)
    response.status_code = 201 if is_new else 200
    return found


@router.get("/studies")
async def list_studies(request: Request, query: Annotated[StudyQuery, Query()]) -> StudyPage:
    return await run(request, studies.page, query.after or "", query.limit)


@router.get("/studies/{name}")
async def get_study(request: Request, name: str) -> Study:
    return await run(request, studies.get, ref(request, name))


@router.patch("/studies/{name}")
async def edit_study(request: Request, name: str, edit: StudyEdit) -> Study:
    return await run(request, studies.edit, ref(request, name), edit)


@router.delete("/studies/{name}", status_code=204)
async def delete_study(request: Request, name: str) -> None:
    await run(request, studies.delete, ref(request, name))


@router.post("/studies/{name}/suggest")
async def suggest_trials(request: Request, name: str, ask: Ask | None = None) -> Suggestions:
    """Hand out trials. With none, `status` says whether to ask again."""
    return await run(request, suggest.suggest, ref(request, name), ask or Ask())


@router.post("/studies/{name}/trials/{number}/report")
async def report_trial(request: Request, name: str, number: int, said: Report) -> Receipt:
    """Report a trial's result or, with `step`, its progress."""
    return await run(request, report.report, ref(request, name), number, said)


@router.post("/studies/{name}/trials")
async def add_trials(request: Request, name: str, added: AddedTrials) -> Trials:
    """Add past results, or queue trials that have none. All or nothing."""
    return await run(request, trials.add, ref(request, name), added.trials)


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
    return await run(request, best.best, ref(request, name))
