"""A trial in a worker's hands."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from .errors import InvalidInputError, Pruned
from .space import given

if TYPE_CHECKING:
    from .study import Study

Metrics = Mapping[str, SupportsFloat]


@dataclass
class Trial:
    """As a context manager, it reports whatever exception ends the block, and lets it go on."""

    study: "Study" = field(repr=False, compare=False)
    number: int
    params: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    attempt: int = 1
    reason: str = ""
    state: str = "running"
    value: float | None = None
    versus: dict[str, Any] | None = None  # in a paired study, tell f(params) - f(versus)

    def tell(
        self,
        value: SupportsFloat,
        *,
        sem: SupportsFloat | None = None,
        metrics: Metrics | None = None,
    ) -> None:
        """Report the result. NaN or infinity fails the trial."""
        result = measurement(value, sem, metrics)
        self._send(result)
        self.value = result["value"] if self.state == "complete" else None

    def report(
        self,
        value: SupportsFloat,
        *,
        step: int,
        sem: SupportsFloat | None = None,
        metrics: Metrics | None = None,
    ) -> bool:
        """Report progress. True means that the trial has ended, so training can stop."""
        return self._send(measurement(value, sem, metrics) | {"step": step})

    def fail(self, why: str | BaseException) -> None:
        if isinstance(why, BaseException):
            why = "".join(traceback.format_exception_only(why)).strip()
        self._send({"failed": why[:100_000]})

    def prune(self) -> None:
        self._send({"pruned": True})

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        if self.state == "running":
            if isinstance(error, Pruned):
                self.prune()
            else:
                self.fail(error or "the job ended without telling a result")
        return isinstance(error, Pruned)

    def _send(self, report: dict[str, Any]) -> bool:
        path = f"/trials/{self.number}/report"
        receipt = self.study.call("POST", path, report | {"attempt": self.attempt})
        self.state = receipt["state"]
        return bool(receipt["stop"])


def measurement(value: Any, sem: Any, metrics: Metrics | None) -> dict[str, Any]:
    return given(
        value=_number("value", value),
        sem=None if sem is None else _number("sem", sem),
        metrics=metrics and {name: _number(f"metrics.{name}", x) for name, x in metrics.items()},
    )


def _number(name: str, value: Any) -> float:
    try:
        # item() takes a tensor that tracks gradients, or an array of one.
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        raise InvalidInputError(f"{name}: give one number, not {value!r:.100}") from None
