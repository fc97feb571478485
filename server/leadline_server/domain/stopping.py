"""The rules by which a study can stop its trials early."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from .fields import Count, Model, PositiveCount, named


class Off(Model):
    name: Literal["off"] = "off"


class ForecastRule(Model):
    name: Literal["forecast"] = "forecast"
    chance: float = Field(default=0.1, gt=0, le=0.5, description="Of winning; below it, stop.")
    min_steps: Count = Field(default=1, description="No trial is stopped before this step.")


class MedianRule(Model):
    name: Literal["median"]
    min_steps: Count = 1


class HalvingRule(Model):
    name: Literal["halving"]
    min_steps: PositiveCount = Field(default=1, description="The first rung.")
    eta: float = Field(default=3, ge=1.25, le=100, description="One in this many passes a rung.")


RuleName = Literal["forecast", "median", "halving", "off"]
Rule = Annotated[ForecastRule | MedianRule | HalvingRule | Off, Field(discriminator="name")]
NameOrRule = Annotated[
    Rule,
    BeforeValidator(
        lambda rule: named(("forecast" if rule else "off") if isinstance(rule, bool) else rule),
        json_schema_input_type=RuleName | bool | Rule,
    ),
]

# A trial's curve is kept at these steps: [step, each objective's mean since the last checkpoint].
Checkpoints = list[list[float | None]]
SPACING = 1.25


def crosses_rung(rule: HalvingRule, last: float, step: float) -> bool:
    rung = float(rule.min_steps)
    while round(rung) <= last:
        rung *= rule.eta
    return round(rung) <= step


def is_checkpoint(rule: Rule, curve: Checkpoints, step: int) -> bool:
    """They thin out as steps grow, so a long run costs little more than a short one."""
    if not curve:
        return True
    last = curve[-1][0] or 0
    on_rung = isinstance(rule, HalvingRule) and crosses_rung(rule, last, step)
    return step > last and (step >= SPACING * last or on_rung)
