"""A study on the server."""

import contextlib
import logging
import math
import os
import socket
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, SupportsFloat

from .best import Best
from .errors import (
    InvalidInputError,
    LeadlineError,
    NoResultsError,
    NotFoundError,
    StudyDone,
    WaitTimeoutError,
)
from .loop import Objective, optimize
from .results import Metrics, Value, one_each, outcome
from .space import given
from .trial import Trial, telling

if TYPE_CHECKING:
    from .connection import Connection

log = logging.getLogger("leadline")
LONGEST_POLL = 2.0
QUIET_SECONDS = 10
TRIAL_FIELDS = [field.name for field in fields(Trial) if field.name not in ("study", "shared")]


class Study:
    """Made by `Client.study`. Iterating over it asks for trials until the study is done."""

    objective_names: tuple[str, ...] = ()

    def __init__(self, connection: "Connection", name: str, id: str) -> None:
        self._connection, self.name, self.id, self.url = connection, name, id, connection.url
        self._awaited: set[str] = set()  # constrained metrics that have not been warned of

    def __repr__(self) -> str:
        return f"Study({self.name!r} at {self.url})"

    def call(
        self,
        method: str,
        path: str = "",
        body: Any = None,
        *,
        patience: float | None = None,
        **query: Any,
    ) -> Any:
        """Any HTTP call below /v1/studies/NAME, with retries."""
        return self._connection.call(
            method, f"/studies/{self.name}{path}", body, query, self.id, patience
        )

    def info(self) -> dict[str, Any]:
        """The study as it is now: its space, budget, status and counts."""
        return dict(self.call("GET"))

    def ask(
        self, *, key: str | None = None, timeout: float | None = None, heartbeat: bool = True
    ) -> Trial:
        """The next trial. Callers that give one `key` get one trial between them.

        Pass `heartbeat=False` if the trial will outlive this process or this object.
        """
        return self.ask_batch(1, key=key, timeout=timeout, heartbeat=heartbeat)[0]

    def ask_batch(
        self,
        count: int,
        *,
        key: str | None = None,
        timeout: float | None = None,
        heartbeat: bool = True,
        lease: float | None = None,
    ) -> list[Trial]:
        """From 1 to `count` trials. Waits while others hold every place; raises StudyDone.

        `lease` is the seconds of silence after which they are handed out again.
        """
        ask = {
            "count": count,
            "worker": f"{socket.gethostname()}:{os.getpid()}",
            "heartbeat": heartbeat,
        } | given(timeout=lease)
        rows: list[dict[str, Any]] = []
        while not rows:
            ask["key"] = uuid.uuid4().hex if key is None else key
            try:
                rows = self._suggested(ask, timeout)
            except KeyboardInterrupt:
                if key is None:
                    self._hand_back(ask)
                raise
            if key is None:  # after a long retry, the trials may have gone to another worker
                rows = [r for r in rows if (r["state"], r["worker"]) == ("running", ask["worker"])]
        own: dict[str, Any] = {"shared": key is not None} | (
            {} if heartbeat else {"lease_seconds": 0}
        )
        return [Trial(self, **{name: row[name] for name in TRIAL_FIELDS} | own) for row in rows]

    def _hand_back(self, ask: dict[str, Any]) -> None:
        """The trials of an answer that never came would hold their places until a lease ran out."""
        with contextlib.suppress(LeadlineError):
            log.warning("Handing back any trial that was asked for; Ctrl-C again leaves at once")
            for row in self.call("POST", "/suggest", ask, patience=0)["trials"]:
                Trial(self, row["number"], attempt=row["attempt"]).release()

    def _suggested(self, ask: dict[str, Any], timeout: float | None) -> list[dict[str, Any]]:
        start, pause, explained = time.monotonic(), 0.02, False
        while not (answer := self.call("POST", "/suggest", ask))["trials"]:
            why, waited = answer["status_reason"], time.monotonic() - start
            if answer["status"] == "done":
                raise StudyDone(f"{self.name} is done: {why}")
            left = math.inf if timeout is None else timeout - waited
            if left <= 0:
                raise WaitTimeoutError(f"{self.name} has no trial free: {why}")
            if waited > QUIET_SECONDS and not explained:
                log.warning("Waiting for a trial of %s: %s", self.name, why)
                explained = True
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, LONGEST_POLL)
        return list(answer["trials"])

    def __iter__(self) -> Iterator[Trial]:
        with contextlib.suppress(StudyDone):
            while True:
                yield self.ask()

    def tell(
        self,
        trial: Trial | int,
        value: Value,
        *,
        sem: SupportsFloat | None = None,
        metrics: Metrics | None = None,
        attempt: int = 1,
    ) -> None:
        """Report the result of a trial, or of the trial with this number and `attempt`."""
        self._own(trial, attempt).tell(value, sem=sem, metrics=metrics)

    def tell_batch(
        self,
        trials: Iterable[Trial | int],
        values: Iterable[Value | Exception],
        *,
        sems: Iterable[SupportsFloat | None] | None = None,
        metrics: Iterable[Metrics | None] | None = None,
    ) -> None:
        """Report a result, or the exception that failed it, for each trial. All or nothing."""
        known = [self._own(trial) for trial in trials]
        columns = {"values": values, "sems": sems, "metrics": metrics}
        rows = zip(*(one_each(len(known), *column) for column in columns.items()), strict=True)
        results = [_result(trial, *row) for trial, row in zip(known, rows, strict=True)]
        reports = [
            result | {"number": trial.number, "attempt": trial.attempt}
            for trial, result in zip(known, results, strict=True)
        ]
        with telling(known, results):
            receipts = self.call("POST", "/reports", {"reports": reports})["receipts"]
            for trial, receipt in zip(known, receipts, strict=True):
                trial.take_receipt(receipt)

    def _own(self, trial: Trial | int, attempt: int = 1) -> Trial:
        known = trial if isinstance(trial, Trial) else Trial(self, trial, attempt=attempt)
        if known.study.id != self.id:
            raise InvalidInputError(f"trial: it is from {known.study.name}, not from {self.name}")
        return known

    def expect_results(self, info: dict[str, Any]) -> None:
        self.objective_names = tuple(info["objectives"] or ())
        self._awaited = {*info["constrained_metrics"]} - {*self.objective_names}

    def check_reported(self, metrics: Iterable[str]) -> None:
        """A misspelt parameter in a constraint would pass for a metric until the very end."""
        for name in self._awaited.difference(metrics):
            self._awaited.discard(name)
            log.warning(
                "%s has a constraint on the metric %s, which this result lacks", self.name, name
            )

    def optimize(
        self,
        objective: Objective,
        n_trials: int | None = None,
        *,
        timeout: float | None = None,
        progress: bool = True,
        failures_in_a_row: int | None = None,
    ) -> None:
        """Run trials until the study is done, or this worker has used `n_trials` or `timeout`.

        The objective returns a trial's value, or tells the trial itself and returns None.
        """
        optimize(self, objective, n_trials, timeout, progress, failures_in_a_row)

    def add(self, trials: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Add past results, each `{"params": ..., "value": ...}`. All or nothing."""
        batch = uuid.uuid4().hex
        keyed = [{"key": f"{batch}-{index}", **trial} for index, trial in enumerate(_each(trials))]
        return list(self.call("POST", "/trials", {"trials": keyed})["trials"])

    def enqueue(self, *params: Mapping[str, Any]) -> None:
        """Have these settings tried next."""
        self.add({"params": dict(settings)} for settings in _each(params))

    def update(self, **changes: Any) -> None:
        """Change any field that `PATCH` takes, such as `space`, `budget` or `paused`."""
        self.expect_results(self.call("PATCH", body=changes))

    def void(self, trial: Trial | int) -> None:
        """Make a wrong result count for nothing. `restore` undoes it."""
        self.call("POST", f"/trials/{getattr(trial, 'number', trial)}/void")

    def restore(self, trial: Trial | int) -> None:
        self.call("DELETE", f"/trials/{getattr(trial, 'number', trial)}/void")

    def best(self) -> Best:
        answer = self.call("GET", "/best")
        if answer["recommended"] is None:
            raise NoResultsError(f"{self.name}: {answer['summary']}")
        return Best.from_json(answer)

    def analysis(self) -> dict[str, Any]:
        """Advice, each parameter's importance and effect, and a convex study's path."""
        return dict(self.call("GET", "/analysis"))

    def map(self, x: str, y: str) -> dict[str, Any]:
        """The expected value over two parameters."""
        return dict(self.call("GET", "/map", x=x, y=y))

    def trials(self, *, steps: bool = False) -> list[dict[str, Any]]:
        """Every trial, as the HTTP API gives it."""
        trials, after = [], -1
        while after is not None:
            page = self.call("GET", "/trials", after=after, limit=5000, steps=steps)
            trials += page["trials"]
            after = page["next"]
        return trials

    def rows(self) -> list[dict[str, Any]]:
        """Every trial as a flat row, with `params.NAME` and `metrics.NAME`, for a data frame."""
        return [_flat(trial) for trial in self.trials()]

    def delete(self) -> None:
        with contextlib.suppress(NotFoundError):
            self.call("DELETE")


def _each(items: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    for item in items:
        if not isinstance(item, Mapping):
            raise InvalidInputError(
                f"trials: {item!r:.60} is not a dict. Write add([a, b]) or enqueue(a, b)"
            )
        yield item


def _result(trial: Trial, *row: Any) -> dict[str, Any]:
    try:
        return outcome(trial.study.objective_names, *row)
    except InvalidInputError as error:
        raise InvalidInputError(f"trial {trial.number}: {error}") from None


def _flat(trial: dict[str, Any]) -> dict[str, Any]:
    groups = ("params", "versus", "metrics")
    row = {name: value for name, value in trial.items() if name not in (*groups, "steps")}
    return row | {
        f"{group}.{name}": x for group in groups for name, x in (trial[group] or {}).items()
    }
