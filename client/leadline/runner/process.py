"""One run of a program, in a process group of its own, with its output logged."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

LONGEST_LINE = 2**16
TAIL_LINES = 20
LAST_OUTPUT_SECONDS = 2  # a daemon that left the group may hold the pipe open for ever


class Process:
    """It is watched on threads of its own, so that a server's outage holds up neither its output
    nor its timeout. `on_line` and `on_exit` are called from those.
    """

    def __init__(
        self,
        words: list[str],
        env: dict[str, str],
        log: Path,
        timeout: float | None,
        grace: float,
        on_line: Callable[[str], None],
        on_exit: Callable[[], None],
    ) -> None:
        self._grace, self.timed_out, self.seconds = grace, False, 0.0
        self._stopping = False
        self.tail: deque[str] = deque(maxlen=TAIL_LINES)
        self._over, self._started = threading.Event(), time.perf_counter()
        self._child = subprocess.Popen(
            words,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._reader = _in_background(lambda: self._read(log, on_line))
        _in_background(lambda: self._watch(on_exit))
        if timeout:
            _in_background(lambda: self._time_out(timeout))

    @property
    def code(self) -> int:
        return self._child.returncode

    @property
    def over(self) -> bool:
        return self._over.is_set()

    def send(self, number: int) -> None:
        if not self._over.is_set():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, number)

    def stop(self, number: int = signal.SIGTERM) -> None:
        """Asks it to end, and kills it if it has not after the grace."""
        self._stopping = True
        self.send(number)
        _in_background(self._kill_after_grace)

    def _kill_after_grace(self) -> None:
        self._over.wait(self._grace)
        self.send(signal.SIGKILL)

    def _time_out(self, seconds: float) -> None:
        if not self._over.wait(min(seconds, threading.TIMEOUT_MAX)):
            self.timed_out = True
            self.stop()

    def _watch(self, on_exit: Callable[[], None]) -> None:
        self._child.wait()
        self.seconds = time.perf_counter() - self._started
        # A wrapper script dies at once, while its child may still be saving a checkpoint.
        self._reader.join(self._grace if self._stopping else LAST_OUTPUT_SECONDS)
        self.send(signal.SIGKILL)
        self._over.set()
        self._reader.join(LAST_OUTPUT_SECONDS)
        on_exit()

    def _read(self, log: Path, on_line: Callable[[str], None]) -> None:
        assert self._child.stdout is not None
        with self._child.stdout as pipe, log.open("ab", buffering=0) as out:
            while chunk := pipe.readline(LONGEST_LINE):
                with contextlib.suppress(OSError):  # a full disk should not cost the result
                    out.write(chunk)
                line = chunk.decode(errors="replace")
                self.tail.append(line.rstrip().rpartition("\r")[2][:400])
                on_line(line)


def _in_background(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
