"""Runs the service: as one or more processes of its own, or on a thread of another."""

import gc
import logging
import os
import socket
import ssl
import sys
import tempfile
import threading
from dataclasses import dataclass
from functools import partial

import torch
import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits
from uvicorn.supervisors import Multiprocess

from .api.app import create_app
from .api.metrics import SHARED_FOLDER
from .domain.errors import CannotStart
from .service.access import digest
from .service.cache import Caches
from .service.context import Context
from .storage.database import Database
from .storage.migrate import open_database

KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 25  # within the 30 that Kubernetes allows


@dataclass(frozen=True)
class Settings:
    db: str
    token: str
    host: str = "127.0.0.1"
    port: int = 0
    provable: bool = False  # the token is too random to guess, so clients may check that we hold it
    device: str = "cpu"
    workers: int = 1
    tls_cert: str | None = None
    tls_key: str | None = None
    owns_process: bool = False  # and so may set up its logging and threads


class Server:
    """Listens from the moment it is made, so a client that connects early just waits."""

    def __init__(self, settings: Settings) -> None:
        _check(settings)
        self._socket = _listen(settings.host, settings.port)
        try:
            self.database = open_database(settings.db)
            self.database.close()  # each process that serves makes its own connections
        except CannotStart:
            self._socket.close()
            raise
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        address = f"{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        self.url = f"{'https' if settings.tls_cert else 'http'}://{address}"
        self._config = uvicorn.Config(
            partial(_application, settings),
            factory=True,
            workers=settings.workers,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            lifespan="on",
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=60,  # importing torch on a busy machine takes a while
        )
        self._uvicorn = uvicorn.Server(self._config)
        self._thread = threading.Thread(target=self.run, name="leadline", daemon=True)

    def run(self) -> None:
        """Serve until a signal comes, then finish the calls in hand."""
        with self._socket:
            if self._config.workers == 1:
                self._uvicorn.run([self._socket])
                return
            with tempfile.TemporaryDirectory(prefix="leadline-metrics-") as folder:
                os.environ[SHARED_FOLDER] = folder
                Multiprocess(self._config, sockets=[self._socket]).run()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._uvicorn.should_exit = True
        self._thread.join()


def _application(settings: Settings) -> FastAPI:
    if settings.owns_process:
        logging.basicConfig(format="%(asctime)s %(levelname)s [%(process)d] %(message)s")
        logging.getLogger("leadline").setLevel(logging.INFO)
        # The matrices are small: more threads only fight each other and the training jobs.
        torch.set_num_threads(1)
        threadpool_limits(1)
        sys.setswitchinterval(0.001)  # so that a long fit lets quick calls through
        gc.set_threshold(20_000)  # a large import makes many objects, and little garbage
        gc.freeze()  # or each full collection would walk all of torch
    context = Context(Database(settings.db), digest(settings.token), Caches(settings.device))
    return create_app(context, settings.token if settings.provable else None, settings.workers > 1)


def _check(settings: Settings) -> None:
    if settings.workers < 1:
        raise CannotStart("--workers: give 1 or more")
    try:
        torch.ones(1, dtype=torch.float64, device=settings.device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise CannotStart(
            f"--device: cannot use {settings.device} ({cause}); leave it out"
        ) from None
    if settings.tls_key and not settings.tls_cert:
        raise CannotStart("--tls-key: give its certificate too, with --tls-cert")
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                settings.tls_cert, settings.tls_key, ""
            )
        except OSError as error:
            raise CannotStart(
                f"--tls-cert, --tls-key: give a PEM certificate and its unencrypted key ({error})"
            ) from None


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
