"""The token and address that an account's own server leaves for that account's clients."""

import contextlib
import hmac
import ipaddress
import os
import secrets
import socket
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from platformdirs import user_config_path


def token_file() -> Path:
    return user_config_path("leadline") / "token"


def saved_token() -> str | None:
    return _read(token_file())


def saved_url() -> str | None:
    return _read(token_file().with_name("url"))


def own_token() -> str:
    """The account's token, which the first caller makes."""
    if saved_token() is None:
        # A link never replaces a file, so servers that start together agree on one token.
        with contextlib.suppress(FileExistsError):
            _write(token_file(), secrets.token_urlsafe(32), os.link)
    token_file().chmod(0o600)
    if (token := saved_token()) is None:
        raise OSError(f"{token_file()} is empty; delete it to get a new token")
    return token


def save_url(url: str) -> None:
    _write(token_file().with_name("url"), url, os.replace)


def proof(token: str, challenge: str, address: Sequence[Any]) -> str:
    """Shows that the server at an address holds a token, without giving the token away.

    The address is signed too, so that another listener cannot pass on the real server's answer.
    """
    ip = ipaddress.ip_address(address[0])
    machine = socket.gethostname() if ip.is_loopback else ""
    message = f"{machine} {ip} {address[1]} {challenge}"
    return hmac.new(token.encode(), message.encode(), "sha256").hexdigest()


def _read(path: Path) -> str | None:
    try:
        return path.read_text().strip() or None
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def _write(path: Path, text: str, publish: Callable[[str, Path], None]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)  # readable by its owner alone
    try:
        with open(descriptor, "w") as file:
            print(text, file=file, flush=True)
            os.fsync(descriptor)
        publish(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
