"""Puts the application together."""

from typing import Any

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi_offline import FastAPIOffline

from leadline import __version__

from .. import dashboard
from ..service.context import Context
from . import access_routes, analysis_routes, archive_routes, operation_routes, problems, routes
from .calls import Lines
from .upkeep import upkeep


def create_app(context: Context, provable_token: str | None, supervised: bool) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Leadline",
        version=__version__,
        lifespan=lambda _: upkeep(context, supervised),
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
    )
    app.state.context, app.state.provable_token = context, provable_token
    app.state.lines, app.state.calls_in_hand = Lines(context), 0
    app.add_middleware(GZipMiddleware, minimum_size=8192, compresslevel=1)
    problems.install(app)
    modules = (routes, analysis_routes, archive_routes, access_routes, operation_routes)
    for router in (*(module.router for module in modules), operation_routes.public):
        app.router.routes += router.routes  # include_router would add a layer to every call
    dashboard.install(app)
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
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused", "content": content}
            operation["responses"]["503"] = {"description": "Try again", "content": content}
    return document
