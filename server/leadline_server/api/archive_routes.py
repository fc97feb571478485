"""The calls that move a study's trials in and out, whole."""

from typing import Annotated

from fastapi import Query, Request
from fastapi.responses import StreamingResponse

from ..domain import limits
from ..domain.archive import Export, Import, Imported
from ..service import exporting, importing
from .calls import ref, run
from .guard import guarded_router

router = guarded_router()


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


@router.post("/studies/{name}/import")
async def import_trials(request: Request, name: str, sent: Import) -> Imported:
    """Add trials as they were recorded elsewhere. All or nothing."""
    return await run(request, importing.take_in, ref(request, name), sent)


@router.get("/studies/{name}/export")
async def export_trials(
    request: Request,
    name: str,
    after: Annotated[int, Query(ge=-1, le=limits.COUNT)] = -1,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE)] = 1000,
) -> Export:
    return await run(request, exporting.page, ref(request, name), after, limit)


@router.get("/studies/{name}/trials.csv", response_class=CsvResponse)
async def get_csv(request: Request, name: str) -> CsvResponse:
    pages = await run(request, exporting.as_csv, ref(request, name))
    return CsvResponse(pages, headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})
