"""The whole tuning loop of one worker."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, SupportsFloat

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
from .trial import Trial

if TYPE_CHECKING:
    from .study import Study

log = logging.getLogger("leadline")
Objective = Callable[[Trial], SupportsFloat | None]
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
    bar = Progress(study, n_trials, progress)
    streak = 0
    try:
        for trial in islice(_trials(study, timeout), n_trials):
            error = _run(objective, trial)
            streak = streak + 1 if trial.state == "failed" else 0
            bar.update(trial)
            if streak and streak >= (failures_in_a_row or _tolerance(study)):
                raise _halted(study, trial, streak) from error
        bar.finish()
    finally:
        bar.close()


def _trials(study: "Study", timeout: float | None) -> Iterator[Trial]:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    try:
        while (left := deadline - time.monotonic()) > 0:
            yield study.ask(timeout=left)
    except WaitTimeoutError:
        return
    except StudyDone as done:
        if "max_failures" in str(done):
            raise TooManyFailuresError(str(done)) from None


def _run(objective: Objective, trial: Trial) -> Exception | None:
    """The exception that failed the trial, if one did."""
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


def _tolerance(study: "Study") -> int:
    counts = study.info()["counts"]
    return FAILURES_LATER if counts["complete"] + counts["pruned"] else FAILURES_BEFORE_ANY_RESULT


def _halted(study: "Study", trial: Trial, streak: int) -> TooManyFailuresError:
    why = study.call("GET", f"/trials/{trial.number}")["failure"]
    return TooManyFailuresError(f"{streak} trials failed in a row; trial {trial.number}: {why}")
