"""A trial in a worker's hands."""

import contextlib
import logging
import signal
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from .errors import ConflictError, InvalidInputError, LeadlineError, Pruned, UnavailableError
from .heart import heart_for
from .results import Metrics, Value, failure, is_finite, measurement

if TYPE_CHECKING:
    from .study import Study

log = logging.getLogger("leadline")
STOP_CODES = (None, 0, 128 + signal.SIGINT, 128 + signal.SIGTERM)
LEAVING_PATIENCE = 3.0  # after that, the lease does the job


@dataclass
class Trial:
    """As a context manager, it reports whatever exception ends the block, and lets it go on.

    Ctrl-C and SIGTERM hand the trial back instead, for another worker to run.
    """

    study: "Study" = field(repr=False, compare=False)
    number: int
    params: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    attempt: int = 1
    reason: str = ""
    state: str = "running"
    value: float | None = None
    versus: dict[str, Any] | None = None  # in a paired study, tell f(params) - f(versus)
    lease_seconds: float = field(default=0, repr=False)  # 0: no heartbeats
    shared: bool = field(default=False, repr=False)  # asked for by key, so another may tell it

    def __post_init__(self) -> None:
        self.ended = self.state != "running"  # for this worker; nothing more is wanted of it
        self.in_loop = False  # of `optimize`
        self.cut_short = False  # told to stop at its last step, so it presumably did
        self._heard_stop = False
        if self.lease_seconds and not self.ended:
            heart_for(self.study.url).hold(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def tell(
        self,
        value: Value,
        *,
        sem: SupportsFloat | None = None,
        metrics: Metrics | None = None,
    ) -> None:
        """Report the result. NaN or infinity fails the trial."""
        if self.in_loop and self.cut_short:
            return  # what a stopped objective has then is no final value
        result = measurement(self.study.objective_names, value, sem, metrics)
        with telling([self], [result]):
            self._send("report", result)

    def report(
        self,
        value: Value,
        *,
        step: int,
        sem: SupportsFloat | None = None,
        metrics: Metrics | None = None,
    ) -> bool:
        """Report progress. True means that the trial has ended, so training can stop."""
        if step is None:  # the server would take it for the final value
            raise InvalidInputError("step: give a whole number, or call tell for the final value")
        result = measurement(self.study.objective_names, value, sem, metrics)
        stop = self._send("report", result | {"step": step})
        # After a NaN the run has ended by itself, and may still return its best value.
        self.cut_short = stop and not self._heard_stop and is_finite(result)
        self._heard_stop |= stop
        return stop

    def fail(self, why: str | BaseException) -> None:
        self._send("report", failure(why))

    def prune(self) -> None:
        self._send("report", {"pruned": True})

    def release(self) -> None:
        """Hand the trial back at once, to be run again with the same parameters and seed."""
        self._end()
        with contextlib.suppress(LeadlineError):
            self._send("release", {}, LEAVING_PATIENCE)

    def heartbeat(self) -> None:
        """The SDK does this by itself."""
        if (receipt := self._call("heartbeat", {}, patience=0))["stop"]:
            self.state = receipt["state"]
            self._end()

    def __enter__(self) -> Self:
        # By default SIGTERM ends Python on the spot, and no block is left.
        on_main = threading.current_thread() is threading.main_thread()
        self._catches_sigterm = on_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        if self._catches_sigterm:
            signal.signal(signal.SIGTERM, _exit_on_signal)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        if self._catches_sigterm and signal.getsignal(signal.SIGTERM) is _exit_on_signal:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not self.ended:
            with contextlib.suppress(ConflictError):  # it was told through another object
                self._leave(error)
            self._end()
        return isinstance(error, Pruned)

    def _leave(self, error: BaseException | None) -> None:
        told_to_stop = isinstance(error, SystemExit) and error.code in STOP_CODES
        if isinstance(error, Pruned):
            self.prune()
        elif told_to_stop or isinstance(error, KeyboardInterrupt):
            self.release()
        elif error or not self.shared:
            self.fail(error or "the job ended without telling a result")

    def _send(self, action: str, body: dict[str, Any], patience: float | None = None) -> bool:
        return self.take_receipt(self._call(action, body, patience))

    def take_receipt(self, receipt: dict[str, Any]) -> bool:
        self.state = receipt["state"]
        if receipt["stop"]:
            self._end()
        return bool(receipt["stop"])

    def _call(self, action: str, body: dict[str, Any], patience: float | None) -> Any:
        path, body = f"/trials/{self.number}/{action}", body | {"attempt": self.attempt}
        return self.study.call("POST", path, body, patience=patience)

    def _end(self) -> None:
        self.ended = True
        heart_for(self.study.url).drop(self)


@contextlib.contextmanager
def telling(trials: Sequence[Trial], results: Sequence[dict[str, Any]]) -> Iterator[None]:
    """Around the call that sends final results."""
    pairs = list(zip(trials, results, strict=True))
    for trial, result in pairs:
        named = result["values"] if isinstance(result.get("values"), dict) else ()
        trial.study.check_reported([*result.get("metrics", ()), *named])
    try:
        yield
    except (UnavailableError, KeyboardInterrupt, SystemExit):
        for trial, result in pairs:
            value = result.get("value", result.get("values"))
            log.error("Trial %d may not have been told its value, %r", trial.number, value)
        raise
    for trial, result in pairs:
        trial.value = result.get("value") if trial.state == "complete" else None


def _exit_on_signal(number: int, _: object) -> None:
    raise SystemExit(128 + number)
