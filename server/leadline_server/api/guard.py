"""What a call passes before its route runs: the token first, then the body's size and syntax."""

import hmac
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from ..domain import limits
from ..domain.errors import Refusal, TooLarge, Unauthorized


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
            _check_token(request)
            return await handle(JsonRequest(request, await _bounded_body(request)))

        return guarded


def _check_token(request: Request) -> None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthorized("Authorization: missing; send the header 'Authorization: Bearer TOKEN'")
    if not hmac.compare_digest(token.strip().encode(), request.app.state.token.encode()):
        raise Unauthorized("Authorization: this is not the server's token; check LEADLINE_TOKEN")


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
