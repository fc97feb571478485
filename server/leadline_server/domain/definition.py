"""The settings of a study that seldom change."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from . import constraints, limits
from .algorithm import ConvexOptions, GreedyOptions, NameOrOptions, NumericOptions
from .constraints import Constraint, ConstraintTexts
from .errors import Invalid
from .fields import Attributes, Finite, Label, Model, Params, PositiveCount, brief
from .parameters import is_number
from .space import Space
from .stopping import ForecastRule, NameOrRule, Off

NAME_PATTERN = r"^[A-Za-z0-9._-]*[A-Za-z0-9_-][A-Za-z0-9._-]*$"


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
Direction = Literal["minimize", "maximize"]
Objectives = Annotated[dict[Label, Direction], Field(min_length=1, max_length=limits.OBJECTIVES)]
SmallestGain = Annotated[Finite, Field(gt=0)]
SIGNS = {"minimize": 1.0, "maximize": -1.0}  # what turns a value into one to minimise, and back


class Definition(Model):
    space: Space
    direction: Direction = "minimize"
    objectives: Objectives | None = Field(default=None, description="The first is `value`.")
    constraints: ConstraintTexts = Field(default=[], description="Such as 'latency_ms <= 50'.")
    algorithm: NameOrOptions = GreedyOptions()
    seed: Annotated[int, Field(ge=0, le=limits.EXACT_INTEGER)] | None = None
    max_steps: PositiveCount | None = None
    stopping: NameOrRule = Field(default=Off(), description="With max_steps, `forecast`.")
    baseline: Params | None = Field(default=None, description="Today's settings, tried first.")
    assumed: Params = Field(default={}, description="What trials had before a parameter was added.")
    warm_start: list[StudyName] = Field(default=[], max_length=limits.SOURCES)
    target: Finite | None = Field(default=None, description="A value that ends the study.")
    min_gain: SmallestGain | None = Field(default=None, description="End when this is unlikely.")
    noise_free: bool = Field(default=False, description="The same settings give the same value.")
    heartbeat_timeout: Seconds = Field(default=60, description="The silence that loses a trial.")
    trial_timeout: Seconds = Field(default=86_400, description="The same, with no heartbeats.")
    max_attempts: PositiveCount = Field(default=5, description="Lost workers that fail a trial.")
    attributes: Attributes = Field(default={}, description="Your own notes.")

    @model_validator(mode="before")
    @classmethod
    def _first_objectives_direction(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("direction"), list):
            raise ValueError('for several directions, give objectives: {"loss": "minimize", ...}')
        objectives = given.get("objectives") if isinstance(given, dict) else None
        first = next(iter(objectives.values()), None) if isinstance(objectives, dict) else None
        return {"direction": first} | given if first in ("minimize", "maximize") else given

    @model_validator(mode="after")
    def _check_direction(self) -> Self:
        if self.objectives and self.direction != next(iter(self.objectives.values())):
            raise ValueError("direction is not the first objective's; leave it out")
        return self

    @property
    def paired(self) -> bool:
        return isinstance(self.algorithm, ConvexOptions) and self.algorithm.paired

    @property
    def sign(self) -> float:
        return SIGNS[self.direction]

    @property
    def has_goal(self) -> bool:
        return self.target is not None or self.min_gain is not None

    @property
    def usual_stopping(self) -> ForecastRule | Off:
        may_stop = self.max_steps and not isinstance(self.algorithm, NumericOptions)
        return ForecastRule() if may_stop else Off()

    @property
    def other_objectives(self) -> list[str]:
        return list(self.objectives or ())[1:]

    @property
    def on_metrics(self) -> list[Constraint]:
        return [c for c in map(constraints.parse, self.constraints) if c.is_on_metric(self.space)]

    @property
    def on_parameters(self) -> list[Constraint]:
        return [
            c for c in map(constraints.parse, self.constraints) if not c.is_on_metric(self.space)
        ]

    def allowed(self, params: Params, field: str) -> Params:
        """A point that may be handed out, spelled as the space spells it. Raises Invalid."""
        point = self.space.checked(params, field)
        for constraint in self.on_parameters:
            if not constraint.holds(point):
                raise Invalid(f"{field}: it breaks the constraint {constraint.text}")
        return point

    def with_assumed(self, params: Params) -> Params:
        params = dict(params)
        for name in self.space.parents_first if self.assumed else ():
            if name in self.assumed and self.space.is_active(name, params):
                params.setdefault(name, self.assumed[name])
        return params

    def edited(self, changes: dict[str, Any]) -> Self:
        """With those of `changes` that are its fields. Raises Invalid."""
        new = self.model_copy(update={f: changes[f] for f in changes.keys() & vars(self).keys()})
        for constraint in self.on_parameters:
            if constraint in new.on_metrics:
                raise Invalid(
                    f"constraints: {constraint.text} needs a dropped parameter; remove it too"
                )
        for name, value in changes.get("assumed", {}).items():
            parameter = new.space.root.get(name)
            try:  # a number may lie outside the range
                if parameter and (parameter.type == "categorical" or not is_number(value)):
                    parameter.checked(value)
            except ValueError as error:
                raise Invalid(f"assumed.{name}: {error}") from None
        # What was assumed before still holds, since the trials that lack it are still there.
        kept = {name: value for name, value in self.assumed.items() if name in new.space.root}
        follows = {
            "space": new.space if self.space.differences(new.space) else self.space,  # for order
            "algorithm": new.algorithm.within(new.space),
            "assumed": kept | changes.get("assumed", {}),
        }
        if "stopping" not in changes and bool(self.max_steps) != bool(new.max_steps):
            follows["stopping"] = new.usual_stopping
        return new.model_copy(update=follows)

    def check(self, budget: int | None) -> None:
        """Raises Invalid if the fields do not go together."""
        self.algorithm.check(self.space, budget)
        constraints.check(list(map(constraints.parse, self.constraints)), self.space)
        stops, several = self.stopping != Off(), bool(self.other_objectives)
        if stops and self.max_steps is None:
            raise Invalid("stopping: it needs max_steps, the step at which a full run ends")
        if getattr(self.stopping, "min_steps", 0) > (self.max_steps or 0):
            raise Invalid(f"stopping.min_steps: it is past max_steps ({self.max_steps}); lower it")
        for field in ("target", "min_gain"):
            if several and getattr(self, field) is not None:
                raise Invalid(f"{field}: it needs a study with one objective; leave it out")
        for name in self.assumed.keys() - self.space.root.keys():
            raise Invalid(f"assumed: {brief(name)} is not a parameter of the space")
        unsupported: dict[str, object]
        unsupported = {"warm_start": self.warm_start and self.algorithm.name != "greedy"}
        if isinstance(self.algorithm, NumericOptions):
            unsupported |= {"stopping": stops, "objectives": several, "min_gain": self.min_gain}
            unsupported |= {"constraints": self.constraints}
            unsupported |= {"target": self.paired and self.target is not None}
        for field in (field for field, asked in unsupported.items() if asked):
            raise Invalid(f'{field}: {self.algorithm.name} cannot do this; use algorithm "greedy"')
