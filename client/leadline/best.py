"""A study's answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

T = TypeVar("T", "Observed", "Recommended", "Gain", "Expected", "FrontPoint")


@dataclass(frozen=True)
class Observed:
    """The trial with the best value, which under noise is partly the luckiest."""

    params: dict[str, Any]
    value: float
    trial: int
    metrics: dict[str, float | None]


@dataclass(frozen=True)
class Expected:
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Recommended:
    """`interval` is a 90% interval for the expected value. `trial` is None for an untried point."""

    params: dict[str, Any]
    value: float
    interval: tuple[float, float] | None
    trial: int | None
    param_intervals: dict[str, list[Any]] | None
    metrics: dict[str, Expected]  # of the objectives, if they have names, and constrained metrics


@dataclass(frozen=True)
class FrontPoint(Recommended):
    chance: float  # that no other tried point is better in every objective


@dataclass(frozen=True)
class Gain:
    """How much better the recommendation is than the baseline, or else than a typical point."""

    over: str
    value: float
    interval: tuple[float, float]
    evident: bool


@dataclass(frozen=True)
class Best:
    recommended: Recommended
    observed: Observed | None  # None in a paired study
    noise: float | None
    gain: Gain | None
    summary: str
    front: list[FrontPoint]  # empty, with one objective

    @classmethod
    def from_json(cls, answer: dict[str, Any]) -> "Best":
        return cls(
            _read(Recommended, answer["recommended"]),
            answer["observed"] and _read(Observed, {"metrics": {}} | answer["observed"]),
            answer["noise"],
            answer["gain"] and _read(Gain, answer["gain"]),
            answer["summary"],
            [_read(FrontPoint, point) for point in answer["front"]],
        )

    @property
    def params(self) -> dict[str, Any]:
        return self.recommended.params

    @property
    def value(self) -> float:
        return self.recommended.value

    def __str__(self) -> str:
        chosen, lines = self.recommended, []
        for name, value in chosen.params.items():
            interval = (chosen.param_intervals or {}).get(name)
            lines.append(f"  {name} = {json.dumps(value, ensure_ascii=False)}{_between(interval)}")
        if not self.front:
            lines.append(f"Expected value: {chosen.value:.6g}{_between(chosen.interval)}")
        for name, metric in chosen.metrics.items():
            lines.append(f"Expected {name}: {metric.value:.6g}{_between(metric.interval)}")
        lines += ["The front:", *map(_on_front, self.front)] if self.front else []
        if self.observed and not self.front:
            lines.append(f"Best observed:  {self.observed.value:.6g} (trial {self.observed.trial})")
        if self.noise is not None:
            lines.append(f"Noise:          {self.noise:.3g}")
        source = "not tried itself" if chosen.trial is None else f"trial {chosen.trial}"
        return "\n".join([f"Recommended ({source}):", *lines, self.summary])


def _on_front(point: FrontPoint) -> str:
    values = ", ".join(f"{name} {metric.value:.6g}" for name, metric in point.metrics.items())
    return f"  {'untried' if point.trial is None else f'trial {point.trial}'}: {values}"


def _between(interval: Sequence[Any] | None) -> str:
    ends = [f"{end:.6g}" if isinstance(end, float) else str(end) for end in interval or ()]
    return f" (90% interval {' to '.join(ends)})" if ends else ""


def _read(kind: type[T], answer: dict[str, Any]) -> T:
    """Fields that a newer server adds are passed over."""
    if issubclass(kind, Recommended):
        answer = answer | {"metrics": {k: _read(Expected, v) for k, v in answer["metrics"].items()}}
    values: Any = (answer[field.name] for field in fields(kind))
    return kind(*(tuple(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]
