"""The same server, on a thread of this process: for notebooks and single scripts."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .client import Client
from .errors import LeadlineError
from .garbage import uncollected

if TYPE_CHECKING:
    from leadline_server.server import Server


@contextmanager
def server_side() -> Iterator[None]:
    """Around the import and use of the server's own code, so that its troubles read as ours."""
    try:
        from leadline_server.domain.errors import CannotStart

        yield
    except ModuleNotFoundError as error:
        raise LeadlineError(
            f"The server needs {error.name}, which is not installed. Install leadline[server]:"
            ' in a checkout, run  pip install ".[server]"'
        ) from None
    except CannotStart as error:
        raise LeadlineError(str(error)) from None


@uncollected()  # loading torch and the rest takes a fifth less
def make_server(**settings: Any) -> "Server":
    with server_side():
        from leadline_server.server import Server, Settings

        return Server(Settings(**settings))


class LocalClient(Client):
    """Owns its server. A copy in another process is a plain client of that server."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from multiprocessing.util import Finalize  # which a plain client need not load

        self._owner = os.getpid()
        self.token = secrets.token_urlsafe(32)
        server = make_server(db=os.fspath(path), token=self.token)
        server.start()
        # torch aborts a process that ends in mid-fit. Unlike atexit, this waits for its workers.
        self._stop: Finalize[None] | None = Finalize(None, server.stop, exitpriority=-1)
        # This server never comes back once it has gone, so there is no outage to wait out.
        super().__init__(server.url, self.token, patience=5)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stop": None}

    def close(self) -> None:
        super().close()
        if self._stop and self._owner == os.getpid():
            self._stop()
            self.connection.gone = (
                "This local client is closed, and its server has stopped. Use it inside its `with`"
                " block, or call leadline.local again."
            )


def local(path: str | os.PathLike[str] = "leadline.db") -> LocalClient:
    """Start a server on a SQLite file or a database URL. It stops when the client closes."""
    return LocalClient(path)
