"""The calls for load balancers and monitoring."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import PlainTextResponse

from leadline.account import proof

from ..service import studies
from . import metrics
from .calls import run
from .guard import GuardedRoute, needs

public = APIRouter()
router = APIRouter(route_class=GuardedRoute)


@public.get("/healthz")
async def health(
    request: Request, challenge: Annotated[str, Query(max_length=100)] = ""
) -> dict[str, str]:
    """Given a challenge, the server proves that it holds its account's token."""
    token = request.app.state.provable_token
    answer = (
        {"proof": proof(token, challenge, request.scope["server"])} if token and challenge else {}
    )
    return {"status": "ok"} | answer


@public.get("/readyz")
async def ready(request: Request) -> dict[str, str]:
    """503 while the database cannot be read."""
    await run(request, studies.page, "", 1, "")
    return {"status": "ok"}


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    openapi_extra=needs("read-only", whole_server=True),
)
async def get_metrics(request: Request) -> PlainTextResponse:
    return PlainTextResponse(
        await run(request, metrics.scrape), media_type="text/plain; version=0.0.4"
    )
