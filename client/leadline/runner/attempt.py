"""Runs one trial's command, reports its steps, and tells its result."""

import queue
import shlex
import signal
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import LeadlineError
from ..trial import Trial
from .job import RUN_TIME, Launch
from .process import Process
from .scores import Found, Scores

if TYPE_CHECKING:
    from .slots import Slots

# A scheduler signals every process at once, and the program may be the first to notice.
SIGNAL_RACE_SECONDS = 0.5
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Attempt:
    def __init__(self, slots: "Slots", trial: Trial, gpu: str | None) -> None:
        self._slots, self._trial, self._job = slots, trial, slots.job
        self._folder = slots.folder / f"trial-{trial.number}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._log = self._folder / "output.log"
        names = list(slots.info["space"])
        self._launch = Launch(
            self._job, names, trial.params, trial.number, trial.seed, trial.attempt, self._folder
        )
        self._launch.env |= {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        self._file = (
            Path(self._launch.filled(self._job.metric.file)) if self._job.metric.file else None
        )
        self._scores = Scores(
            self._job.metric, slots.metrics, 1 if slots.info["direction"] == "minimize" else -1
        )
        self._steps: queue.SimpleQueue[tuple[int, Found] | None] = queue.SimpleQueue()
        self._held: list[tuple[int, Found]] | None = None if slots.info["max_steps"] else []

    def run(self) -> None:
        trial, stale = self._trial, _written_at(self._file)
        with self._log.open("a") as log:
            print(f"# attempt {trial.attempt}: {shlex.join(self._launch.words)}", file=log)
        with self._slots.watching(self._start) as process:
            self._follow(process)
            interrupted = self._slots.interrupted.is_set()
        if trial.ended:
            return
        by_signal = any(process.code in (-number, 128 + number) for number in ENDING_SIGNALS)
        if interrupted or (
            by_signal
            and not process.timed_out
            and self._slots.interrupted.wait(SIGNAL_RACE_SECONDS)
        ):
            trial.release()
        elif process.timed_out:
            self._fail(process, f"it ran past the timeout of {self._job.timeout:g} s")
        elif process.code:
            code = process.code
            self._fail(
                process,
                f"it exited with status {code}"
                if code > 0
                else f"it was killed: {signal.strsignal(-code)}",
            )
        elif self._file and _written_at(self._file) == stale:
            self._fail(process, f"it did not write {self._file}")
        else:
            self._tell(process)

    def _start(self) -> Process:
        def on_line(line: str) -> None:
            if not self._file and (step := self._scores.read(line)):
                self._steps.put(step)

        words, env, job = self._launch.words, self._launch.env, self._job
        try:
            return Process(
                words,
                env,
                self._log,
                job.timeout,
                self._slots.grace,
                on_line,
                lambda: self._steps.put(None),
            )
        except (OSError, ValueError) as error:
            raise LeadlineError(
                f"Cannot run {words[0]}: {getattr(error, 'strerror', error)}"
            ) from None

    def _follow(self, process: Process) -> None:
        """Until the program has ended. It is stopped if its trial is pruned or voided."""
        stopped = False
        while True:
            try:
                if (step := self._steps.get(timeout=0.25)) is None:
                    return
                self._report(*step)
            except queue.Empty:
                pass
            if self._trial.ended and not stopped:
                stopped = True
                process.stop()

    def _report(self, step: int, found: Found) -> None:
        if self._held == []:  # a single print is only a result
            self._held = [(step, found)]
            return
        steps, self._held = [*(self._held or ()), (step, found)], None
        for step, found in steps:
            wanted = not self._trial.ended and not self._slots.interrupted.is_set()
            if wanted and step <= (self._slots.info["max_steps"] or step):
                self._trial.report(
                    found[self._slots.metrics[0]], step=step, metrics=self._beside(found)
                )

    def _tell(self, process: Process) -> None:
        if self._file:
            steps = self._scores.read_file(self._file.read_text("utf-8-sig", errors="replace"))
            for step in steps if len(steps) > 1 else ():
                self._report(*step)
        found = self._scores.final | {RUN_TIME: process.seconds}
        needed = list(self._slots.info["objectives"] or self._slots.metrics[:1])
        if self._scores.complaint:
            self._fail(process, self._scores.complaint)
        elif missing := [name for name in needed if name not in found]:
            like = self._job.metric.pattern or f"{missing[0]}=0.5"
            self._fail(process, f"{self._file or 'its output'} has nothing like {like}")
        else:
            self._trial.tell(found[self._slots.metrics[0]], metrics=self._beside(found))

    def _beside(self, found: Found) -> Found:
        names = self._slots.metrics
        return {name: found[name] for name in names[1:] if name in found} | (
            {names[0]: found[names[0]]}
            if names[0] in self._slots.info["constrained_metrics"]
            else {}
        )

    def _fail(self, process: Process, why: str) -> None:
        self._trial.fail("\n".join([f"{why}. The end of {self._log}:", *process.tail]))


def _written_at(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.is_file() else None
