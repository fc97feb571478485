"""A study's answer."""

import json
from dataclasses import dataclass, fields
from typing import Any, TypeVar

T = TypeVar("T", "Observed", "Recommended", "Gain")


@dataclass(frozen=True)
class Observed:
    """The trial with the best value, which under noise is partly the luckiest."""

    params: dict[str, Any]
    value: float
    trial: int


@dataclass(frozen=True)
class Recommended:
    """`interval` is a 90% interval for the expected value. `trial` is None for an untried point."""

    params: dict[str, Any]
    value: float
    interval: tuple[float, float] | None
    trial: int | None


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
    observed: Observed
    noise: float | None
    gain: Gain | None
    summary: str

    @classmethod
    def from_json(cls, answer: dict[str, Any]) -> "Best":
        return cls(
            _read(Recommended, answer["recommended"]),
            _read(Observed, answer["observed"]),
            answer["noise"],
            answer["gain"] and _read(Gain, answer["gain"]),
            answer["summary"],
        )

    @property
    def params(self) -> dict[str, Any]:
        return self.recommended.params

    @property
    def value(self) -> float:
        return self.recommended.value

    def __str__(self) -> str:
        chosen = self.recommended
        source = "not tried itself" if chosen.trial is None else f"trial {chosen.trial}"
        spread = (
            " (90% interval {:.6g} to {:.6g})".format(*chosen.interval) if chosen.interval else ""
        )
        lines = [f"Recommended ({source}):"]
        lines += [f"  {k} = {json.dumps(v, ensure_ascii=False)}" for k, v in chosen.params.items()]
        lines.append(f"Expected value: {chosen.value:.6g}{spread}")
        lines.append(f"Best observed:  {self.observed.value:.6g} (trial {self.observed.trial})")
        if self.noise is not None:
            lines.append(f"Noise:          {self.noise:.3g}")
        return "\n".join([*lines, self.summary])


def _read(kind: type[T], answer: dict[str, Any]) -> T:
    """Fields that a newer server adds are passed over."""
    values: Any = (answer[field.name] for field in fields(kind))
    return kind(*(tuple(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]
