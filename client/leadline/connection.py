"""Calls to one server, repeated until it answers. Every call is safe to repeat."""

import contextlib
import hmac
import json
import logging
import os
import random
import secrets
import ssl
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any

import httpx

from . import account
from .errors import AuthenticationError, InvalidInputError, UnavailableError, refusal
from .wire import encoded

log = logging.getLogger("leadline")
DEFAULT_URL = "http://127.0.0.1:8642"
FIRST_PATIENCE = 30.0  # a wrong address should show soon
PATIENCE = 3600.0  # but a result is worth waiting out an outage for
LONGEST_PAUSE = 5.0
HURRIED_TIMEOUT = 10.0
HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
TRY_AGAIN = (429, 502, 503, 504)


class _NewConnection(Exception):
    """Stops a request before its first byte, until the listener has proved itself."""


class _Session:
    """One thread's own HTTP client. A forked child must not share its parent's sockets."""

    def __init__(self, http: httpx.Client) -> None:
        self.http, self.pid = http, os.getpid()
        self.close = weakref.finalize(self, http.close)


class Connection:
    gone = ""  # why the server will never answer again, if that is known

    def __init__(
        self,
        url: str | None,
        token: str | None,
        timeout: float,
        patience: float | None,
        ca: str | os.PathLike[str] | None,
    ) -> None:
        self.url = _checked_url(url or os.getenv("LEADLINE_URL") or account.saved_url())
        self._token = (token or os.getenv("LEADLINE_TOKEN", "")).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InvalidInputError("token: it has characters that no token has; copy it again")
        self._timeout, self._patience = timeout, patience
        self._ca = ca or os.getenv("LEADLINE_CA") or None
        self._has_answered = False
        self._threads = threading.local()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_threads": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _threads=threading.local())

    def close(self) -> None:
        self._threads = threading.local()  # each session closes as it is dropped

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Mapping[str, Any] | None = None,
        study_id: str | None = None,
        patience: float | None = None,
    ) -> Any:
        if self.gone:
            raise UnavailableError(self.gone)
        timeout = self._timeout
        if patience is None:
            usual = PATIENCE if self._has_answered else FIRST_PATIENCE
            patience = usual if self._patience is None else self._patience
        else:  # a caller in a hurry will not wait long for one answer either
            timeout = max(patience, HURRIED_TIMEOUT)
        # Built whole, since merging in a client's defaults is a good part of a quick call's time.
        request = httpx.Request(
            method,
            f"{self.url}/v1{path}",
            params=query or None,
            content=None if body is None else encoded(body),
            headers=HEADERS | ({"Leadline-Study-Id": study_id} if study_id else {}),
            extensions={"timeout": httpx.Timeout(timeout, connect=10).as_dict()},
        )
        response = self._persist(request, patience)
        if response.is_success and response.headers.get("content-type", "").startswith("text/csv"):
            return response.text
        if response.is_success:
            with contextlib.suppress(ValueError):
                return None if response.status_code == 204 else response.json()
        unlike = f"{self.url} answered {response.status_code}, but not as Leadline does"
        raise refusal(response.status_code, _detail(response) or unlike)

    def _persist(self, request: httpx.Request, patience: float) -> httpx.Response:
        deadline = time.monotonic() + patience
        pause, warned = 0.05, False
        while True:
            asked_pause = 0.0
            try:
                response = self._send(request)
                if response.status_code not in TRY_AGAIN:
                    self._has_answered = True
                    return response
                cause = f"{response.status_code}: {_detail(response) or response.reason_phrase}"
                retry_after = response.headers.get("Retry-After", "")
                asked_pause = float(retry_after) if retry_after.isdecimal() else 0.0
            except (httpx.TransportError, _NewConnection) as error:
                cause = str(error) or type(error).__name__
                if "CERTIFICATE_VERIFY_FAILED" in cause:
                    raise AuthenticationError(
                        f"{self.url} is not trusted ({cause}). For a private certificate"
                        " authority, set LEADLINE_CA to its PEM file."
                    ) from None
            wait = asked_pause + pause * random.SystemRandom().uniform(0.5, 1)
            if time.monotonic() + wait > deadline:
                raise UnavailableError(
                    f"No answer from {self.url} ({cause}). Start `leadline serve`, or set"
                    " LEADLINE_URL to where it runs (https:// if it has TLS)."
                )
            if pause > 1 and not warned:
                log.warning("No answer from %s (%s); trying again", self.url, cause)
                warned = True
            time.sleep(wait)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _send(self, request: httpx.Request) -> httpx.Response:
        http, token = self._http(), self._token or account.saved_token()
        if token is None:
            http.get(f"{self.url}/healthz")  # a server that is starting makes the token first
            token = account.saved_token()
        if token is None:
            raise AuthenticationError(f"No token for {self.url}; set LEADLINE_TOKEN")
        request.headers["Authorization"] = f"Bearer {token}"
        if self._token:
            return http.send(request)
        # Anyone may be listening on a shared machine, so the account's token goes only down a
        # connection whose other end has shown that it holds that token already.
        request.extensions["trace"] = _refuse_new_connection
        try:
            return http.send(request)
        except _NewConnection:
            self._challenge(http, token)
            return http.send(request)

    def _challenge(self, http: httpx.Client, token: str) -> None:
        challenge, proven = secrets.token_hex(16), False
        try:
            with http.stream("GET", f"{self.url}/healthz?challenge={challenge}") as response:
                address = response.extensions["network_stream"].get_extra_info("server_addr")
                given = json.loads(response.read())["proof"]
            proven = hmac.compare_digest(given, account.proof(token, challenge, address))
        except (ValueError, LookupError, TypeError):
            pass
        finally:
            if not proven:
                self._threads.session = None  # so that nothing else uses this connection
        if not proven:
            raise AuthenticationError(
                f"{self.url} is not a server that this account started, so the token in"
                f" {account.token_file()} was not sent. Set LEADLINE_TOKEN to that server's token."
            )

    def _http(self) -> httpx.Client:
        session = getattr(self._threads, "session", None)
        if session is None or session.pid != os.getpid():
            url = httpx.URL(self.url)
            direct = not self._token or url.host in ("127.0.0.1", "::1", "localhost")
            http = httpx.Client(
                timeout=httpx.Timeout(self._timeout, connect=10),
                # Loading the certificate authorities takes longer than many calls.
                verify=_trust(self._ca) if url.scheme == "https" else False,
                trust_env=not direct,  # a proxy would see the token
                limits=httpx.Limits(keepalive_expiry=60),
            )
            session = self._threads.session = _Session(http)
        return session.http


def _detail(response: httpx.Response) -> str | None:
    try:
        return str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        return None


def _trust(ca: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca) if ca else httpx.create_ssl_context()
    except OSError as error:
        raise InvalidInputError(f"ca: {ca} is not a PEM certificate file ({error})") from None


def _refuse_new_connection(event: str, _: Any) -> None:
    if event == "connection.connect_tcp.started":
        raise _NewConnection


def _checked_url(url: str | None) -> str:
    url = (url or DEFAULT_URL).strip().rstrip("/").removesuffix("/v1")
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host:
            return url
    except httpx.InvalidURL:
        pass
    raise InvalidInputError(f"url: {url!r} is not an address such as {DEFAULT_URL}")
