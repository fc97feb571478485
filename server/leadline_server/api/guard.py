"""What a call passes before its route runs: the load, the token, the body's size and syntax."""

import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from ..domain import limits
from ..domain.access import Caller, Role
from ..domain.errors import Refusal, TooLarge, Unauthorized, Unavailable
from ..service import access
from .calls import run
from .metrics import REQUESTS

log = logging.getLogger("leadline")
SLOW_SECONDS = 10


class JsonRequest(Request):
    """A request whose body is JSON whatever its Content-Type says, so that `curl -d` works."""

    def __init__(self, request: Request, body: bytes) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._body = body
        try:
            # Unlike the standard parser, this one bounds nesting and refuses half a surrogate pair.
            self._json = from_json(body.decode("utf-8-sig")) if body else None
        except ValueError as error:
            raise Refusal(f"body: not valid JSON ({error}); send a JSON object in UTF-8") from None


def needs(role: Role, whole_server: bool = False) -> dict[str, Any]:
    """For a route's `openapi_extra`. By default any token may read, and administrators write."""
    return {"x-role": role, "x-whole-server": whole_server}


class GuardedRoute(APIRoute):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        usual = needs("read-only" if set(options["methods"]) == {"GET"} else "administrator")
        secured: dict[str, Any] = {"security": [{"token": []}]}
        options["openapi_extra"] = usual | secured | (options["openapi_extra"] or {})
        super().__init__(*arguments, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            state, start, status = request.app.state, time.perf_counter(), 500
            state.calls_in_hand += 1
            try:
                if state.calls_in_hand > limits.CALLS_IN_HAND and self.name != "heartbeat":
                    raise Unavailable("The server has too many calls in hand. Try again.")
                self._authorize(request, await _identify(request))
                response = await handle(JsonRequest(request, await _bounded_body(request)))
                status = response.status_code
                return response
            except (Refusal, RequestValidationError) as refusal:
                status = getattr(refusal, "status", 422)
                raise
            finally:
                state.calls_in_hand -= 1
                seconds = time.perf_counter() - start
                REQUESTS.labels(self.name, status).observe(seconds)
                if seconds > SLOW_SECONDS:
                    log.warning("%s for %r took %.1f s", self.name, request.path_params, seconds)

        return guarded

    def _authorize(self, request: Request, caller: Caller) -> None:
        assert self.openapi_extra is not None
        caller.check_role(self.openapi_extra["x-role"])
        if "name" in request.path_params or self.openapi_extra["x-whole-server"]:
            caller.check_reach(request.path_params.get("name", ""))
        request.state.caller = caller


def guarded_router() -> APIRouter:
    return APIRouter(prefix="/v1", route_class=GuardedRoute, strict_content_type=False)


def cookie_name(request: Request) -> str:
    """Servers on one host share its cookies, so each has a name of its own."""
    return f"leadline-{access.digest(request.headers.get('host', ''))[:8]}"


def session_secret(request: Request) -> str:
    """A browser sends its cookies to every port of a host, and at any other page's bidding. So a
    cookie is only half of the secret; the other is a header that only our own pages can send.
    """
    return request.cookies.get(cookie_name(request), "") + request.headers.get(
        "leadline-session", ""
    )


async def _identify(request: Request) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        token_digest = access.digest(token.strip())
        if access.is_servers_own(request.app.state.context, token_digest):
            return Caller(token_digest)  # which needs no thread
        return await run(request, access.identify, token_digest)
    if "leadline-session" in request.headers:
        return await run(request, access.identify_session, session_secret(request))
    raise Unauthorized("Authorization: missing; send the header 'Authorization: Bearer TOKEN'")


async def _bounded_body(request: Request) -> bytes:
    refusal = TooLarge(f"body: larger than {limits.BODY_BYTES} bytes; send it in several calls")
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise refusal
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.BODY_BYTES:
                raise refusal
    except ClientDisconnect:
        raise Refusal("body: the connection closed before it ended; send it again") from None
    return bytes(body)
