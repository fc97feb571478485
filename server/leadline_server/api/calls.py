"""What routes share."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from anyio import to_thread
from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from ..domain import limits
from ..service.context import Context, StudyRef

P = ParamSpec("P")
T = TypeVar("T")


class StrictQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PageQuery(StrictQuery):
    after: int = Field(default=-1, ge=-1, le=limits.COUNT)
    limit: int = Field(default=1000, ge=1, le=limits.PAGE)
    since: int = Field(default=0, ge=0, le=limits.EXACT_INTEGER)


async def run(
    request: Request, use_case: Callable[Concatenate[Context, P], T], *args: P.args, **kw: P.kwargs
) -> T:
    return await to_thread.run_sync(lambda: use_case(request.app.state.context, *args, **kw))


def ref(request: Request, name: str) -> StudyRef:
    return StudyRef(name, request.headers.get("leadline-study-id"))
