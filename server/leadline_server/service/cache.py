"""Each study's history and algorithm, kept in memory. Any process can rebuild them."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import TypeVar, cast

from sqlalchemy import Connection

from ..algorithms.catalog import build
from ..algorithms.constrained import encoding_for
from ..algorithms.encoding import Array
from ..algorithms.greedy.fit import SMALL
from ..algorithms.greedy.warm import WarmStart
from ..algorithms.history import History, Record
from ..algorithms.interface import Setting
from ..algorithms.shorter_runs import ShorterRuns
from ..algorithms.stopping import Stopper
from ..domain.definition import Definition
from ..domain.errors import NotFound
from ..domain.fields import Params
from ..domain.stopping import SPACING
from ..domain.study import Progress
from ..domain.warm import Source
from ..storage import studies, trials

T = TypeVar("T")
MOST_STUDIES = 1000
MOST_BYTES = 2**30


class StudyCache:
    """One edition of one study.

    Hold `lock` to use `history` or `algorithm`. Answers and analyses have a lock and an algorithm
    of their own, and work on a snapshot, so that they never hold up a suggestion.
    """

    def __init__(self, db: Connection, study: Progress, device: str) -> None:
        self.edition = study.edition
        self.definition = definition = definition_of(db, study)
        self.seed = definition.seed or 0
        self.lock, self.reading_lock = threading.Lock(), threading.Lock()
        self.encoding = encoding_for(definition.space, definition.on_parameters)
        baseline = definition.baseline and definition.assumed | definition.baseline
        stored = studies.sources_of(db, study) if definition.warm_start else []
        sources = [Source.model_validate(source) for source in stored]
        self.setting = Setting(
            self.seed,
            study.budget,
            self.encoding.encode([baseline])[0] if baseline else None,
            device,
            WarmStart(sources, self.encoding, self.seed) if sources else None,
            None if definition.target is None else definition.sign * definition.target,
        )
        past = studies.all_definitions(db, study) if study.edition else []
        lengths = {each.get("max_steps") or 0 for each in past}
        self._outgrown = max(
            (steps for steps in lengths if SPACING * steps < (definition.max_steps or 0)), default=0
        )
        self._advised: History | None = None
        self._worked_out: dict[str, tuple[int, object]] = {}
        self._start_over()

    def _start_over(self, shorter: ShorterRuns | None = None) -> None:
        self._revision = 0
        self._shorter = shorter or ShorterRuns(self.definition, self._outgrown)
        self.history = History.of(self.definition, self.encoding, self.edition > 0, self._outgrown)
        self.stopper = Stopper(self.definition, self.encoding, self.setting)
        self.algorithm = build(self.definition.algorithm, self.encoding, self.setting)

    def snapshot(self, db: Connection, study: Progress) -> History:
        """Hold both locks. With what this returns, `adviser` and `once` need only the second."""
        self.catch_up(db, study)
        if self._advised is not self.history:
            self._advised, self._worked_out = self.history, {}
            self.adviser = build(self.definition.algorithm, self.encoding, self.setting)
        return self.history.snapshot()

    def once(self, what: str, history: History, work_out: Callable[[], T]) -> T:
        """Worked out again only when more trials have ended."""
        if what not in self._worked_out or self._worked_out[what][0] != len(history.ended):
            self._worked_out[what] = len(history.ended), work_out()
        return cast(T, self._worked_out[what][1])

    def is_ahead(self, db: Connection, study: Progress) -> bool:
        """Whether the database has gone back in time. `study` may merely have been read earlier."""
        known = self.edition, self._revision

        def lacks(progress: Progress) -> bool:
            return progress.edition < known[0] or progress.revision < known[1]

        now = studies.find(db, study.name) if lacks(study) else None
        return now is not None and lacks(now[0])

    def catch_up(self, db: Connection, study: Progress) -> None:
        if study.revision <= self._revision:
            return
        try:
            for rows in trials.changes(db, study.id, self._revision):
                records = [self._shorter.as_counted(Record._make(row[:-1])) for row in rows]
                fits = self.history.can_take(records)
                if not fits or self._shorter.overtaken_in(records):
                    self._start_over(self._shorter if fits else None)
                    self.catch_up(db, study)
                    return
                self.history.update(records)
                self._revision = rows[-1].revision
        except BaseException:
            self._start_over()  # a chunk may have ended in the middle of a revision
            raise
        self._revision = max(self._revision, study.revision)

    @property
    def size(self) -> int:
        """Roughly, in bytes. A large fit keeps a matrix, and there may be three of them."""
        trials = self.history.next_number
        each = (trials + 128) * (32 * self.encoding.size + 800) + (trials > SMALL) * 30_000_000
        return each * (len(self.history.objectives) + len(self.history.limits))

    def params_at(self, db: Connection, study: Progress, point: Array, trial: int | None) -> Params:
        """A tried point's own parameters, since decoding may change a float's last digit."""
        row = None if trial is None else trials.one(db, study.id, trial)
        if row is None:
            return self.encoding.decode(point)
        # A parameter that an edit dropped is no longer part of the point.
        params = self.definition.assumed | row["params"]
        return {name: params.get(name, x) for name, x in self.encoding.decode(point).items()}


class Caches:
    """The most recently used studies."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        self._lock = threading.Lock()
        self._by_id: OrderedDict[int, StudyCache] = OrderedDict()

    def get(self, db: Connection, study: Progress) -> StudyCache:
        cache = self._by_id.get(study.id)
        if cache and cache.is_ahead(db, study):
            self.drop(study)
            cache = None
        if cache is None or cache.edition < study.edition:
            cache = StudyCache(db, study, self._device)
        with self._lock:
            rival = self._by_id.pop(study.id, cache)
            self._by_id[study.id] = cache = rival if rival.edition >= cache.edition else cache
            while len(self._by_id) > MOST_STUDIES:
                self._by_id.popitem(last=False)
        return cache

    def trim(self) -> None:
        """Forgets the least recently used, but never the last one."""
        with self._lock:
            size = sum(cache.size for cache in self._by_id.values())
            while size > MOST_BYTES and len(self._by_id) > 1:
                size -= self._by_id.popitem(last=False)[1].size

    def drop(self, study: Progress) -> None:
        with self._lock:
            self._by_id.pop(study.id, None)

    def clear(self) -> None:
        with self._lock:
            self._by_id.clear()


def definition_of(db: Connection, study: Progress) -> Definition:
    stored = studies.definition(db, study)
    if stored is None:
        raise NotFound(f"name: {study.name} has just been deleted; create it again")
    return Definition.model_validate(stored)
