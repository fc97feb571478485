"""The algorithms that a study can ask for, and their options."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from .fields import Model


class GreedyOptions(Model):
    name: Literal["greedy"] = "greedy"


class RandomOptions(Model):
    name: Literal["random"]


class GridOptions(Model):
    name: Literal["grid"]
    points: int | None = Field(
        default=None, ge=2, le=10_000, description="Values for each float that has no step."
    )


def _named(algorithm: Any) -> Any:
    return {"name": algorithm} if isinstance(algorithm, str) else algorithm


Name = Literal["greedy", "random", "grid"]
Options = Annotated[GreedyOptions | RandomOptions | GridOptions, Field(discriminator="name")]
NameOrOptions = Annotated[Options, BeforeValidator(_named, json_schema_input_type=Name | Options)]
