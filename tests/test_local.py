"""A server that shares its process with the user's own code."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from threadpoolctl import ThreadpoolController

import leadline
from leadline_server.algorithms.greedy.tuner import Greedy

from .support.api import X, unique_name

INTERRUPTED = """
import atexit, multiprocessing, signal, threading, time, leadline
from leadline_server.algorithms.greedy.mlp import GreedyMlp

def interrupted(self, history, count, suggest=GreedyMlp.suggest):
    if history.next_number == 22:  # the first that is trained for
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    return suggest(self, history, count)

GreedyMlp.suggest = interrupted
signal.signal(signal.SIGINT, signal.default_int_handler)
study = leadline.local().study("a", {"x": leadline.Float(0, 1)}, algorithm="greedy-mlp")
ending = multiprocessing.get_context("fork").Event()
atexit.register(ending.set)

def last_words():
    ending.wait()
    time.sleep(0.5)
    study.add([{"params": {"x": 0}, "value": 0}])

multiprocessing.get_context("fork").Process(target=last_words).start()
study.optimize(lambda trial: trial.params["x"])
"""


def tuned(client):
    study = client.study(unique_name(), X, seed=0, budget=10)
    study.optimize(lambda trial: trial.params["x"] ** 2, progress=False)
    return [trial["params"] for trial in study.trials()]


def test_a_fit_takes_one_core_and_leaves_the_users_setting(tmp_path, monkeypatch):
    blas, during, suggest = ThreadpoolController().select(user_api="blas"), [], Greedy.suggest

    def threads():
        return {pool["num_threads"] for pool in blas.info()}

    def watched(*arguments):
        during.append(threads() | {torch.get_num_threads()})
        return suggest(*arguments)

    def set_threads(count):
        with ThreadPoolExecutor(1) as pool:  # a thread that lived on would own the setting
            pool.submit(blas.limit, limits=count).result()

    monkeypatch.setattr(Greedy, "suggest", watched)
    before = max(threads()), torch.get_num_threads()
    set_threads(2), torch.set_num_threads(2)
    try:
        with leadline.local(tmp_path / "a.db") as client, ThreadPoolExecutor(1) as pool:
            tuned(client)
            assert pool.submit(torch.get_num_threads).result() == 2
            tuned(client)  # now that another thread is there, which may be doing its own sums
        assert during == [{1}] * 10 + [{1, 2}] * 10
        assert threads() == {2}
    finally:
        set_threads(before[0]), torch.set_num_threads(before[1])


def test_torchs_default_type_changes_no_suggestion(one_client):
    expected = tuned(one_client)
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert tuned(one_client) == expected
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_closed_client_says_so(tmp_path):
    with leadline.local(tmp_path / "a.db") as client:
        study = client.study("a", X)
    with pytest.raises(leadline.UnavailableError, match="is closed"):
        study.ask()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_that_closes_the_client_can_still_reach_the_server(tmp_path):
    def work():
        client.close()
        study.ask().tell(1)

    with leadline.local(tmp_path / "a.db") as client:
        study = client.study("a", X, algorithm="random")
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
        assert [trial["value"] for trial in study.trials()] == [1]


def test_a_program_may_end_in_mid_fit_and_before_its_workers(tmp_path):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], cwd=tmp_path, capture_output=True)
    assert done.returncode == -signal.SIGINT, done.stderr
    with leadline.local(tmp_path / "leadline.db") as client:
        counts = client.study("a").info()["counts"]
    assert (counts["running"], counts["complete"]) == (0, 22 + 1)
