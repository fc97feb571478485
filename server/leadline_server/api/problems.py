"""Every error leaves as application/problem+json."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, get_args

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..domain.algorithm import Name
from ..domain.errors import Refusal
from ..domain.fields import Model, brief
from ..domain.stopping import RuleName
from ..domain.study import NewStudy, StudyEdit

MEDIA_TYPE = "application/problem+json"
MOST_FAULTS = 10
KINDS = ("float", "int", "ordinal", "categorical")
NAMED = {"algorithm": ("name", get_args(Name)), "stopping": ("name", get_args(RuleName))}
FIXED = NewStudy.model_fields.keys() - StudyEdit.model_fields.keys() - {"name", "seed"}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
PARAMETER_ADVICE = (
    'should be a JSON object such as {"type": "float", "low": 0, "high": 1}; in the SDK, use'
    " Float, Int, Ordinal or Categorical"
)
ADVICE = {
    "string_pattern_mismatch": "use only letters, digits, '.', '_' and '-'",
    "missing": "missing; add it",
    "extra_forbidden": "unknown field; check its spelling, or remove it",
    "model_attributes_type": "should be a JSON object",
    "model_type": "should be a JSON object",
    "dict_type": "should be a JSON object",
}


class Problem(Model):
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, headers or HEADERS.get(status), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(request: Request, error: Refusal) -> JSONResponse:
        return problem(error.status, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, "; ".join(map(_explain, error.errors()[:MOST_FAULTS])))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        call = brief(f"{request.method} {request.scope['path']}")
        return problem(error.status_code, f"{call}: {error.detail}; see /docs", error.headers)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> JSONResponse:
        return problem(500, "The server hit a fault of its own; its log has the details.")


def _explain(fault: Mapping[str, Any]) -> str:
    path = [str(part)[:60] for part in fault["loc"][1:] if part != "[key]"]
    # pydantic puts the name of a union's member in the path; users never wrote it.
    if path[:1] == ["space"] and path[2:3] and path[2] in KINDS:
        del path[2]
    if path[1:] and path[0] in NAMED and path[1] in NAMED[path[0]][1]:
        del path[1]
    path = [part for part in path if not part.startswith(("dict[", "list["))]
    kind, message = fault["type"], fault["msg"].removeprefix("Value error, ")
    message = message.replace(" items after validation", " items")
    if kind.startswith("union_tag"):
        tag, options = NAMED.get(path[0], ("type", KINDS))
        path, message = [*path, tag], f"should be one of {', '.join(options)}"
    elif kind == "extra_forbidden" and len(path) == 1 and path[0] in FIXED:
        return f"{path[0]}: only a new study takes this; it cannot be changed"
    elif kind == "model_attributes_type" and path[0:1] == ["space"]:
        return f"{'.'.join(path)}: {PARAMETER_ADVICE}"
    elif message.startswith("Input "):
        message = f"{message.removeprefix('Input ')}, not {brief(fault['input'], 60)}"
    return f"{'.'.join(path) or 'body'}: {ADVICE.get(kind, message)}"
