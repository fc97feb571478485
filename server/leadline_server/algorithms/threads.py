"""Keeps a fit to one core, even in a process whose own code is set to use many.

The matrices are small, so more threads only fight each other and the training jobs.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_limiting_blas = threading.Lock()


@contextmanager
def one_core() -> Iterator[None]:
    """For the server's own threads only, since torch stays limited on them."""
    _limit_torch()
    with ExitStack() as stack:
        # This limit is the whole process's. Whoever set one meanwhile would later restore ours.
        if _program_has_one_thread() and _limiting_blas.acquire(blocking=False):
            stack.callback(_limiting_blas.release)
            stack.enter_context(_blas().limit(limits=1))
        yield


def _limit_torch() -> None:
    if (usual := torch.get_num_threads()) > 1:
        torch.set_num_threads(1)
        # That also set the number that new threads start with, which only another can put back.
        other = threading.Thread(target=torch.set_num_threads, args=[usual])
        other.start()
        other.join()


def _program_has_one_thread() -> bool:
    """If so, it is presumably waiting for this fit. Helpers, such as ours, are daemons."""
    return sum(not thread.daemon for thread in threading.enumerate()) <= 1


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
