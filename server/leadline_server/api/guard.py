"""What a call passes before its route runs: the token first, then the body's size and syntax."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from ..domain import limits
from ..domain.errors import Refusal, TooLarge, Unauthorized
from ..service import access
from .calls import run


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


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await _authenticate(request)
            return await handle(JsonRequest(request, await _bounded_body(request)))

        return guarded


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


async def _authenticate(request: Request) -> None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        token_digest = access.digest(token.strip())
    elif "leadline-session" in request.headers:
        token_digest = await run(request, access.token_of_session, session_secret(request))
    else:
        raise Unauthorized("Authorization: missing; send the header 'Authorization: Bearer TOKEN'")
    access.check_token(request.app.state.context, token_digest)
    request.state.token_digest = token_digest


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
