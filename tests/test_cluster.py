import json
import re
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psycopg
import pytest

import leadline
from leadline import account
from leadline_server.algorithms.greedy.tuner import Greedy
from leadline_server.domain import limits

from .conftest import api_of
from .support.api import DIRECT, Api, X
from .support.faults import fault_run
from .support.servers import TOKEN, ForkedServer
from .test_leases import eventually
from .test_storage import FROZEN, holds

GRID = {name: leadline.Int(0, 7) for name in "xy"}


def get(url, token=TOKEN):
    return httpx.get(url, headers={"Authorization": f"Bearer {token}"}, **DIRECT, timeout=60)


def test_a_short_fault_run_loses_nothing(postgres, tmp_path):
    size = {"workers": 8, "budget": 400, "seconds": 0.3, "faults": 6, "pause": 0.3}
    outcome = fault_run(
        postgres.new_database(), postgres, tmp_path, **size, seed=0, algorithm="random"
    )
    assert outcome["trials run again"] > 0
    assert outcome["dropped answers"] > 0


def test_servers_that_start_together_behave_as_one(new_database):
    location = new_database()
    workers = 2 if location.startswith("postgres") else 1  # each takes seconds to start
    with ThreadPoolExecutor(8) as pool:
        servers = [ForkedServer(location), ForkedServer(location, "--workers", workers)]
        list(pool.map(ForkedServer.start, servers))

        def work(index):
            study = leadline.Client(servers[index % 2].url, TOKEN).study(
                "one", GRID, budget=50, noise_free=True
            )
            study.optimize(lambda trial: sum(trial.params.values()), progress=False)
            return study

        try:
            trials = list(pool.map(work, range(8))).pop().trials()
            counted = [
                re.search(
                    r'count{call="report_trial",status="200"} (\S+)', get(f"{s.url}/metrics").text
                )
                for s in servers
            ]
        finally:
            for server in servers:
                server.kill()
    assert [trial["number"] for trial in trials] == list(range(50))
    assert len({str(trial["params"]) for trial in trials}) == 50
    assert sum(float(match[1]) for match in counted if match) == 50

    def port_is_free():
        return subprocess.run(
            ["curl", "-s", f"{servers[1].url}/healthz"], capture_output=True
        ).returncode

    eventually(port_is_free)  # the workers of a killed server leave too


def test_a_slow_fit_holds_up_no_other_call_and_waiting_asks_share_the_next(one_api, monkeypatch):
    slow, other = one_api.study(algorithm="greedy"), one_api.study()
    held, fitting, go_on, counts = slow.ask(), threading.Event(), threading.Event(), []
    suggest = Greedy.suggest

    def slowly(self, history, count):
        counts.append(count)
        fitting.set()
        assert go_on.wait(60)
        return suggest(self, history, count)

    monkeypatch.setattr(Greedy, "suggest", slowly)
    with ThreadPoolExecutor(60) as pool:
        asks = [pool.submit(slow.ask) for _ in range(60)]
        assert fitting.wait(60)
        other.run(lambda x: x, rounds=20)
        assert slow.call("POST", "/trials/0/heartbeat")["state"] == "running"
        slow.report(held, value=1)
        go_on.set()
    assert sorted(ask.result()["number"] for ask in asks) == list(range(1, 61))
    assert len(counts) < 20


def test_an_overloaded_server_says_when_to_come_back_and_the_sdk_does(one_client, monkeypatch):
    monkeypatch.setattr(limits, "CALLS_IN_HAND", 0)
    refusal = get(f"{one_client.url}/v1/studies", one_client.token)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")
    pauses = []
    monkeypatch.setattr("time.sleep", lambda seconds: pauses.append(seconds) or monkeypatch.undo())
    one_client.studies()
    assert pauses[0] >= 1


def test_readiness_follows_the_database_and_workers_wait_for_it(postgres):
    with leadline.local(postgres.new_database()) as client, ThreadPoolExecutor(1) as pool:
        trial = leadline.Client(client.url, client.token).study("a", X).ask()
        postgres.stop()
        try:
            told = pool.submit(trial.tell, 1)
            statuses = [get(f"{client.url}/{path}").status_code for path in ("healthz", "readyz")]
        finally:
            postgres.start()
        told.result()
        assert [*statuses, get(f"{client.url}/readyz").status_code] == [200, 503, 200]


def test_a_full_disk_gives_a_clear_error_and_corrupts_nothing(tmp_path):
    with ForkedServer(tmp_path / "a.db") as server, (api := Api(server.url, TOKEN)).http:
        study, kept = api.study(), 0
        # A cap on the size of its files is a full disk to the server alone.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (400_000, -1))
        trials = [{"params": {"x": 1}, "value": 1}] * 100
        while isinstance(answer := study.add(*trials, expect=(200, 503)), dict):
            kept += 100
        assert "disk" in answer
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        study.add(*trials)
        server.process.terminate()
        server.wait()
        assert not (tmp_path / "a.db-wal").exists()  # which shows a clean shutdown
    with leadline.local(tmp_path / "a.db") as client:
        assert len(client.study(study.name).trials()) == kept + 100 > 100


def test_a_live_server_is_backed_up_and_restored_into_either_database(
    new_database, postgres, tmp_path, cli
):
    source, backup = new_database(), tmp_path / "backup.db"
    with leadline.local(source) as client, api_of(client) as api:
        study, token = api.study(algorithm="greedy"), client.create_token("ci")
        study.run(lambda x: x, rounds=12)
        study.report(study.ask(key="k"), value=1, step=1)
        before = study.info(), study.trials(steps=True)
        assert cli("backup", backup, "--db", source) == "Studies backed up: 1\n"
        assert "exists already" in cli("backup", backup, "--db", source, fails=True)
        assert "has studies" in cli("restore", backup, "--db", source, fails=True)
    for target in (postgres.new_database(), tmp_path / "new.db"):
        cli("restore", backup, "--db", target, "--keep-ids")
        with leadline.local(target) as client:
            restored = leadline.Client(client.url, token).study(study.name)
            assert (restored.info(), restored.trials(steps=True)) == before
            assert restored.ask(key="k", heartbeat=False).number == 12


def test_the_oldest_schema_is_backed_up_as_it_is_and_restores_whole(postgres, tmp_path, cli):
    old, backup, target = tmp_path / "old.db", tmp_path / "backup.db", postgres.new_database()
    old.write_bytes(FROZEN[0].read_bytes())
    cli("backup", backup, "--db", old)
    cli("restore", backup, "--db", target)
    assert old.read_bytes() == FROZEN[0].read_bytes()
    then = json.loads(FROZEN[0].with_suffix(".json").read_text())[0]
    with leadline.local(target) as client:
        assert holds(client.study(then["study"]["name"]).trials(steps=True), then["trials"])
        assert client.study(then["study"]["name"]).id != then["study"]["id"]


@pytest.mark.parametrize("content", [b"", b"not a database"])
def test_only_a_backup_is_restored(tmp_path, cli, content):
    (tmp_path / "file").write_bytes(content)
    assert "Cannot restore" in cli("restore", "file", "--db", "a.db", fails=True)
    assert not (tmp_path / "a.db").exists()


def test_schemathesis_finds_no_fault_and_no_mismatch(postgres, tmp_path):
    """On the database that refuses more."""
    matched = ("status_code", "content_type", "response_schema", "response_headers")
    checks = ",".join(["not_a_server_error", *(f"{part}_conformance" for part in matched)])
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-path-regex = "/studies/.*/"\n'
        'parameters = { name = "known", number = 0 }'
    )
    with leadline.local(postgres.new_database()) as client:
        study = client.study("known", GRID, algorithm="random")
        study.optimize(lambda trial: trial.params["x"], 8, progress=False)
        run = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.url}/openapi.json"]
        run += ["--checks", checks, "--header", f"Authorization: Bearer {client.token}"]
        run += ["--max-examples", "15", "--seed", "0", "--phases", "coverage,fuzzing"]
        run += ["--suppress-health-check", "all"]
        result = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]


def test_a_connection_that_postgres_dropped_while_idle_costs_no_error(postgres):
    with leadline.local(postgres.new_database()) as client:
        client.studies()
        postgres.stop()
        postgres.start()
        assert get(f"{client.url}/readyz").status_code == 200


@pytest.mark.parametrize("another_server_goes_on", [False, True])
def test_servers_follow_a_database_that_goes_back_in_time(postgres, another_server_goes_on):
    database = postgres.new_database()
    with leadline.local(database) as client, psycopg.connect(database, autocommit=True) as db:
        study = client.study("a", X, algorithm="random")
        study.optimize(lambda trial: 1, 2, progress=False)
        db.execute("CREATE TABLE earlier AS TABLE studies")
        study.optimize(lambda trial: -5, 2, progress=False)
        assert study.best().observed.value == -5
        db.execute("DELETE FROM trials WHERE number > 1; DELETE FROM keys")
        columns = ", ".join(column.name for column in db.execute("TABLE earlier").description)
        db.execute(f"UPDATE studies SET ({columns}) = (TABLE earlier)")
        if another_server_goes_on:
            postgres.stop(), postgres.start()
            with leadline.local(database) as other:
                other.study("a").optimize(lambda trial: 2, 3, progress=False)
        assert study.best().observed.value == 1
        assert study.ask(heartbeat=False).number == 2 + 3 * another_server_goes_on


def test_a_database_without_its_tables_is_not_ready(postgres):
    database = postgres.new_database()
    with leadline.local(database) as client, psycopg.connect(database, autocommit=True) as db:
        db.execute("DROP TABLE studies CASCADE")
        assert get(f"{client.url}/readyz").status_code == 503


def test_the_accounts_token_works_on_postgres_too(postgres):
    with ForkedServer(postgres.new_database(), token=account.own_token()):
        assert leadline.Client().studies() == []
