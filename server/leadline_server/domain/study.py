"""A study: what it tunes, and how far it has come."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from . import limits
from .algorithm import ConvexOptions, GreedyOptions, NameOrOptions
from .fields import Model, Params, PositiveCount
from .space import Space

Status = Literal["active", "waiting", "done"]
NAME_PATTERN = r"^[A-Za-z0-9._-]*[A-Za-z0-9_-][A-Za-z0-9._-]*$"
FREE_FAILURES = 50
FAILURES_PER_TRIAL = 3


def _valid_name(name: str) -> str:
    # Dots alone would be read as a relative address.
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError("use only letters, digits, '.', '_' and '-', and not dots alone")
    return name


StudyName = Annotated[
    str,
    Field(max_length=limits.NAME_LENGTH, json_schema_extra={"pattern": NAME_PATTERN}),
    AfterValidator(_valid_name),
]


Seconds = Annotated[float, Field(ge=1, le=1e9)]


class Definition(Model):
    """The settings of a study that seldom change."""

    space: Space
    direction: Literal["minimize", "maximize"] = "minimize"
    algorithm: NameOrOptions = GreedyOptions()
    seed: Annotated[int, Field(ge=0, le=limits.EXACT_INTEGER)] | None = None
    max_steps: PositiveCount | None = None
    baseline: Params | None = Field(default=None, description="Today's settings, tried first.")
    noise_free: bool = Field(default=False, description="The same settings give the same value.")
    heartbeat_timeout: Seconds = Field(default=60, description="The silence that loses a trial.")
    trial_timeout: Seconds = Field(default=86_400, description="The same, with no heartbeats.")
    max_attempts: PositiveCount = Field(default=5, description="Lost workers that fail a trial.")

    @property
    def paired(self) -> bool:
        return isinstance(self.algorithm, ConvexOptions) and self.algorithm.paired

    @property
    def sign(self) -> float:
        """What turns a value into one to minimise, and back."""
        return 1.0 if self.direction == "minimize" else -1.0


class NewStudy(Definition):
    name: StudyName
    budget: PositiveCount | None = None
    max_failures: PositiveCount | None = None


class StudyEdit(Model):
    """Fields that are left out stay as they are; null removes a budget or a cap."""

    space: Space | None = None
    budget: PositiveCount | None = None
    max_failures: PositiveCount | None = None
    paused: bool | None = None
    heartbeat_timeout: Seconds | None = None
    trial_timeout: Seconds | None = None
    max_attempts: PositiveCount | None = None


class Counts(Model):
    queued: int
    running: int
    complete: int
    failed: int
    pruned: int
    void: int


class Study(NewStudy):
    id: str
    status: Status
    status_reason: str | None
    paused: bool
    spent: int = Field(description="The part of the budget that is used.")
    counts: Counts
    revision: int
    created_at: datetime
    updated_at: datetime


class StudyPage(Model):
    studies: list[Study]
    next: str | None


@dataclass
class Progress:
    """The small part of a study that changes, which decides whether a trial may be handed out."""

    id: int
    name: str
    budget: int | None
    max_failures: int | None
    created_at: float
    updated_at: float
    edition: int = 0  # counts edits, so that caches notice them
    revision: int = 0  # counts changes of any kind
    next_number: int = 0
    paused: bool = False
    exhausted: bool = False
    spent: int = 0
    queued: int = 0
    running: int = 0
    complete: int = 0
    failed: int = 0
    pruned: int = 0
    void: int = 0

    @property
    def public_id(self) -> str:
        return f"{self.id:016x}"

    def count(self, state: str, budgeted: bool, change: int) -> None:
        setattr(self, state, getattr(self, state) + change)
        if budgeted and state in ("complete", "pruned"):
            self.spent += change

    @property
    def too_many_failures(self) -> bool:
        # Running trials count in the study's favour, since failures come back long before results.
        hopeful = self.running + self.complete + self.pruned
        return self.failed >= (self.max_failures or FREE_FAILURES + FAILURES_PER_TRIAL * hopeful)

    @property
    def has_room(self) -> bool:
        return self.budget is None or self.spent + self.running < self.budget

    @property
    def places(self) -> int:
        """How many trials may be handed out now."""
        if self.paused or self.too_many_failures:
            return 0
        return max(0, (self.budget or limits.COUNT) - self.spent - self.running)

    def status(self) -> tuple[Status, str | None]:
        ending: Status = "waiting" if self.running else "done"
        if self.budget and self.spent >= self.budget:
            return ending, "the budget is spent"
        if self.too_many_failures:
            return ending, f"{self.failed} trials failed; mend the cause, then raise max_failures"
        if self.paused:
            return "waiting", "paused"
        if self.exhausted and not self.queued:
            return ending, "every point has been tried"
        if not self.places:
            return "waiting", "running trials hold the rest of the budget"
        return "active", None
