"""What can be learned from a study, besides its answer."""

from typing import Any, Literal

from pydantic import Field

from .fields import Model, Params
from .trial import State


class Effect(Model):
    """The expected value as one parameter varies and the others stay as recommended."""

    settings: list[Any]
    values: list[float]
    low: list[float] = Field(description="With `high`, a 90% band.")
    high: list[float]


class Advice(Model):
    topic: Literal["progress", "bound", "failures"]
    text: str


class Waypoint(Model):
    trial: int
    params: Params


class Analysis(Model):
    advice: list[Advice]
    importances: dict[str, float] = Field(default={}, description="Highest first; they sum to 1.")
    effects: dict[str, Effect] = {}
    path: list[Waypoint] = Field(default=[], description="How a convex study's estimate moved.")


class Map(Model):
    """The expected value over two parameters: a row for each `y`, null where one is inactive."""

    x: list[Any]
    y: list[Any]
    values: list[list[float | None]]


class Trend(Model):
    """The best observed value so far, at the trials that improved it."""

    trials: list[int]
    values: list[float]


class Curve(Model):
    trial: int
    state: State
    steps: list[int]
    values: list[float]


class Curves(Model):
    curves: list[Curve]


class Table(Model):
    """Trials as columns, for plotting many. Times are seconds since 1970."""

    columns: dict[str, list[Any]]
    next: int | None
    revision: int
