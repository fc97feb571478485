"""A server that shares its process with the user's own code."""

from concurrent.futures import ThreadPoolExecutor

import torch
from threadpoolctl import ThreadpoolController

from leadline_server.algorithms.greedy.tuner import Greedy

from .support.api import X, unique_name


def tuned(client, **options):
    study = client.study(unique_name(), X, seed=0, budget=10, **options)
    study.optimize(lambda trial: trial.params["x"] ** 2, progress=False)
    return [trial["params"] for trial in study.trials()]


def test_a_fit_takes_one_core_and_leaves_the_users_setting(one_client, monkeypatch):
    blas, during, suggest = ThreadpoolController().select(user_api="blas"), [], Greedy.suggest

    def threads():
        return {pool["num_threads"] for pool in blas.info()}

    def watched(*arguments):
        during.append(threads())
        return suggest(*arguments)

    def set_threads(count):
        with ThreadPoolExecutor(1) as pool:  # a thread that lived on would own the setting
            pool.submit(blas.limit, limits=count).result()

    monkeypatch.setattr(Greedy, "suggest", watched)
    before = max(threads())
    set_threads(2)
    try:
        tuned(one_client)
        assert during == [{1}] * 10
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(tuned, [one_client] * 3))
        assert threads() == {2}
    finally:
        set_threads(before)


def test_torchs_default_type_changes_no_suggestion(one_client):
    expected = tuned(one_client)
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert tuned(one_client) == expected
    finally:
        torch.set_default_dtype(torch.float32)
