"""What has happened in a study, as arrays. Lower values are better."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from ..domain.constraints import meets
from ..domain.definition import SIGNS, Definition
from ..domain.fields import Params
from ..domain.stopping import Checkpoints
from .encoding import Array, Encoding, identities
from .noise import NoiseEvidence

Memo = dict[str, Any]


class Record(NamedTuple):
    """One trial, as far as an algorithm cares."""

    number: int
    state: str
    params: Params
    value: float | None = None
    sem: float | None = None
    memo: Memo | None = None
    versus: Params | None = None
    metrics: dict[str, float | None] | None = None
    curve: Checkpoints | None = None


def curve_of(checkpoints: Checkpoints, objective: int, sign: float) -> Array:
    """Rows of a step and a value, where that objective has one."""
    rows = np.array(checkpoints, float)[:, [0, 1 + objective]] * [1, sign]
    return rows[~np.isnan(rows[:, 1])]


class Rows:
    """A record array that grows in constant time per row."""

    def __init__(self, fields: list[Any]) -> None:
        self._store: Array = np.empty(64, dtype=fields)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, field: str) -> Array:
        return self._store[field][: self._count]

    def extend(self, **columns: Array) -> None:
        end = self._count + len(columns["number"])
        if end > len(self._store):
            self._store = np.concatenate([self._store, np.empty(end, self._store.dtype)])
        for field, column in columns.items():
            self._store[field][self._count : end] = column
        self._count = end


class History:
    """Trials are only ever appended, in the order they ended, so that a cache reads just the tail.

    `results` holds the trials with a value, and `ended` those with or without one. A row is
    `inside` if the space, which may have been edited, still holds its point. A trial is `stopped`
    if it was pruned with a curve to go by. Each further objective, and each constrained metric, has
    a history of its own, in which it is the value.
    """

    def __init__(
        self, encoding: Encoding, sign: float = 1.0, noise_free: bool = False, edited: bool = False
    ) -> None:
        self.encoding = encoding
        self.sign = sign
        self._edited = edited
        shared = [("number", int), ("point", float, (encoding.size,))]
        shared += [("value", float), ("sem", float)]
        self.results = Rows([*shared, ("inside", bool), ("identity", int), ("feasible", bool)])
        self.ended = Rows([*shared, ("failed", bool), ("curved", bool), ("stopped", bool)])
        self.stopped = 0
        self.outgrown = 0  # an earlier max_steps, at which runs ended well short of the present one
        self.curves: dict[int, Array] = {}
        self.pending: dict[int, Array] = {}
        self.first_trial: dict[int, int] = {}  # by identity, for every point handed out
        self.tries: Counter[int] = Counter()  # by identity
        self.memo: Memo = {}  # the newest that any trial carries
        self.memos: dict[int, Memo] = {}  # by trial number, without their "state"
        self.latest: Array | None = None  # the last point of the trial that `memo` is from
        self.versus: dict[int, Array] = {}  # in a paired study, each trial's other point
        self.next_number = 0
        self.noise = NoiseEvidence(noise_free)
        self.others: list[History] = []
        self.limits: list[tuple[History, float]] = []  # with the most that its value may be
        self.metric = ""  # of one of those, its name
        self.label = "values"  # tells them apart, also in memos
        self._objective: int | None = 0
        self._assumed: Params = {}
        self._end_states: dict[int, str] = {}
        self._memo_number = -1

    @classmethod
    def of(
        cls, definition: Definition, encoding: Encoding, edited: bool = False, outgrown: int = 0
    ) -> "History":
        def of_metric(name: str, sign: float, objective: int | None) -> History:
            made = cls(encoding, sign, definition.noise_free, edited)
            made.metric, made.label, made._objective = name, f"{sign:+.0f} {name}", objective
            return made

        edited |= bool(definition.on_parameters)
        history = cls(encoding, definition.sign, definition.noise_free, edited)
        history._assumed = definition.assumed
        for index, (name, direction) in enumerate((definition.objectives or {}).items()):
            history.metric = history.metric or name
            history.others += [of_metric(name, SIGNS[direction], index)] if index else []
        for name, sign, most in (constraint.as_limit() for constraint in definition.on_metrics):
            history.limits.append((of_metric(name, sign, None), most))
            history.limits[-1][0].label += f" limit {len(history.limits)}"
        for each in history.objectives:
            each.outgrown = outgrown
        return history

    @property
    def objectives(self) -> list["History"]:
        return [self, *self.others]

    @property
    def eligible(self) -> Array:
        """Which results could be the answer as they stand."""
        return self.results["feasible"] & self.results["inside"]

    @property
    def luckiest_row(self) -> int:
        """Of `results`: the lowest value that meets the constraints."""
        return int(np.where(self.results["feasible"], self.results["value"], np.inf).argmin())

    @property
    def luckiest_eligible_row(self) -> int:
        return int(np.where(self.eligible, self.results["value"], np.inf).argmin())

    @property
    def unconfirmed(self) -> int | None:
        """The row of the best eligible result, if a repeat has yet to tell whether it was luck."""
        if self.noise.seen or self.noise.absent or not self.eligible.any():
            return None
        keys, row = self.results["identity"], self.luckiest_eligible_row
        in_vain = self.tries[keys[row]] > 1 and keys[row] in identities(
            self.ended["point"][np.isnan(self.ended["value"])]
        )
        return row if (keys == keys[row]).sum() == 1 and not in_vain else None

    @property
    def none_lost(self) -> bool:
        return len(self.ended) == len(self.results) + self.stopped

    @property
    def lost(self) -> Array:
        """Which rows of `ended` say nothing of the value."""
        return np.isnan(self.ended["value"]) & ~self.ended["stopped"]

    def trial_at(self, point: Array) -> int | None:
        """The first that was handed out there."""
        return self.first_trial.get(identities(point[None])[0])

    def rows_at(self, point: Array | None) -> Array:
        """Of `results`."""
        if point is None:
            return np.empty(0, int)
        return np.flatnonzero(self.results["identity"] == identities(point[None])[0])

    def snapshot(self) -> "History":
        """For reading on another thread. Rows never change, so their arrays are shared."""
        frozen = copy(self)
        for name in ("results", "ended", "pending", "noise"):
            setattr(frozen, name, copy(getattr(self, name)))
        frozen.others = [other.snapshot() for other in self.others]
        frozen.limits = [(metric.snapshot(), most) for metric, most in self.limits]
        return frozen

    def can_take(self, records: Sequence[Record]) -> bool:
        """False if one of them rewrites the past, which takes a new history."""
        return not any(
            self._end_states.get(number, state) != state
            or (state == "void" and number in self.pending)
            for number, state, *_ in records
        )

    def update(self, records: Sequence[Record]) -> None:
        records = [record for record in records if record.number not in self._end_states]
        if not records:
            return
        points = self.encoding.encode([self._assumed | record.params for record in records])
        if self._assumed:
            points = self.encoding.without_inactive(points)
        if paired := {record.number: record.versus for record in records if record.versus}:
            self.versus.update(zip(paired, self.encoding.encode([*paired.values()]), strict=True))
        keys = identities(points)
        self._take(records, points, keys)
        for other in (*self.others, *(metric for metric, _ in self.limits)):
            other._take([other._own(record) for record in records], points, keys)

    def _own(self, record: Record) -> Record:
        value = (record.metrics or {}).get(self.metric)
        unmeasured = record.state == "complete" and value is None
        state = "lost" if unmeasured else record.state
        return record._replace(state=state, value=value, sem=None)

    def _take(self, records: Sequence[Record], points: Array, keys: list[int]) -> None:
        for record, point, key in zip(records, points, keys, strict=True):
            self._note(record, point, key)
        ended = [i for i, r in enumerate(records) if r.state in ("complete", "failed", "pruned")]
        if ended:
            self._append([records[i] for i in ended], points[ended], np.array(keys)[ended])

    def _note(self, record: Record, point: Array, key: int) -> None:
        number = record.number
        if record.state != "void":
            self.tries[key] += self.pending.pop(number, None) is None
            self.first_trial[key] = min(number, self.first_trial.get(key, number))
        self.next_number = max(self.next_number, number + 1)
        if record.memo:
            self.memos[number] = {k: v for k, v in record.memo.items() if k != "state"}
            if number > self._memo_number:
                self.memo, self._memo_number = record.memo, number
                self.latest = self.versus.get(number, point)
        if record.curve and self._objective is not None:
            curve = curve_of(record.curve, self._objective, self.sign)
            self.curves.update({number: curve} if len(curve) else {})
        if record.state in ("queued", "running"):
            self.pending[number] = point
            return
        self._end_states[number] = record.state
        if record.state == "complete" and record.value is not None:
            self.noise.note(key, record.value, record.sem)

    def _append(self, records: list[Record], points: Array, keys: Array) -> None:
        numbers, failed, curved, stopped = np.array(
            [
                (r.number, r.state == "failed", r.number in self.curves, r.state == "pruned")
                for r in records
            ]
        ).T
        values, sems = np.array(
            [(r.value, r.sem) if r.state == "complete" else (None, None) for r in records], float
        ).T
        columns = {"number": numbers, "point": points, "value": self.sign * values, "sem": sems}
        self.ended.extend(**columns, failed=failed, curved=curved, stopped=stopped & curved)
        self.stopped += int(stopped @ curved)
        kept, limits = ~np.isnan(values), [(x.metric, x.sign, most) for x, most in self.limits]
        self.results.extend(
            **{name: column[kept] for name, column in columns.items()},
            inside=self.encoding.contains(points[kept]) if self._edited else np.array(True),
            identity=keys[kept],
            feasible=np.array([meets(limits, record.metrics or {}) for record in records])[kept],
        )
