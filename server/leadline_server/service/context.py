"""What every use case works with: the database, a study's lock, and its cache."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection

from ..domain import limits
from ..domain.definition import NAME_PATTERN
from ..domain.errors import NotFound
from ..domain.fields import brief
from ..domain.study import Progress
from ..storage import studies
from ..storage.database import Database
from .cache import Caches
from .change import Change


class StudyRef(NamedTuple):
    """A study by name. With an id, only the study that had the name when the caller joined."""

    name: str
    id: str | None = None


@dataclass
class Context:
    database: Database
    administrator: str = ""  # the digest of the server's own token
    caches: Caches = field(default_factory=Caches)

    def __post_init__(self) -> None:
        # What answers next may be a backup, or a replica that lagged.
        self.database.on_lost_connection(self.caches.clear)

    @contextmanager
    def changing(self, ref: StudyRef) -> Iterator[Change]:
        """Every write to a study holds its row's lock, so revisions commit in order."""
        with self.database.write() as db:
            change = Change(db, *_find(db, ref, lock=True))
            yield change
            change.save()


def find(db: Connection, ref: StudyRef) -> Progress:
    return _find(db, ref, lock=False)[0]


def _find(db: Connection, ref: StudyRef, lock: bool) -> tuple[Progress, float, float]:
    possible = len(ref.name) <= limits.NAME_LENGTH and re.fullmatch(NAME_PATTERN, ref.name)
    found = studies.find(db, ref.name, lock) if possible else None
    if found is None:
        raise NotFound(f"name: there is no study {brief(ref.name)}; create it, or list the studies")
    if ref.id not in (None, found[0].public_id):
        raise NotFound(
            f"Leadline-Study-Id: {ref.name} has been deleted or restored since; join it again"
        )
    return found
