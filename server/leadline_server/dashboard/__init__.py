"""Serves the dashboard's files. The pages get everything else from the public API."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).parent / "static"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'self'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that an upgrade shows at once
}


class Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def install(app: FastAPI) -> None:
    page = (STATIC / "index.html").read_text()
    app.mount("/static", Files(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def studies() -> HTMLResponse:
        return HTMLResponse(page, headers=HEADERS)

    @app.get("/studies/{name}", include_in_schema=False)
    async def study() -> HTMLResponse:
        # Every address is relative to this, which is how a proxy's prefix carries over.
        return HTMLResponse(page.replace('<base href="./"', '<base href="../"'), headers=HEADERS)
