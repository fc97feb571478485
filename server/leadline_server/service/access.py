"""Who is calling: the holder of a token, or a browser that signed in with one."""

import hashlib
import hmac
import logging
import secrets

from ..domain.access import Caller, IssuedToken, NewToken, Tokens
from ..domain.errors import Conflict, NotFound, Unauthorized
from ..storage import access
from .context import Context

log = logging.getLogger("leadline")
SESSION_SECONDS = 14 * 24 * 3600


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def identify(context: Context, token_digest: str) -> Caller:
    """Asks the database each time, so that a revocation holds on every server at once."""
    if is_servers_own(context, token_digest):
        return Caller(token_digest)
    with context.database.read() as db:
        caller = access.holder(db, token_digest)
    if caller is None:
        raise Unauthorized("Authorization: this token is unknown or revoked; check LEADLINE_TOKEN")
    return caller


def is_servers_own(context: Context, token_digest: str) -> bool:
    return hmac.compare_digest(token_digest, context.administrator)


def create_token(context: Context, asked: NewToken) -> IssuedToken:
    token = f"leadline_{secrets.token_urlsafe(32)}"
    with context.database.write() as db:
        stored = access.add_token(db, asked, digest(token))
    if stored is None:
        raise Conflict(f"name: there is a token {asked.name}; revoke it, or use another name")
    log.info("Token %s created (%s)", asked.name, asked.role)
    return IssuedToken.model_validate(stored | {"token": token}, strict=False)


def tokens(context: Context) -> Tokens:
    with context.database.read() as db:
        return Tokens.model_validate({"tokens": access.all_tokens(db)}, strict=False)


def revoke_token(context: Context, name: str) -> None:
    with context.database.write() as db:
        if not access.remove_token(db, name):
            raise NotFound(f"token: there is none named {name}; list the tokens")
    log.info("Token %s revoked", name)


def sign_in(context: Context, token_digest: str) -> tuple[str, str]:
    """The two halves of a session's secret."""
    cookie, key = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    with context.database.write() as db:
        access.open_session(db, digest(cookie + key), token_digest, SESSION_SECONDS)
    return cookie, key


def identify_session(context: Context, secret: str) -> Caller:
    with context.database.read() as db:
        token_digest = access.token_of_session(db, digest(secret))
    if token_digest is None:
        raise Unauthorized("Leadline-Session: this session has ended; sign in again")
    return identify(context, token_digest)


def sign_out(context: Context, secret: str) -> None:
    with context.database.write() as db:
        access.close_session(db, digest(secret))
