"""What every algorithm offers. It is a function of history: anything it keeps is only a cache."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from .encoding import Array
from .history import History, Memo


class Hints(Protocol):
    """From earlier studies."""

    def units(self, points: Array) -> Array:
        """A column for each study, of what it expects at the points."""

    def priors(self) -> Array:
        """A row for each study: the numbers of its prior, laid out for this study's parameters."""

    def favourites(self) -> dict[str, Array]:
        """Each study's best point."""


@dataclass(frozen=True)
class Setting:
    """What an algorithm knows of its study, besides the history."""

    seed: int
    budget: int | None = None
    baseline: Array | None = None
    device: str = "cpu"
    hints: Hints | None = None
    target: float | None = None  # signed, as values are

    def rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


@dataclass(frozen=True)
class Suggestion:
    point: Array
    reason: str
    repeats: int | None = None  # the trial whose parameters this one measures again
    memo: Memo | None = None  # stored with the trial; only the newest one's "state" is read back
    versus: Array | None = None  # in a paired study, the point to compare with


@dataclass(frozen=True)
class Estimate:
    """A value with its 90% interval, where there is enough data for one."""

    value: float
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, value_and_ends: Array) -> "Estimate":
        value, low, high = value_and_ends.tolist()
        return cls(value, (low, high))


@dataclass(frozen=True)
class Recommendation:
    point: Array
    estimate: Estimate
    trial: int | None = None
    noise: float | None = None  # the standard deviation of one measurement
    gain: Estimate | None = None  # over the baseline, or else over a typical point
    over_baseline: bool = False
    diverged: int = 0  # results, which the estimate leaves out
    bounds: Array | None = None  # two points: each parameter's 90% interval
    metrics: dict[str, Estimate] = field(default_factory=dict)  # by their histories' labels
    chance: float = 1.0  # of being on the front
    front: tuple["Recommendation", ...] = ()


class NothingFeasible(Exception):
    """No result meets the constraints."""


class Algorithm(Protocol):
    def suggest(self, history: History, count: int) -> list[Suggestion]:
        """Up to `count` trials; fewer if nothing else is worth trying until more results come."""

    def recommend(self, history: History) -> Recommendation:
        """The settings to use. The history has at least one result."""
