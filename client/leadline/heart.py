"""Tells the server, from a background thread, that this process still works on its trials."""

import contextlib
import math
import os
import threading
import time
import weakref
from typing import TYPE_CHECKING

from .errors import LeadlineError, NotFoundError

if TYPE_CHECKING:
    from .trial import Trial

BEATS_A_LEASE = 5


class Heart:
    """Holds trials weakly: one that the program has let go of can never be finished."""

    def __init__(self) -> None:
        self._due: dict[int, tuple[weakref.ref[Trial], float]] = {}
        self._changed = threading.Condition()
        self._wakes_at = -math.inf
        self._thread: threading.Thread | None = None

    def hold(self, trial: "Trial") -> None:
        due = time.monotonic() + trial.lease_seconds / BEATS_A_LEASE
        with self._changed:
            self._due[id(trial)] = weakref.ref(trial), due
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="leadline", daemon=True)
                self._thread.start()
            elif due < self._wakes_at:
                self._changed.notify()

    def drop(self, trial: "Trial") -> None:
        with self._changed:
            self._due.pop(id(trial), None)

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._due:
                    self._thread = None
                    return
                key, (held, self._wakes_at) = min(self._due.items(), key=lambda item: item[1][1])
                if (pause := self._wakes_at - time.monotonic()) > 0:
                    self._changed.wait(pause)
                    continue
                del self._due[key]
            self._beat(held())

    def _beat(self, trial: "Trial | None") -> None:
        if trial is None or trial.ended:
            return
        self.hold(trial)
        with contextlib.suppress(LeadlineError):  # the next beat is the retry
            try:
                trial.heartbeat()
            except NotFoundError:
                self.drop(trial)


_hearts: dict[tuple[int, str], Heart] = {}


def heart_for(url: str) -> Heart:
    """One for each server, so that a dead one delays no other. A forked child starts with none."""
    return _hearts.setdefault((os.getpid(), url), Heart())
