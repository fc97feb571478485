"""A study's answer."""

from typing import Any, Literal

from pydantic import Field

from .fields import Model, Params

Interval = tuple[float, float]


class Observed(Model):
    params: Params
    value: float
    trial: int
    metrics: dict[str, float | None] = Field(default={}, exclude_if=lambda metrics: not metrics)


class Expected(Model):
    value: float
    interval: Interval | None


class Recommended(Model):
    params: Params
    value: float = Field(description="The expected value at `params`.")
    interval: Interval | None = Field(description="90%; null while there are too few results.")
    trial: int | None = Field(description="Null for a point that was never tried.")
    param_intervals: dict[str, tuple[Any, Any]] | None = Field(
        default=None, description="From `convex`: a 90% interval for each parameter's optimum."
    )
    metrics: dict[str, Expected] = Field(default={}, description="Objectives and constraints.")


class FrontPoint(Recommended):
    chance: float = Field(description="That no other tried point is better in every objective.")


class Gain(Model):
    over: Literal["baseline", "typical"]
    value: float = Field(description="Positive when the recommendation is better.")
    interval: Interval
    evident: bool = Field(description="Whether the whole interval is above zero.")


class Best(Model):
    recommended: Recommended | None = None
    observed: Observed | None = None
    noise: float | None = Field(default=None, description="One result's standard deviation.")
    gain: Gain | None = None
    front: list[FrontPoint] = Field(default=[], description="With several objectives.")
    summary: str
