"""One transaction on one locked study. Keeps its counts and revision in step with its trials."""

import hashlib
from copy import copy
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from ..domain.definition import Definition
from ..domain.errors import Invalid
from ..domain.study import Progress
from ..storage import studies, trials
from ..storage.trials import TrialRow

UNSET: TrialRow = {
    **dict.fromkeys(["worker", "value", "sem", "failure", "memo", "versus"]),
    **dict.fromkeys(["started_at", "finished_at", "lease_seconds", "lease_ends"]),
    **dict.fromkeys(["curve", "stop_reason", "voided_from", "attributes"]),
    "attempt": 0,
    "losses": 0,
    "abandoned": False,
    "free": False,
    "replicates": [],
    "metrics": {},
    "reported": {},
}


@dataclass
class Change:
    db: Connection
    study: Progress
    now: float
    uptime: float = 0

    def __post_init__(self) -> None:
        self._before = copy(self.study)

    @property
    def changed(self) -> bool:
        return self.study.revision != self._before.revision

    def touch(self) -> int:
        """The revision that this change makes."""
        if not self.changed:
            self.study.revision += 1
            self.study.updated_at = self.now
        return self.study.revision

    def lease(self, seconds: float) -> TrialRow:
        return {"lease_seconds": seconds, "lease_ends": self.uptime + seconds}

    def add(self, study_seed: int, new_trials: list[TrialRow]) -> list[TrialRow]:
        rows = []
        for number, trial in enumerate(new_trials, self.study.next_number):
            row: TrialRow = UNSET | trial | {"study_id": self.study.id, "number": number}
            row = {"seed": _seed(study_seed, number)} | row | {"revision": self.touch()}
            rows.append({"created_at": self.now} | row)
            self.study.count(row["state"], _budgeted(row), +1)
        self.study.next_number += len(rows)
        trials.insert(self.db, rows)
        return rows

    def update(self, trial: TrialRow, **columns: Any) -> TrialRow:
        columns["revision"] = self.touch()
        updated = trial | columns
        self.study.count(trial["state"], _budgeted(trial), -1)
        self.study.count(updated["state"], _budgeted(updated), +1)
        trials.update(self.db, self.study.id, trial["number"], columns)
        return updated

    def queue(self, trial: TrialRow, definition: Definition, **columns: Any) -> TrialRow:
        """A trial that an edit of the space has ruled out is voided, so that no job gets it."""
        points = {
            field: definition.with_assumed(trial[field])
            for field in ("params", "versus")
            if trial[field] is not None
        }
        try:
            for field, params in points.items():
                definition.allowed(params, field)
        except Invalid as error:
            why = f"an edit of the study ruled it out ({error})"
            return self.update(trial, **columns, state="void", failure=why, finished_at=self.now)
        return self.update(trial, **columns | points, state="queued")

    def void(self, trial: TrialRow) -> TrialRow:
        if trial["voided_from"]:
            return trial
        # One that an edit ruled out would still be completed by a late result.
        was = "queued" if trial["state"] == "void" else trial["state"]
        self.study.exhausted, self.study.reached = False, None
        return self.update(trial, state="void", voided_from=was)

    def redefine(self, definition: Definition) -> None:
        self.study.edition += 1
        self.study.exhausted, self.study.reached = False, None
        studies.define(self.db, self.study, definition.model_dump())
        self.touch()

    def save(self) -> None:
        if self.changed:
            studies.save(self.db, self.study, self._before)


def _budgeted(trial: TrialRow) -> bool:
    return trial["attempt"] > 0 and not trial["free"]


def _seed(study_seed: int, number: int) -> int:
    """Below 2³¹, which every library takes, and never the same twice in a study."""
    start = int.from_bytes(hashlib.blake2s(str(study_seed).encode(), digest_size=4).digest())
    return (start + number * 2_654_435_761) % 2**31
