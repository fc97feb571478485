import json
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command as alembic

import leadline
from leadline_server.storage.database import parse_location
from leadline_server.storage.migrate import alembic_config, open_database

from .support.api import X
from .support.servers import TOKEN, ForkedServer

FROZEN = sorted((Path(__file__).parent / "frozen").glob("*.db"))


def test_the_migrations_make_the_schema(new_database):
    with closing(open_database(new_database())) as database, database.read() as connection:
        alembic.check(alembic_config(connection))


def test_sqlite_is_in_wal_mode_and_fully_synchronous(tmp_path):
    with closing(open_database(str(tmp_path / "a.db"))) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def test_a_database_from_a_newer_release_is_refused_untouched(new_database):
    location = new_database()
    engine = sa.create_engine(parse_location(location), poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version (version_num text)")
        connection.exec_driver_sql("INSERT INTO alembic_version VALUES ('9999')")
    file = Path(location if engine.name == "sqlite" else __file__)
    before = file.read_bytes()
    with pytest.raises(leadline.LeadlineError, match="newer release"):
        leadline.local(location)
    assert sa.inspect(engine).get_table_names() == ["alembic_version"]
    assert file.read_bytes() == before


def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, but somebody's notes")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE trials (id)")
    for path in (tmp_path / "notes.txt", tmp_path / "other.db"):
        before = path.read_bytes()
        with pytest.raises(leadline.LeadlineError, match="Cannot open"):
            leadline.local(path)
        assert path.read_bytes() == before


def holds(now, then):
    """Later releases may add fields, but must keep what was there."""
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return json.dumps(now) == json.dumps(then)


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: path.stem)
def test_every_released_schema_opens_whole(frozen, tmp_path):
    with leadline.local(shutil.copy(frozen, tmp_path)) as client:
        for then in json.loads(frozen.with_suffix(".json").read_text()):
            study = client.study(then["study"]["name"])
            assert holds({"study": study.info(), "trials": study.trials(steps=True)}, then)
            assert study.ask(key="held").number == then["trials"][-2]["number"]
            result = dict.fromkeys(then["study"].get("objectives") or (), 1.0) or 1.0
            study.optimize(lambda trial, result=result: result, n_trials=3, progress=False)
            assert "fit failed" not in study.trials()[-1]["reason"]


def test_the_newest_schema_is_frozen():
    newest = max((Path(__file__).parents[1] / "migrations/versions").glob("*.py"))
    assert FROZEN[-1].stem == newest.stem[:4], "run python -m tests.freeze"


def test_workers_carry_on_through_kill_9_and_nothing_acknowledged_is_lost(new_database):
    acknowledged = {}

    def work(study):
        for trial in study:
            trial.tell(trial.params["x"] ** 2)
            acknowledged[trial.number] = trial.value

    with ForkedServer(new_database()) as server, ThreadPoolExecutor(3) as pool:
        study = leadline.Client(server.url, TOKEN).study("survivor", X, budget=60)
        workers = [pool.submit(work, study) for _ in range(3)]
        while len(acknowledged) < 20 and not any(worker.done() for worker in workers):
            time.sleep(0.001)
        server.kill()
        assert len(acknowledged) < 60
        server.start()
        for worker in workers:
            worker.result()
        assert {trial["number"]: trial["value"] for trial in study.trials()} == acknowledged
        assert len(acknowledged) == 60
