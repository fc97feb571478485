"""Runs one trial's command, reports its steps, and tells its result."""

import contextlib
import queue
import signal
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import LeadlineError
from ..trial import Trial
from .folder import Folder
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
        self._slots, self._trial, self._job, info = slots, trial, slots.job, slots.info
        self._folder = folder = Folder(slots.folder / f"trial-{trial.number}")
        self._launch = Launch(self._job, list(info["space"]), trial, folder)
        self._launch.env |= {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        metric, sign = self._job.metric, 1 if info["direction"] == "minimize" else -1
        self._file = Path(self._launch.filled(metric.file)) if metric.file else None
        self._scores = Scores(slots.reader, slots.metrics[0], sign, metric.take == "best")
        self._steps: queue.SimpleQueue[tuple[int, Found] | None] = queue.SimpleQueue()
        self._held: list[tuple[int, Found]] | None = None if info["max_steps"] else []
        self._stops = info["stopping"]["name"] != "off"
        earlier = folder.replay(len if self._file else self._scores.read)
        self._earlier_seconds = earlier * folder.has_checkpoint
        self._scores.begin(resumed=folder.has_checkpoint)

    def run(self) -> None:
        # A file in the trial's own folder is from an earlier attempt, and so is not stale.
        own = self._file and self._file.is_relative_to(self._folder.path)
        stale = None if own else _written_at(self._file)
        self._folder.note_start(self._trial.attempt, self._launch.words)
        with self._slots.watching(self._start) as process:
            self._follow(process)
        if self._trial.ended:
            return
        if self._was_interrupted(process):
            self._folder.note_interruption(process.seconds)
            self._trial.release()
        elif process.timed_out:
            self._fail(process, f"it ran past the timeout of {self._job.timeout:g} s")
        elif process.code > 0:
            self._fail(process, f"it exited with status {process.code}")
        elif process.code < 0:
            self._fail(process, f"it was killed: {signal.strsignal(-process.code)}")
        elif self._file and _written_at(self._file) == stale:
            self._fail(process, f"it did not write {self._file}")
        else:
            self._tell(process)

    def _was_interrupted(self, process: Process) -> bool:
        by_signal = any(process.code in (-number, 128 + number) for number in ENDING_SIGNALS)
        return self._slots.interrupted.wait(SIGNAL_RACE_SECONDS * by_signal)

    def _start(self) -> Process:
        def on_line(line: str) -> None:
            if not self._file and (step := self._scores.read(line)):
                self._steps.put(step)

        def on_exit() -> None:
            self._steps.put(None)

        words, env, log = self._launch.words, self._launch.env, self._folder.log
        try:
            return Process(words, env, log, self._job.timeout, self._slots.grace, on_line, on_exit)
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", error)
            raise LeadlineError(f"Cannot run {words[0]}: {why}") from None

    def _follow(self, process: Process) -> None:
        """Until the program has ended. It is stopped if its trial is pruned or voided."""
        stopped = False
        while True:
            with contextlib.suppress(queue.Empty):
                if (step := self._steps.get(timeout=0.25)) is None:
                    return
                self._report(*step)
            if self._trial.ended and not stopped:
                stopped = True
                process.stop()

    def _report(self, step: int, found: Found) -> None:
        if self._held == []:  # a single print is only a result
            self._held = [(step, found)]
            return
        slots, steps, self._held = self._slots, [*(self._held or ()), (step, found)], None
        for step, found in steps:
            if step > (slots.info["max_steps"] or step):
                slots.note("steps past max_steps are not reported; raise it, or set metric.step")
            elif not self._trial.ended and not slots.interrupted.is_set():
                self._trial.report(found[slots.metrics[0]], step=step, metrics=self._beside(found))

    def _tell(self, process: Process) -> None:
        if self._file:
            steps = self._scores.read_file(self._file.read_text("utf-8-sig", errors="replace"))
            for step in steps if len(steps) > 1 else ():
                self._report(*step)
        found = self._scores.final | {RUN_TIME: self._earlier_seconds + process.seconds}
        needed = list(self._slots.info["objectives"] or self._slots.metrics[:1])
        # The last print is a fair guess at the result, but the others cannot be told apart.
        uses_all = self._job.metric.take == "best" or self._stops
        if complaint := self._scores.complaint or (uses_all and self._scores.mix_up):
            self._fail(process, complaint)
        elif missing := [name for name in needed if name not in found]:
            like = self._job.metric.pattern or f'{missing[0]}=0.5 or {{"{missing[0]}": 0.5}}'
            self._fail(process, f"{self._file or 'its output'} has nothing like {like}")
        else:
            if self._scores.mix_up:
                self._slots.note(f"{self._scores.mix_up}. Until then, the last print counts")
            elif self._stops and self._scores.steps < 2 and not self._file:
                self._slots.note("no run can be stopped early: print the metric on a line a step")
            self._trial.tell(found[self._slots.metrics[0]], metrics=self._beside(found))

    def _beside(self, found: Found) -> Found:
        names = [*self._slots.metrics[1:], *self._slots.info["constrained_metrics"]]
        return {name: found[name] for name in names if name in found}

    def _fail(self, process: Process, why: str) -> None:
        self._trial.fail("\n".join([f"{why}. The end of {self._folder.log}:", *process.tail]))


def _written_at(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.is_file() else None
