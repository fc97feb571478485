"""A study that has been read from a file, and how it gets onto a server."""

import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ..client import Client
from ..errors import ConflictError, InvalidInputError, NotFoundError
from ..study import Study
from ..wire import encoded
from .text import study_name

ORIGIN = "imported_from"  # the attribute by which a study is known again
BATCH_TRIALS, BATCH_STEPS = 5000, 50_000
STATE_FIELDS = ["id", "name", "status", "status_reason", "paused", "spent", "counts", "revision"]
STATE_FIELDS += ["constrained_metrics", "created_at", "updated_at"]


@dataclass
class Archive:
    name: str
    origin: str  # the same whenever this study is read, even once it has grown
    fields: dict[str, Any]
    trials: list[dict[str, Any]]
    notes: list[str] = field(default_factory=list)
    paused: bool = False

    @classmethod
    def of_export(cls, study: Any, trials: Any) -> "Archive":
        whole = isinstance(study, dict) and {"id", "name", "space"} <= study.keys()
        if (
            not whole
            or not isinstance(trials, list)
            or not all(isinstance(t, dict) for t in trials)
        ):
            raise InvalidInputError("study, trials: these are not as `leadline export` writes them")
        fields = {name: value for name, value in study.items() if name not in STATE_FIELDS}
        return cls(
            str(study["name"]), str(study["id"]), fields, trials, paused=study.get("paused", False)
        )

    def home(self, client: Client, name: str | None = None) -> Study:
        """The study that this one was imported as before, or else a new one."""
        wanted = study_name(name or self.name)
        for copy in count(1):
            name = wanted if copy == 1 else f"{wanted}-{copy}"
            try:
                study = client.study(name)
            except NotFoundError:
                study = self._created(client, name)
            if self.origin in (study.id, study.info()["attributes"].get(ORIGIN)):
                break
        if study.name != self.name and wanted == study_name(self.name):
            why = "that name is taken" if wanted == self.name else "that name is not allowed"
            self.notes.insert(0, f"it is named {study.name}, not {self.name!r}: {why}")
        return study

    def store(self, study: Study) -> tuple[int, int]:
        """How many trials were new, and how many had gained a result or been voided."""
        news = [trial for trial in self.trials if trial.pop("held_by", self.origin) != study.id]
        batches, totals = list(_batches(news)), Counter[str]()
        bodies = (encoded({"trials": batch}) for _, batch in batches)
        with ThreadPoolExecutor(1) as helper:  # the next is encoded while the server takes one
            coming = helper.submit(next, bodies, b"")
            for start, batch in batches:
                body, coming = coming.result(), helper.submit(next, bodies, b"")
                totals.update(_sent(study, start, batch, body))
        return totals["added"], totals["updated"]

    def _created(self, client: Client, name: str) -> Study:
        fields = self.fields | {
            "attributes": self.fields.get("attributes", {}) | {ORIGIN: self.origin}
        }
        while True:
            try:
                info = client.connection.call("POST", "/studies", fields | {"name": name})
            except (InvalidInputError, NotFoundError, ConflictError) as error:
                # These two can stop making sense, after an edit or on another server.
                at_fault = re.match(r"baseline|warm_start", str(error))
                if not at_fault or not (given := fields.pop(at_fault[0], None)):
                    raise
                if at_fault[0] == "warm_start":
                    named = re.match(r"warm_start: (?:there is no study )?([\w.-]+)", str(error))
                    if named and named[1] in given:
                        fields["warm_start"] = [each for each in given if each != named[1]]
                    self.notes.append(f"a source of its warm start is left out ({error})")
                continue
            study = Study(client.connection, name, info["id"])
            if baseline := "baseline" not in fields and self.fields.get("baseline"):
                study.call("POST", "/import", {"trials": [], "baseline": baseline})
            if self.paused:
                study.update(paused=True)
            return study


def _batches(trials: list[dict[str, Any]]) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    start = steps = 0
    for end, trial in enumerate(trials, 1):
        steps += len(trial.get("steps") or ())
        if end - start == BATCH_TRIALS or steps >= BATCH_STEPS or end == len(trials):
            yield start, trials[start:end]
            start, steps = end, 0


def _sent(
    study: Study, start: int, batch: list[dict[str, Any]], body: bytes = b""
) -> dict[str, int]:
    try:
        return dict(study.call("POST", "/import", body or {"trials": batch}))
    except InvalidInputError as error:
        if error.status != 413 or len(batch) == 1:
            counted = re.sub(
                r"\btrials\.(\d+)", lambda m: f"trials.{start + int(m[1])}", str(error)
            )
            raise InvalidInputError(counted) from None
    half = len(batch) // 2
    first, second = _sent(study, start, batch[:half]), _sent(study, start + half, batch[half:])
    return {name: first[name] + second[name] for name in first}
