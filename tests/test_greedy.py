import numpy as np
import pytest

import leadline
from leadline_server.algorithms.greedy.tuner import Greedy

from .conftest import api_of
from .support.api import X

PLANE = {name: {"type": "float", "low": 0, "high": 1} for name in "xy"}
GRID = {name: {"type": "int", "low": 0, "high": 9} for name in "xy"}


def greedy(api, space=X, **fields):
    return api.study(space, algorithm="greedy", **fields)


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_finds_an_optimum_in_a_mixed_space(one_api, direction, sign):
    space = PLANE | {"kind": {"type": "categorical", "choices": ["a", "b", "c"]}}
    study = greedy(one_api, space, direction=direction, budget=40)
    study.run(lambda x, y, kind: sign * ((x - 0.2) ** 2 + (y - 0.7) ** 2 + (kind != "c") / 4))
    best = study.best()
    assert best["recommended"]["params"]["kind"] == "c"
    assert sign * best["recommended"]["value"] == pytest.approx(0, abs=0.002)
    assert best["gain"]["evident"]


@pytest.mark.parametrize("algorithm", ["greedy", "random", "grid"])
def test_the_steady_setting_is_recommended_over_the_lucky_one(one_api, algorithm):
    space = {"s": {"type": "categorical", "choices": ["A", "B"]}}
    study = one_api.study(space, direction="maximize", algorithm=algorithm)
    scores = zip("AAABBB", [0.9, 0.1, 0.1, 0.6, 0.6, 0.6], strict=True)
    study.add(*({"params": {"s": s}, "value": value} for s, value in scores))
    best = study.best()
    assert best["recommended"]["params"] == {"s": "B"}
    assert best["observed"] == {"params": {"s": "A"}, "value": 0.9, "trial": 0}


def test_a_noisy_parabola_gets_a_recommendation_near_its_optimum(one_api):
    rng, study = np.random.default_rng(0), greedy(one_api, budget=100)
    study.run(lambda x: x**2 + rng.normal(0, 10))
    best = study.best()
    low, high = best["recommended"]["interval"]
    assert abs(best["recommended"]["params"]["x"]) < 1
    assert best["observed"]["value"] < low < high < low + 15
    assert best["noise"] == pytest.approx(10, rel=0.25)


def test_a_choice_that_always_fails_is_soon_avoided(one_api):
    space = X | {"batch": {"type": "ordinal", "choices": [32, 64, 128, 256]}}
    study = greedy(one_api, space, budget=50)
    trials = study.run(lambda x, batch: None if batch == 256 else x**2 / 100 - batch / 64)
    assert sum(trial["state"] == "failed" for trial in trials[15:]) <= 4
    assert study.best()["recommended"]["params"]["batch"] == 128


def test_eight_workers_on_a_small_grid_repeat_nothing_by_accident(one_api):
    trials = greedy(one_api, GRID, budget=48).run(lambda x, y: (x - 3) ** 2 + (y - 6) ** 2, count=8)
    fresh = [str(t["params"]) for t in trials if not t["reason"].startswith("replicate")]
    assert len(set(fresh)) == len(fresh) >= 46
    assert len({trial["seed"] for trial in trials}) == 48


def test_a_sequential_study_replays_exactly_across_a_restart(new_database):
    def bowl(x, y):
        return None if x > 0.8 else (x - 0.3) ** 2 + (y - 0.6) ** 2

    location = new_database()
    with leadline.local(location) as client, api_of(client) as api:
        unbroken = greedy(api, PLANE).run(bowl, rounds=24)
        study = greedy(api, PLANE)
        study.run(bowl, rounds=13)
        study.best()
    with leadline.local(location) as client, api_of(client) as study.api:
        resumed = study.run(bowl, rounds=11)
    assert [trial["params"] for trial in resumed] == [trial["params"] for trial in unbroken]


def test_a_failed_fit_never_fails_a_suggestion(one_api, monkeypatch):
    for method in ("suggest", "recommend"):
        monkeypatch.setattr(Greedy, method, lambda *_: 1 / 0)
    study = greedy(one_api)
    [trial] = study.run(lambda x: x, rounds=1)
    assert trial["reason"] == "random, because the fit failed (ZeroDivisionError)"
    assert study.best()["recommended"]["trial"] == 0
