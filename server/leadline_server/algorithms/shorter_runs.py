"""What becomes of the results from before `max_steps` was raised."""

from collections.abc import Sequence

from ..domain.algorithm import NumericOptions
from ..domain.constraints import meets
from ..domain.definition import Definition
from .greedy.forecast import FEWEST_FINISHED
from .history import Record


class ShorterRuns:
    """They stand until a longer run has beaten them all. None can be the answer after that, and
    they would only drag its value towards their own, so they count as stopped runs.
    """

    def __init__(self, definition: Definition, outgrown: int) -> None:
        self._outgrown, self._sign = outgrown, definition.sign
        self._limits = [constraint.as_limit() for constraint in definition.on_metrics]
        # A shorter run may win in another objective, and a probe is no use without its value.
        exempt = definition.other_objectives or isinstance(definition.algorithm, NumericOptions)
        self._watching = bool(outgrown) and not exempt
        self._shorter: set[int] = set()
        self._longer: set[int] = set()
        self._best_shorter = self._best_longer = float("inf")

    def overtaken_in(self, records: Sequence[Record]) -> bool:
        """True at most once. Judged trial by trial, so that a replay finds the same moment."""
        for record in records if self._watching else ():
            if record.state != "complete" or record.value is None or not record.curve:
                continue
            feasible = meets(self._limits, record.metrics or {})
            value = self._sign * record.value if feasible else float("inf")
            if (record.curve[-1][0] or 0) > self._outgrown:
                self._longer.add(record.number)
                self._best_longer = min(self._best_longer, value)
            else:
                self._shorter.add(record.number)
                self._best_shorter = min(self._best_shorter, value)
            enough = self._shorter and len(self._longer) >= FEWEST_FINISHED
            if enough and self._best_longer < self._best_shorter:
                self._watching = False
                return True
        return False

    def as_counted(self, record: Record) -> Record:
        overtaken = not self._watching and record.number in self._shorter
        stopped = overtaken and record.state == "complete"
        return record._replace(state="pruned") if stopped else record
