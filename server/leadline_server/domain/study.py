"""A study: what it tunes, and how far it has come."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from . import limits
from .constraints import ConstraintTexts
from .definition import Definition, Seconds, SmallestGain, StudyName
from .fields import Attributes, Finite, Model, Params, PositiveCount
from .space import Space
from .stopping import NameOrRule

Status = Literal["active", "waiting", "done"]
FREE_FAILURES = 50
FAILURES_PER_TRIAL = 3
ALLOWANCES = ("budget", "max_failures", "time_limit")
REMOVABLE = {*ALLOWANCES, "target", "min_gain", "max_steps", "constraints"}


class NewStudy(Definition):
    name: StudyName
    budget: PositiveCount | None = None
    max_failures: PositiveCount | None = None
    time_limit: Seconds | None = Field(default=None, description="From the first trial's start.")


class StudyEdit(Model):
    """What is left out stays as it is; null removes an ending, constraints or max_steps."""

    space: Space | None = None
    assumed: Params | None = None
    constraints: ConstraintTexts | None = None
    max_steps: PositiveCount | None = None
    stopping: NameOrRule | None = None
    budget: PositiveCount | None = None
    max_failures: PositiveCount | None = None
    time_limit: Seconds | None = None
    target: Finite | None = None
    min_gain: SmallestGain | None = None
    paused: bool | None = None
    heartbeat_timeout: Seconds | None = None
    trial_timeout: Seconds | None = None
    max_attempts: PositiveCount | None = None
    attributes: Attributes | None = None
    was: dict[str, Any] = Field(
        default={}, description="Fields as you read them. If one differs now, nothing is changed."
    )

    def changes(self) -> dict[str, Any]:
        """The new value of each field that is to change."""
        given = {f: v for f, v in self if v is not None or f in self.model_fields_set & REMOVABLE}
        del given["was"]
        if "constraints" in given:
            given["constraints"] = self.constraints or []
        return given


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
    constrained_metrics: list[str] = Field(description="Report these with each result.")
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
    time_limit: float | None = None
    started_at: float | None = None  # when the first trial was handed out
    reached: str | None = None  # why the results call for no more trials
    overdue: bool | None = None  # not stored: the database works it out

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
        if self.paused or self.too_many_failures or self.reached or self.overdue:
            return 0
        return max(0, (self.budget or limits.COUNT) - self.spent - self.running)

    def status(self) -> tuple[Status, str | None]:
        ending: Status = "waiting" if self.running else "done"
        if self.reached:
            return ending, self.reached
        if self.overdue:
            return ending, "the time limit has passed"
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
