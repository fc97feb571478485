"""Puts the application together."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.middleware.gzip import GZipMiddleware
from fastapi_offline import FastAPIOffline

from leadline import __version__
from leadline.account import proof

from .. import dashboard
from ..service.context import Context
from . import access_routes, analysis_routes, problems, routes


def create_app(context: Context, token: str, provable: bool = False) -> FastAPI:
    """`provable` is for a token too random to guess, which a client may check that we hold."""
    app: FastAPI = FastAPIOffline(
        title="Leadline",
        version=__version__,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
    )
    app.state.context = context
    app.add_middleware(GZipMiddleware, minimum_size=8192, compresslevel=1)
    problems.install(app)
    for module in (routes, analysis_routes, access_routes):
        app.include_router(module.router)
    dashboard.install(app)

    @app.get("/healthz")
    async def health(
        request: Request, challenge: Annotated[str, Query(max_length=100)] = ""
    ) -> dict[str, str]:
        """Needs no token. Given a challenge, it proves that it holds its account's token."""
        proven = challenge and provable
        answer = {"proof": proof(token, challenge, request.scope["server"])} if proven else {}
        return {"status": "ok"} | answer

    plain_openapi = app.openapi
    app.openapi = lambda: app.openapi_schema or _completed(plain_openapi())  # type: ignore[method-assign]
    return app


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    """Add what the guard and the error handlers do, which FastAPI cannot see."""
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = problems.Problem.model_json_schema()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused", "content": content}
            operation["responses"]["503"] = {"description": "Try again", "content": content}
            if path.startswith(routes.router.prefix):
                operation["security"] = [{"token": []}]
    return document
