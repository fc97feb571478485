"""Runs the service: as a process of its own, or on a thread of another."""

import logging
import os
import socket
import threading

import torch
import uvicorn
from threadpoolctl import threadpool_limits

from .api.app import create_app
from .domain.errors import CannotStart
from .service.access import digest
from .service.cache import Caches
from .service.context import Context
from .storage.migrate import open_database

KEEP_ALIVE_SECONDS = 75


class Server:
    """Listens from the moment it is made, so a client that connects early just waits."""

    def __init__(
        self, db: str, host: str, port: int, token: str, provable: bool = False, device: str = "cpu"
    ) -> None:
        _check_device(device)
        self._socket = _listen(host, port)
        try:
            self.database = open_database(db)
        except CannotStart:
            self._socket.close()
            raise
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        bracketed = f"[{reachable}]" if ":" in reachable else reachable
        self.url = f"http://{bracketed}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            create_app(Context(self.database, digest(token), Caches(device)), token, provable),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, name="leadline", daemon=True)

    def run(self) -> None:
        """Serve until a signal comes. The process is ours to configure."""
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        # The matrices are small: more threads only fight each other and the training jobs.
        torch.set_num_threads(1)
        threadpool_limits(1)
        self._run()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._uvicorn.should_exit = True
        self._thread.join()

    def _run(self) -> None:
        try:
            self._uvicorn.run([self._socket])
        finally:
            self._socket.close()
            self.database.close()


def _check_device(device: str) -> None:
    try:
        torch.ones(1, dtype=torch.float64, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise CannotStart(f"--device: cannot use {device} ({cause}); leave it out") from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CannotStart(
            f"Cannot listen on {host} port {port}: {error}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A forked worker must not keep the port open after the server has gone.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=listener.close)
    return listener
