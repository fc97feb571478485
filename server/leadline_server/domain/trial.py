"""Trials, and what workers say about them."""

import contextlib
import hashlib
import math
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from . import limits
from .definition import Seconds
from .errors import Invalid
from .fields import Attributes, Count, Finite, Label, Model, Params, PositiveCount, brief, spelling
from .study import Status

State = Literal["queued", "running", "complete", "failed", "pruned", "void"]


def _spelled_number(value: Any) -> Any:
    """Strict JSON can carry NaN and the infinities only as strings."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return value if math.isfinite(float(value)) else float(value)
    return value


def _blank_non_finite(metrics: dict[str, float | None]) -> dict[str, float | None]:
    return {k: v if v is not None and math.isfinite(v) else None for k, v in metrics.items()}


def storable_message(message: str) -> str:
    """A long traceback is cut and not refused: the failure must be recorded."""
    half = limits.MESSAGE_LENGTH // 2
    if len(message) > limits.MESSAGE_LENGTH:
        message = f"{message[: half - 5]} ... {message[-half:]}"
    return message.replace("\0", "\ufffd") or "no reason given"


NonFinite = Literal["NaN", "Infinity", "-Infinity", "nan", "inf", "-inf"]
Number = Annotated[
    float, BeforeValidator(_spelled_number, json_schema_input_type=float | NonFinite)
]
Metrics = Annotated[
    dict[Label, Number | None], Field(max_length=limits.METRICS), AfterValidator(_blank_non_finite)
]
Values = Annotated[dict[Label, Number] | list[Number], Field(max_length=limits.METRICS)]


class Outcome(Model):
    value: Number | None = None
    values: Values | None = Field(default=None, description="One for each of the objectives.")
    sem: Number | None = Field(default=None, description="The value's standard error.")
    metrics: Metrics = {}
    failed: Annotated[str, AfterValidator(storable_message)] | None = None
    pruned: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        kinds = (self.value, self.values, self.failed, self.pruned or None)
        if sum(kind is not None for kind in kinds) > 1:
            raise ValueError("give only one of value, values, failed and pruned")
        if self.sem is not None and not self.measured:
            raise ValueError("sem: give it with a value, or leave it out")
        if self.sem is not None and self.sem < 0:
            raise ValueError("sem: a standard error cannot be negative")
        return self

    @property
    def measured(self) -> bool:
        return self.value is not None or self.values is not None

    def of_objectives(self, names: list[str], field: str = "", partly: bool = False) -> Self:
        """With the first objective as its value, and every objective among its metrics."""
        if not names and self.values is not None:
            raise Invalid(f"{field}values: this study has no `objectives`; give one number")
        if not names or not self.measured:
            return self
        given = {names[0]: self.value} if self.values is None else self.values
        needed = names[:1] if partly and isinstance(given, dict) else names
        wanted = Invalid(f"{field}values: give a number for each of {brief(needed)}")
        if isinstance(given, list):
            if len(given) != len(names):
                raise wanted
            given = dict(zip(names, given, strict=True))
        metrics = _blank_non_finite(self.metrics | given)
        if any(name not in metrics for name in needed):
            raise wanted
        changes: dict[str, Any] = {"value": metrics[names[0]], "values": None, "metrics": metrics}
        if unusable := [name for name in names if name in metrics and metrics[name] is None]:
            changes |= {"value": None, "failed": f"{unusable[0]} was not a finite number"}
        return self.model_copy(update=changes)

    @property
    def failure(self) -> str | None:
        if self.value is not None and not math.isfinite(self.value):
            return f"the value was {spelling(self.value)}"
        return self.failed

    @property
    def state(self) -> State:
        if self.failure:
            return "failed"
        return "pruned" if self.pruned else "complete" if self.measured else "queued"

    def measurement(self) -> dict[str, Any]:
        """What there is to store. The standard error of a single run is NaN: it is unknown."""
        value = None if self.failure else self.value
        known = value is not None and self.sem is not None and math.isfinite(self.sem)
        return {"value": value, "sem": self.sem if known else None, "metrics": self.metrics}

    def fingerprint(self) -> str:
        """Tells a repeated report from a different one."""
        said = spelling([self.state, self.failure, self.measurement()])
        return hashlib.blake2s(said.encode(), digest_size=8).hexdigest()


class Attempt(Model):
    attempt: PositiveCount = 1


class Report(Outcome, Attempt):
    step: Count | None = Field(default=None, description="Makes this progress, not the end.")

    @model_validator(mode="after")
    def _check_report(self) -> Self:
        if self.state == "queued":
            raise ValueError('give a "value", or "failed" with the reason, or "pruned": true')
        if self.step is not None and not self.measured:
            raise ValueError("step: give it with a value, or leave it out")
        return self


class Receipt(Model):
    state: State
    stop: bool = Field(description="Whether the job should stop working on this trial.")


class NumberedReport(Report):
    number: Count


class Reports(Model):
    reports: list[NumberedReport] = Field(max_length=limits.BATCH)


class Receipts(Model):
    receipts: list[Receipt]


class AddedTrial(Outcome):
    params: Params
    key: Label | None = None
    attributes: Attributes | None = None


class AddedTrials(Model):
    trials: list[AddedTrial] = Field(max_length=limits.ADDED_TRIALS)


class Ask(Model):
    count: int = Field(default=1, ge=1, le=limits.BATCH)
    key: Label | None = Field(default=None, description="A repeat gets the same trials.")
    worker: Label | None = None
    heartbeat: bool = Field(default=False, description="The caller will send heartbeats.")
    timeout: Seconds | None = Field(default=None, description="In place of the study's own.")


class Measurement(Model):
    attempt: int
    value: Finite
    sem: Finite | None
    metrics: dict[str, Finite | None]


class Step(Measurement):
    step: int


class Trial(Model):
    number: int
    state: State
    params: Params
    versus: Params | None = Field(description="In a paired study, what to compare `params` with.")
    seed: int
    attempt: int = Field(description="0 if the trial was never handed out.")
    reason: str
    worker: str | None
    value: Finite | None
    sem: Finite | None
    metrics: dict[str, Finite | None]
    failure: str | None
    stop_reason: str | None = Field(description="Why the study's rule pruned it.")
    attributes: dict[str, Any] | None
    replicates: list[Measurement] = Field(
        description="Results from other attempts, which came later."
    )
    lease_seconds: float | None = Field(description="How long its worker may stay silent.")
    steps: list[Step] | None = Field(default=None, description="Null unless asked for.")
    revision: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Suggestions(Model):
    status: Status
    status_reason: str | None
    trials: list[Trial]


class Trials(Model):
    trials: list[Trial]


class TrialPage(Trials):
    next: int | None
    revision: int = Field(description="Pass the first page's as `since` to get later changes.")
