"""Reads the tables of an Optuna database, from schema 2.4 on. Optuna itself is not needed."""

import json
import math
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..errors import InvalidInputError, LeadlineError
from .optuna_study import OptunaStudy, OptunaTrial

NOT_FINITE = {"INF_POS": math.inf, "INF_NEG": -math.inf}


def read_file(path: Path) -> list[OptunaStudy]:
    # SQLite may write beside a file that it only reads, so it is given a copy.
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal", "-journal"):
            if Path(f"{path}{suffix}").exists():
                shutil.copyfile(f"{path}{suffix}", f"{folder}/copy{suffix}")
        with closing(sqlite3.connect(f"{folder}/copy")) as db:
            return _checked(db.cursor, sqlite3.Error, str(path))


def read_server(url: str) -> list[OptunaStudy]:
    """From Postgres or MySQL, whose driver must be installed."""
    try:
        import sqlalchemy

        engine = sqlalchemy.create_engine(
            url, poolclass=sqlalchemy.NullPool, isolation_level="REPEATABLE READ"
        )
    except (ImportError, ValueError) as error:
        raise LeadlineError(
            f"Reading a database server needs SQLAlchemy and a driver ({error})"
        ) from None
    except sqlalchemy.exc.ArgumentError as error:
        raise InvalidInputError(f"That is not a database URL ({error})") from None
    faults = engine.dialect.loaded_dbapi.Error
    try:
        with closing(engine.raw_connection()) as db:
            return _checked(db.cursor, faults, repr(engine.url))
    except faults as error:
        raise LeadlineError(f"Cannot connect to {engine.url!r}: {error}") from None


def _checked(new_cursor: Callable[[], Any], faults: Any, shown: str) -> list[OptunaStudy]:
    def rows(table: str, *columns: str) -> Iterator[Any]:
        """The last column, which older schemas may lack, is then None."""
        cursor = new_cursor()
        cursor.execute(f"SELECT *, NULL FROM {table}")
        names = [column[0] for column in cursor.description]
        places = [
            *map(names.index, columns[:-1]),
            names.index(columns[-1]) if columns[-1] in names else -1,
        ]
        return map(itemgetter(*places), cursor)

    try:
        [(_, version)] = rows("version_info", "schema_version", "library_version")
        if any(direction for _, direction in rows("studies", "study_id", "direction")):
            raise InvalidInputError(
                f"{shown} is from Optuna {version}, before schema 2.4. Upgrade a copy of it, and"
                " import that: optuna storage upgrade --storage sqlite:///COPY.db"
            )
        return _studies(rows)
    except InvalidInputError:
        raise
    except (faults, ValueError, KeyError) as error:
        raise InvalidInputError(f"{shown} is not a whole Optuna database ({error})") from None


def _studies(rows: Callable[..., Iterable[Any]]) -> list[OptunaStudy]:
    studies = {
        id: OptunaStudy(name) for id, name in sorted(rows("studies", "study_id", "study_name"))
    }
    for id, _, direction in sorted(rows("study_directions", "study_id", "objective", "direction")):
        if id in studies:
            studies[id].directions.append("maximize" if direction == "MAXIMIZE" else "minimize")
    trials: dict[int, OptunaTrial] = {}
    columns: tuple[str, ...]
    columns = ("trial_id", "study_id", "number", "state", "datetime_start", "datetime_complete")
    for id, study, number, state, started, finished in sorted(rows("trials", *columns)):
        trials[id] = OptunaTrial(number, state, _time(started), _time(finished))
        if study in studies:
            studies[study].trials.append(trials[id])
    nobodys = OptunaTrial(-1, "")  # SQLite may keep the rows of a deleted trial
    columns = ("trial_id", "param_name", "param_value", "distribution_json")
    for id, name, value, distribution in rows("trial_params", *columns):
        trials.get(id, nobodys).params[name] = value, distribution
    for id, objective, value, kind in rows(
        "trial_values", "trial_id", "objective", "value", "value_type"
    ):
        trials.get(id, nobodys).values[objective] = _number(value, kind)
    columns = ("trial_id", "step", "intermediate_value", "intermediate_value_type")
    for id, step, value, kind in rows("trial_intermediate_values", *columns):
        trials.get(id, nobodys).steps[step] = _number(value, kind)
    for owner, owners in (("study", studies), ("trial", trials)):
        for kind in ("user", "system"):
            for id, key, text in rows(
                f"{owner}_{kind}_attributes", f"{owner}_id", "key", "value_json"
            ):
                getattr(owners.get(id, nobodys), f"{kind}_attrs")[key] = json.loads(text)
    return list(studies.values())


def _number(value: float | None, kind: str | None) -> float:
    return NOT_FINITE.get(kind or "", math.nan) if value is None else value


def _time(stored: str | datetime | None) -> datetime | None:
    """As UTC, which is how Optuna 5 reads it."""
    time = datetime.fromisoformat(stored) if isinstance(stored, str) else stored
    return time and time.replace(tzinfo=UTC)
