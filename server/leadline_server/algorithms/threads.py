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


@cache
def _pools(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


@contextmanager
def one_core() -> Iterator[None]:
    torch.get_num_threads()  # a thread's first call to torch would undo its limit
    with _pools("openmp").limit(limits=1), ExitStack() as stack:
        # This limit is the whole process's. A second fit would restore the first one's.
        if _limiting_blas.acquire(blocking=False):
            stack.callback(_limiting_blas.release)
            stack.enter_context(_pools("blas").limit(limits=1))
        yield
