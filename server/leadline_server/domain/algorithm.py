"""The algorithms that a study can ask for, and their options."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from .errors import Invalid
from .fields import Label, Model, brief, named
from .parameters import ChoiceParameter, is_number
from .space import Space


def _moderate(number: float) -> float:
    if not 1e-100 <= number <= 1e100:
        raise ValueError(f"should be from 1e-100 to 1e100, not {number}")
    return number


def _variance(given: Any) -> Any:
    if given != "exp3" and not (is_number(given) and 1e-4 <= given <= 1e4):
        raise ValueError('should be "exp3", or a number from 0.0001 to 10000')
    return given


Positive = Annotated[float, Field(gt=0), AfterValidator(_moderate)]


class BaseOptions(Model):
    def check(self, space: Space, budget: int | None) -> None:
        """Raises Invalid if the algorithm cannot run such a study."""

    def within(self, space: Space) -> Self:
        """Without what it says of parameters that an edit has dropped."""
        return self


class GreedyOptions(BaseOptions):
    name: Literal["greedy"] = "greedy"


class MlpOptions(BaseOptions):
    name: Literal["greedy-mlp"]
    variance: Annotated[float | Literal["exp3"], BeforeValidator(_variance)] = Field(
        default="exp3", description="σ², the variance that the first layer's weights start with."
    )
    training_noise: float = Field(default=0, ge=0, le=1)
    retrain_every: int = Field(default=1, ge=1, le=100, description="Warm starts in between.")


class NumericOptions(BaseOptions):
    def check(self, space: Space, budget: int | None) -> None:
        for name, parameter in space.root.items():
            if parameter.type == "categorical" or parameter.when:
                fault = "conditional" if parameter.when else "categorical"
                raise Invalid(
                    f"space.{name}: this algorithm follows slopes, which a {fault} parameter lacks."
                    ' Use "algorithm": "greedy", or an ordinal if the choices have an order.'
                )
        if all(parameter.levels == 1 for parameter in space.root.values()):
            raise Invalid("space: every parameter has a single value; give one a range")


class ConvexOptions(NumericOptions):
    name: Literal["convex"]
    goal: Literal["error", "regret"] = "error"
    paired: bool = Field(default=False, description="A result is f(params) - f(versus).")
    max_step: dict[Label, Positive] = Field(
        default={}, description="The most that a parameter may change from one trial to the next."
    )

    def check(self, space: Space, budget: int | None) -> None:
        super().check(space, budget)
        for name, largest in self.max_step.items():
            field, parameter = f"algorithm.max_step.{name}", space.root.get(name)
            if parameter is None:
                raise Invalid(f"{field}: no such parameter; use one of {brief(list(space.root))}")
            step = 1 if isinstance(parameter, ChoiceParameter) else parameter.step or 0
            if largest < step:
                raise Invalid(f"{field}: the parameter could never move; allow at least {step}")

    def within(self, space: Space) -> Self:
        steps = {name: step for name, step in self.max_step.items() if name in space.root}
        return self.model_copy(update={"max_step": steps})


class OnePointOptions(NumericOptions):
    name: Literal["one-point"]
    schedule: Literal["quadratic", "convex", "strongly-convex", "smooth"] = "quadratic"
    strong_convexity: Positive | None = Field(default=None, description="λ; else ridge, or 1.")
    ridge: Positive | None = Field(default=None, description="A known term (ridge / 2)‖w‖².")
    radius: Positive | None = Field(default=None, description="ε or δ, the length of a probe.")
    value_bound: Positive = Field(default=1, description="C, where C² bounds a value's square.")
    lipschitz: Positive = 1
    smoothness: Positive = 1

    def check(self, space: Space, budget: int | None) -> None:
        super().check(space, budget)
        if budget is None and self.schedule != "quadratic":
            raise Invalid(f"budget: the {self.schedule} schedule is set from it; give one")


class RandomOptions(BaseOptions):
    name: Literal["random"]


class GridOptions(BaseOptions):
    name: Literal["grid"]
    points: int | None = Field(
        default=None, ge=2, le=10_000, description="Values for each float that has no step."
    )


Name = Literal["greedy", "greedy-mlp", "convex", "one-point", "random", "grid"]
Options = Annotated[
    GreedyOptions | MlpOptions | ConvexOptions | OnePointOptions | RandomOptions | GridOptions,
    Field(discriminator="name"),
]
NameOrOptions = Annotated[Options, BeforeValidator(named, json_schema_input_type=Name | Options)]
