"""Named tokens, and signing a browser in and out."""

from fastapi import Request, Response

from ..domain.access import IssuedToken, NewToken, Tokens
from ..domain.definition import StudyName
from ..domain.fields import Model
from ..service import access
from .calls import run
from .guard import cookie_name, guarded_router, needs, session_secret

router = guarded_router()
OWNER = needs("administrator", whole_server=True)


class Session(Model):
    key: str


@router.post("/session", openapi_extra=needs("read-only"))
async def sign_in(request: Request, response: Response) -> Session:
    """Sets a cookie, which works only with this key in the header `Leadline-Session`."""
    cookie, key = await run(request, access.sign_in, request.state.caller.digest)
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


@router.delete("/session", status_code=204, openapi_extra=needs("read-only"))
async def sign_out(request: Request) -> None:
    await run(request, access.sign_out, session_secret(request))


@router.post("/tokens", status_code=201, openapi_extra=OWNER)
async def create_token(request: Request, asked: NewToken) -> IssuedToken:
    return await run(request, access.create_token, asked)


@router.get("/tokens", openapi_extra=OWNER)
async def list_tokens(request: Request) -> Tokens:
    return await run(request, access.tokens)


@router.delete("/tokens/{token}", status_code=204, openapi_extra=OWNER)
async def revoke_token(request: Request, token: StudyName) -> None:
    """By its name."""
    await run(request, access.revoke_token, token)
