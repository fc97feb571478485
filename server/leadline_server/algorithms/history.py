"""What has happened in a study, as arrays. Lower values are better."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from ..domain.fields import Params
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
    `inside` if the space, which may have been edited, still holds its point.
    """

    def __init__(
        self, encoding: Encoding, sign: float = 1.0, noise_free: bool = False, edited: bool = False
    ) -> None:
        self.encoding = encoding
        self.sign = sign
        self._edited = edited
        shared = [("number", int), ("point", float, (encoding.size,)), ("value", float)]
        self.results = Rows([*shared, ("sem", float), ("inside", bool), ("identity", int)])
        self.ended = Rows([*shared, ("failed", bool)])
        self.pending: dict[int, Array] = {}
        self.first_trial: dict[int, int] = {}  # by identity, for every point handed out
        self.tries: Counter[int] = Counter()  # by identity
        self.memo: Memo = {}  # the newest that any trial carries
        self.memos: dict[int, Memo] = {}  # by trial number, without their "state"
        self.latest: Array | None = None  # the last point of the trial that `memo` is from
        self.versus: dict[int, Array] = {}  # in a paired study, each trial's other point
        self.next_number = 0
        self.noise = NoiseEvidence(noise_free)
        self._ended_numbers: set[int] = set()
        self._memo_number = -1

    def snapshot(self) -> "History":
        """For reading on another thread. Rows never change, so their arrays are shared."""
        frozen = copy(self)
        for name in ("results", "ended", "pending", "noise"):
            setattr(frozen, name, copy(getattr(self, name)))
        return frozen

    def can_take(self, records: Sequence[Record]) -> bool:
        """False if one of them rewrites the past, which takes a new history."""
        return not any(record.number in self._ended_numbers for record in records)

    def update(self, records: Sequence[Record]) -> None:
        if not records:
            return
        points = self.encoding.encode([record.params for record in records])
        keys = identities(points)
        if paired := {record.number: record.versus for record in records if record.versus}:
            self.versus.update(zip(paired, self.encoding.encode([*paired.values()]), strict=True))
        for record, point, key in zip(records, points, keys, strict=True):
            self._note(record, point, key)
        ended = [i for i, r in enumerate(records) if r.state in ("complete", "failed", "pruned")]
        if ended:
            self._append([records[i] for i in ended], points[ended], np.array(keys)[ended])

    def _note(self, record: Record, point: Array, key: int) -> None:
        number = record.number
        if self.pending.pop(number, None) is None:
            self.tries[key] += 1
        self.first_trial[key] = min(number, self.first_trial.get(key, number))
        self.next_number = max(self.next_number, number + 1)
        if record.memo:
            self.memos[number] = {k: v for k, v in record.memo.items() if k != "state"}
            if number > self._memo_number:
                self.memo, self._memo_number = record.memo, number
                self.latest = self.versus.get(number, point)
        if record.state in ("queued", "running"):
            self.pending[number] = point
            return
        self._ended_numbers.add(number)
        if record.state == "complete" and record.value is not None:
            self.noise.note(key, record.value, record.sem)

    def _append(self, records: list[Record], points: Array, keys: Array) -> None:
        numbers = np.array([record.number for record in records])
        values = np.array([r.value if r.state == "complete" else None for r in records], float)
        failed = np.array([record.state == "failed" for record in records])
        self.ended.extend(number=numbers, point=points, value=self.sign * values, failed=failed)
        kept = ~np.isnan(values)
        self.results.extend(
            number=numbers[kept],
            point=points[kept],
            value=self.sign * values[kept],
            sem=np.array([record.sem for record in records], float)[kept],
            inside=self.encoding.contains(points[kept]) if self._edited else np.array(True),
            identity=keys[kept],
        )
