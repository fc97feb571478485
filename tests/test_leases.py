import gc
import pickle
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

import leadline
from leadline_server.storage.database import Database

from .conftest import api_of
from .support.api import X, unique_name


@pytest.fixture(scope="module")
def served(new_database):
    location = new_database()
    with leadline.local(location) as client, api_of(client) as api:
        yield api, location


@pytest.fixture
def study(served):
    return served[0].study(budget=1, max_attempts=2)


def eventually(check):
    deadline = time.monotonic() + 30
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def lose(served):
    """Winds the lease clock on, until the study's running trials are taken back."""

    def lose(study, seconds=90_000):
        with closing(Database(served[1])) as database, database.write() as db:
            db.exec_driver_sql(f"UPDATE clock SET uptime = uptime + {seconds}")
        eventually(lambda: not study.info()["counts"]["running"])

    return lose


def beat(study, attempt, action="heartbeat"):
    return study.call("POST", f"/trials/0/{action}", {"attempt": attempt})


def test_a_lost_trial_goes_out_again_and_each_late_result_counts_once(study, lose):
    first = study.ask()
    lose(study)
    second = study.ask()
    same = ("number", "params", "seed")
    assert [second[field] for field in (*same, "attempt")] == [*(first[f] for f in same), 2]
    assert beat(study, 1) == {"state": "running", "stop": False}
    study.report(first, failed="an old attempt's failure is ignored")
    assert study.trials()[0]["state"] == "running"
    for _ in range(2):
        study.report(first, value=1)
        study.report(second, value=2, attempt=2)
    [trial] = study.trials()
    assert (trial["value"], [(r["attempt"], r["value"]) for r in trial["replicates"]]) == (
        1,
        [(2, 2)],
    )
    assert (study.info()["spent"], beat(study, 2)["stop"]) == (1, True)


def test_a_trial_is_given_up_in_the_end_but_its_result_is_still_taken(study, lose):
    for _ in range(2):
        study.ask(worker="node-7")
        lose(study)
    assert "node-7" in study.trials()[0]["failure"]
    assert study.call("GET", "/analysis")["advice"] == []  # the model hears nothing of it
    study.report(study.ask(), value=5)
    assert study.report({"number": 0}, value=1)["state"] == "complete"
    assert (study.info()["spent"], study.best()["observed"]["trial"]) == (1, 0)


def test_a_late_heartbeat_wins_back_a_trial_that_nobody_took(study, lose):
    study.ask(heartbeat=True)
    lose(study, 100)
    assert beat(study, 1) == {"state": "running", "stop": False}
    assert study.suggest()["status"] == "waiting"


def test_a_caller_without_heartbeats_has_a_long_lease_that_can_be_set(served, study, lose):
    patient, hasty = study, served[0].study()
    hasty.call("PATCH", body={"trial_timeout": 600})
    assert (patient.ask()["lease_seconds"], hasty.ask()["lease_seconds"]) == (86_400, 600)
    lose(hasty, 700)
    assert patient.info()["counts"]["running"] == 1


def test_handing_back_costs_no_attempt_and_a_key_gets_its_trial_again(study):
    for attempt in range(1, 5):
        assert study.ask(key="job-1")["attempt"] == attempt
        assert beat(study, attempt, "release")["state"] == "queued"
        assert beat(study, attempt)["state"] == "queued"


def test_a_key_whose_trial_another_worker_took_keeps_its_own_attempt(study):
    study.ask(key="a")
    beat(study, 1, "release")
    study.call("PATCH", body={"paused": True})
    assert study.suggest(key="a")["trials"] == []
    study.call("PATCH", body={"paused": False})
    assert [study.ask(key=key)["attempt"] for key in "baba"] == [2, 1, 2, 1]


def test_a_trial_that_comes_back_outside_an_edited_space_is_not_run_again(study):
    study.ask()
    study.call("PATCH", body={"space": {"x": {"type": "float", "low": 50, "high": 60}}})
    assert beat(study, 1, "release")["state"] == "void"
    assert study.ask()["params"]["x"] >= 50


def test_a_silent_rank_or_another_handle_spoils_no_result(one_client):
    study = one_client.study(unique_name(), X)
    with study.ask(key="job") as reporting:
        with study.ask(key="job"):
            pass
        reporting.tell(1)
    study.optimize(
        lambda trial: study.tell(trial.number, 2), 1, progress=False, failures_in_a_row=1
    )
    assert [trial["value"] for trial in study.trials()] == [1, 2]


def test_server_downtime_expires_no_lease(new_database):
    location = new_database()
    with leadline.local(location) as client:
        client.study("kept", X, trial_timeout=30).ask(heartbeat=False)
        client.study("canary", X, trial_timeout=1).ask(heartbeat=False)
    with closing(Database(location)) as database, database.write() as db:
        db.exec_driver_sql("UPDATE clock SET ticked_at = ticked_at - 86400")  # a day passes
    with leadline.local(location) as client:
        eventually(lambda: client.study("canary").info()["counts"]["queued"])
        assert client.study("kept").info()["counts"]["running"] == 1


def test_the_sdk_keeps_beating_for_as_long_as_a_trial_is_held(one_client):
    study = one_client.study(unique_name(), X, heartbeat_timeout=2)
    held, copied, dropped = study.ask_batch(3)
    copied = pickle.loads(pickle.dumps(copied))
    del dropped
    gc.collect()
    eventually(lambda: study.info()["counts"]["queued"])
    assert [trial["state"] for trial in study.trials()] == ["running", "running", "queued"]
    held.tell(1)
    copied.tell(2)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_worker_that_is_told_to_stop_hands_its_trial_back(connected, stop):
    study = connected.study(unique_name(), X)
    script = (
        "import leadline, time, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"leadline.Client().study('{study.name}').optimize(lambda t: print() or time.sleep(60))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as worker:
        worker.stdout.readline()
        worker.send_signal(stop)
    assert worker.returncode != 0
    assert [trial["state"] for trial in study.trials()] == ["queued"]
