"""Keeps a number of a study's trials running, until it is done or a signal comes."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import InvalidInputError, WaitTimeoutError
from ..loop import Streak, next_trial
from ..progress import Progress
from ..study import Study
from .attempt import ENDING_SIGNALS, Attempt
from .job import PER_TRIAL, PLACEHOLDER, Job
from .lines import LineReader
from .process import Process

PASSED_ON = (signal.SIGUSR1, signal.SIGUSR2)  # schedulers use these to ask for a checkpoint


class Slots:
    def __init__(self, study: Study, job: Job, folder: Path, grace: float) -> None:
        self.study, self.job, self.grace, self.info = study, job, grace, study.info()
        # The id keeps a new study from the checkpoints of a deleted one.
        self.folder = folder.absolute() / f"{study.name}-{study.id[:6]}"
        objectives = list(self.info["objectives"] or [job.metric.name or "value"])
        self.metrics = list(dict.fromkeys([*objectives, *self.info["constrained_metrics"]]))
        self.reader = LineReader(job.metric, self.metrics)
        self._noted: set[str] = set()
        self.interrupted = threading.Event()
        self.signal: int | None = None
        self._processes: set[Process] = set()
        self._lock = threading.RLock()
        self._error: BaseException | None = None
        if self.info["algorithm"].get("paired"):
            raise InvalidInputError(
                "A paired study needs both settings in one measurement; use the SDK"
            )

    def run(self, gpus: list[str | None], progress: bool) -> None:
        """A slot for each entry. The first error of any slot is raised once all have ended."""
        named = set(PLACEHOLDER.findall(self.job.metric.file or "{trial}"))
        if len(gpus) > 1 and named.isdisjoint(PER_TRIAL):
            raise InvalidInputError(
                "metric.file: parallel trials would share it; put it in {trial_dir}"
            )
        self._bar, self._streak = Progress(self.study, None, progress), Streak(self.study)
        heeded = [
            n
            for n in (*ENDING_SIGNALS, *PASSED_ON)
            if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN
        ]
        usual = {number: signal.signal(number, self._on_signal) for number in heeded}
        threads = [threading.Thread(target=self._work, args=(gpu,), daemon=True) for gpu in gpus]
        try:
            for thread in threads:
                thread.start()
            self._wait(threads)
        finally:
            self._bar.close()
            for number, handler in usual.items():
                signal.signal(number, handler)
        if self._error:
            raise self._error

    def note(self, text: str) -> None:
        """Said once."""
        if text not in self._noted:
            self._noted.add(text)
            print(f"\rNote: {text}", file=sys.stderr)

    @contextlib.contextmanager
    def watching(self, start: Callable[[], Process]) -> Iterator[Process]:
        process = start()
        self._processes.add(process)
        if self.signal:
            process.stop(self.signal)
        try:
            yield process
        finally:
            process.send(signal.SIGKILL)
            self._processes.discard(process)

    def _wait(self, threads: list[threading.Thread]) -> None:
        """After a signal, a slot that is waiting for an absent server is not waited for long."""
        idle = 0.0
        while idle < 5 and (alive := [thread for thread in threads if thread.is_alive()]):
            alive[0].join(0.1)
            idle += 0.1 * bool(
                self.signal and all(process.over for process in list(self._processes))
            )
        if not self.signal and not self._error:
            self._bar.finish()

    def _on_signal(self, number: int, _: object) -> None:
        repeated = self.signal == number == signal.SIGINT
        if number in ENDING_SIGNALS:
            self.signal = number
            self.interrupted.set()
        for process in list(self._processes):
            if number in PASSED_ON or repeated:
                process.send(signal.SIGKILL if repeated else number)
            else:
                process.stop(number)

    def _work(self, gpu: str | None) -> None:
        try:
            while not self.signal and not self._error:
                try:
                    trial = next_trial(self.study, timeout=1)
                except WaitTimeoutError as waiting:
                    self._bar.say(str(waiting))
                    continue
                if trial is None:
                    return
                try:
                    if not self.signal:
                        Attempt(self, trial, gpu).run()
                finally:
                    if not trial.ended:
                        trial.release()
                with self._lock:
                    if trial.state not in ("queued", "running"):
                        self._bar.update(trial)
                        self._streak.note(trial)
        except BaseException as error:
            self._error = self._error or error
