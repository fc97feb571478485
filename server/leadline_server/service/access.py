"""Who is calling: the holder of a token, or a browser that signed in with one."""

import hashlib
import hmac
import secrets

from ..domain.errors import Unauthorized
from ..storage import access
from .context import Context

SESSION_SECONDS = 14 * 24 * 3600


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def check_token(context: Context, token_digest: str) -> None:
    if not hmac.compare_digest(token_digest, context.administrator):
        raise Unauthorized("Authorization: this is not the server's token; check LEADLINE_TOKEN")


def sign_in(context: Context, token_digest: str) -> tuple[str, str]:
    """The two halves of a session's secret."""
    cookie, key = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    with context.database.write() as db:
        access.open_session(db, digest(cookie + key), token_digest, SESSION_SECONDS)
    return cookie, key


def token_of_session(context: Context, secret: str) -> str:
    with context.database.read() as db:
        token_digest = access.token_of_session(db, digest(secret))
    if token_digest is None:
        raise Unauthorized("Leadline-Session: this session has ended; sign in again")
    return token_digest


def sign_out(context: Context, secret: str) -> None:
    with context.database.write() as db:
        access.close_session(db, digest(secret))
