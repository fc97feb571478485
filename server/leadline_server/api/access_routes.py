"""Signing a browser in and out."""

from fastapi import Request, Response

from ..domain.fields import Model
from ..service import access
from .calls import run
from .guard import cookie_name, guarded_router, session_secret

router = guarded_router()


class Session(Model):
    key: str


@router.post("/session")
async def sign_in(request: Request, response: Response) -> Session:
    """Sets a cookie, which works only with this key in the header `Leadline-Session`."""
    cookie, key = await run(request, access.sign_in, request.state.token_digest)
    encrypted = request.headers.get("origin", request.url.scheme).startswith("https")
    # With no path, the browser keeps it to this folder, whatever prefix a proxy has added.
    response.set_cookie(
        cookie_name(request),
        cookie,
        access.SESSION_SECONDS,
        path=None,
        secure=encrypted,
        httponly=True,
        samesite="strict",
    )
    return Session(key=key)


@router.delete("/session", status_code=204)
async def sign_out(request: Request) -> None:
    await run(request, access.sign_out, session_secret(request))
