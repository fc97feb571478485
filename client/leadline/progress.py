"""A worker's progress bar."""

import math
import time
from typing import TYPE_CHECKING, Any

from .trial import Trial

if TYPE_CHECKING:
    from .study import Study

REFRESH_SECONDS = 0.5


class Progress:
    """Shows the whole study against its budget, or else this worker's own trials."""

    def __init__(self, study: "Study", n_trials: int | None, shown: bool) -> None:
        self._study, self._shown = study, shown
        self._best: float | None = None
        self._refreshed = -math.inf
        if shown:
            from tqdm import tqdm  # slow to import

            info = study.info()
            self._whole_study = n_trials is None
            self._better = min if info["direction"] == "minimize" else max
            total, done = (info["budget"], info["spent"]) if self._whole_study else (n_trials, 0)
            self._bar: Any = tqdm(desc=study.name, total=total, initial=done, unit="trial")

    def update(self, trial: Trial) -> None:
        if not self._shown:
            return
        if trial.value is not None:
            so_far = trial.value if self._best is None else self._best
            self._best = self._better(so_far, trial.value)
            self._bar.set_postfix_str(f"best here {self._best:.5g}", refresh=False)
        if self._whole_study and time.monotonic() - self._refreshed > REFRESH_SECONDS:
            info, self._refreshed = self._study.info(), time.monotonic()
            self._bar.total = info["budget"]
            self._bar.update(info["spent"] - self._bar.n)
        else:
            self._bar.update(trial.state != "failed" or not self._whole_study)

    def say(self, text: str) -> None:
        if self._shown:
            self._bar.set_postfix_str(text)

    def finish(self) -> None:
        """Count what other workers did while this one waited."""
        if self._shown and self._whole_study:
            self._bar.update(self._study.info()["spent"] - self._bar.n)

    def close(self) -> None:
        if self._shown:
            self._bar.close()
