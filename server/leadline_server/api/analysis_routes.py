"""The calls that explain a study. The dashboard is drawn from these."""

from typing import Annotated

from fastapi import Query, Request

from ..domain.analysis import Analysis, Curves, Map, Table, Trend
from ..service import analysis, views
from .calls import PageQuery, lines, ref, run
from .guard import guarded_router

router = guarded_router()


@router.get("/studies/{name}/analysis")
async def get_analysis(request: Request, name: str) -> Analysis:
    """Advice, and each parameter's importance and effect."""
    return await lines(request).analyse(analysis.analysis, ref(request, name))


@router.get("/studies/{name}/map")
async def get_map(request: Request, name: str, x: str, y: str) -> Map:
    return await lines(request).analyse(analysis.two_parameter_map, ref(request, name), x, y)


@router.get("/studies/{name}/trend")
async def get_trend(
    request: Request, name: str, points: Annotated[int, Query(ge=1, le=10_000)] = 500
) -> Trend:
    return await run(request, views.trend, ref(request, name), points)


@router.get("/studies/{name}/curves")
async def get_curves(
    request: Request, name: str, limit: Annotated[int, Query(ge=1, le=1000)] = 60
) -> Curves:
    """The learning curves of the best trials and of the latest."""
    return await run(request, views.curves, ref(request, name), limit)


@router.get("/studies/{name}/table")
async def get_table(request: Request, name: str, query: Annotated[PageQuery, Query()]) -> Table:
    return await run(
        request, views.table, ref(request, name), query.after, query.limit, query.since
    )
