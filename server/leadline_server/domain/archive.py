"""Trials with their whole record, as they are exported and imported."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import AfterValidator, AwareDatetime, Field, model_validator, with_config
from typing_extensions import TypedDict

from . import limits
from .fields import Attributes, Count, Finite, Label, Model
from .trial import Metrics, State, storable_message


def _plausible(time: datetime) -> datetime:
    if not 1971 <= time.year < 2500:
        raise ValueError("give a time between the years 1971 and 2500")
    return time


Message = Annotated[str, AfterValidator(storable_message)]
Time = Annotated[AwareDatetime, Field(strict=False), AfterValidator(_plausible)]
StandardError = Annotated[Finite, Field(ge=0)]


# Plain dicts, since an import may have millions.
@with_config(extra="forbid", strict=True)
class RecordedResult(TypedDict):
    value: Finite
    attempt: NotRequired[Annotated[int, Field(ge=0, le=limits.COUNT)]]
    sem: NotRequired[StandardError | None]
    metrics: NotRequired[Metrics]


@with_config(extra="forbid", strict=True)
class RecordedStep(RecordedResult):
    step: Annotated[int, Field(ge=0, le=limits.COUNT)]


class RecordedTrial(Model):
    """Its parameters may lie outside the space, as those from before an edit do."""

    key: Label = Field(description="A trial whose key has been imported before is passed over.")
    number: Count | None = Field(default=None, description="Its number where it came from.")
    state: State
    params: Attributes
    versus: Attributes | None = None
    value: Finite | None = None
    sem: StandardError | None = None
    metrics: Metrics = Field(default_factory=dict)
    failure: Message | None = None
    stop_reason: Message | None = None
    reason: Message = "imported"
    worker: Label | None = None
    seed: Count | None = None
    attempt: Count = Field(default=0, description="Above 0, a result counts against the budget.")
    free: bool = Field(default=False, description="It ended too late to count against the budget.")
    abandoned: bool = Field(default=False, description="It failed because its workers were lost.")
    voided_from: Literal["queued", "running", "complete", "failed", "pruned"] | None = None
    attributes: Attributes | None = None
    memo: Attributes | None = Field(default=None, description="The algorithm's own.")
    steps: list[RecordedStep] = Field(default_factory=list)
    replicates: list[RecordedResult] = Field(default_factory=list)
    created_at: Time | None = None
    started_at: Time | None = None
    finished_at: Time | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "complete" in (self.state, self.voided_from) and self.value is None:
            raise ValueError("value: a complete trial needs one")
        if self.voided_from and self.state != "void":
            raise ValueError("voided_from: only a void trial has it")
        return self


class Import(Model):
    trials: list[RecordedTrial] = Field(max_length=limits.ADDED_TRIALS)
    baseline: Attributes | None = Field(default=None, description="For a study that has none.")


class Imported(Model):
    added: int
    updated: int = Field(description="Trials that have gained a result or been voided since.")


class Export(Model):
    trials: list[dict[str, Any]] = Field(description="As `import` takes them.")
    next: int | None
