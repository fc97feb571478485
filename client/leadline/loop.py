"""The whole tuning loop of one worker."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from .errors import (
    AuthenticationError,
    InvalidInputError,
    NotFoundError,
    StudyDone,
    TooManyFailuresError,
    UnavailableError,
    WaitTimeoutError,
)
from .progress import Progress
from .results import Value
from .trial import Trial

if TYPE_CHECKING:
    from .study import Study

log = logging.getLogger("leadline")
Objective = Callable[[Trial], Value | None]
FAILURES_BEFORE_ANY_RESULT = 5
FAILURES_LATER = 20  # the script has worked, so these are more likely bad settings


def optimize(
    study: "Study",
    objective: Objective,
    n_trials: int | None,
    timeout: float | None,
    progress: bool,
    failures_in_a_row: int | None,
) -> None:
    bar, streak = Progress(study, n_trials, progress), Streak(study, failures_in_a_row)
    try:
        for trial in islice(_trials(study, timeout), n_trials):
            error = _run(objective, trial)
            bar.update(trial)
            streak.note(trial, error)
        bar.finish()
    finally:
        bar.close()


class Streak:
    """Halts a worker whose trials keep failing."""

    def __init__(self, study: "Study", most: int | None = None) -> None:
        self._study, self._most, self._count = study, most, 0

    def note(self, trial: Trial, cause: Exception | None = None) -> None:
        self._count = self._count + 1 if trial.state == "failed" else 0
        if self._count and self._count >= (self._most or self._tolerance()):
            why = self._study.call("GET", f"/trials/{trial.number}")["failure"]
            message = f"{self._count} trials failed in a row; trial {trial.number}: {why}"
            raise TooManyFailuresError(message) from cause

    def _tolerance(self) -> int:
        counts = self._study.info()["counts"]
        worked = counts["complete"] + counts["pruned"]
        return FAILURES_LATER if worked else FAILURES_BEFORE_ANY_RESULT


def next_trial(study: "Study", timeout: float) -> Trial | None:
    """None once the study is done, unless failures ended it."""
    try:
        return study.ask(timeout=timeout)
    except StudyDone as done:
        if str(done).endswith("raise max_failures"):
            raise TooManyFailuresError(str(done)) from None
        return None


def _trials(study: "Study", timeout: float | None) -> Iterator[Trial]:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    with contextlib.suppress(WaitTimeoutError):
        while (left := deadline - time.monotonic()) > 0 and (trial := next_trial(study, left)):
            yield trial


def _run(objective: Objective, trial: Trial) -> Exception | None:
    """The exception that failed the trial, if one did."""
    trial.in_loop = True
    try:
        with trial:
            value = objective(trial)
            if value is not None:
                trial.tell(value)
                if trial.state == "failed":
                    log.warning("Trial %d failed: its value was %s", trial.number, value)
                return None
            if not trial.ended:
                trial.heartbeat()  # a child process may have told it
            if not trial.ended:
                raise InvalidInputError("the objective returned None; return the trial's value")
    except (AuthenticationError, NotFoundError, UnavailableError):
        raise
    except Exception as error:
        log.warning("Trial %d raised %s: %s", trial.number, type(error).__name__, error)
        return error
    return None
