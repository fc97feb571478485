"""What a server does between calls: it expires leases, and keeps its caches in bounds."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from multiprocessing.process import BaseProcess

from ..domain.errors import Unavailable
from ..service import leases
from ..service.context import Context
from .metrics import EXPIRED_LEASES

log = logging.getLogger("leadline")


@asynccontextmanager
async def upkeep(context: Context, supervised: bool) -> AsyncIterator[None]:
    stopping = threading.Event()
    parent = multiprocessing.parent_process() if supervised else None
    thread = threading.Thread(target=_tend, args=(context, stopping, parent), daemon=True)
    thread.start()
    yield
    stopping.set()
    thread.join()
    context.database.close()
    log.info("Stopped")


def _tend(context: Context, stopping: threading.Event, parent: BaseProcess | None) -> None:
    while not stopping.wait(leases.TICK_SECONDS):
        if parent and not parent.is_alive():  # killed, and an orphan would keep its port
            os.kill(os.getpid(), signal.SIGTERM)
        try:
            context.caches.trim()
            EXPIRED_LEASES.inc(leases.expire(context))
        except Unavailable:
            pass  # logged already; the leases stand still
        except Exception:
            log.exception("Could not expire leases")
