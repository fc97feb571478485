import numpy as np
import pytest

import leadline

from .support.api import X, unique_name

PLANE = dict.fromkeys("xy", leadline.Float(0, 1))


def loss(x, y):
    return 0.3 + 2 * (x - 0.5) ** 2 + (y - 0.8) ** 2


def blowing_up(x, y):
    return loss(x, y) if x < 0.6 else 10 ** (4 + 5 * y)


def added(api, results, space=PLANE, **fields):
    study = api.study(space, algorithm="greedy", **fields)
    study.add(*({"params": dict(zip(space, at, strict=True)), "value": v} for *at, v in results))
    return study


def at_random(count):
    return [(x, y, blowing_up(x, y)) for x, y in np.random.default_rng(0).random((count, 2))]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_diverged_runs_do_not_hold_the_search_back(one_api, direction, sign):
    study = one_api.study(PLANE, algorithm="greedy", direction=direction, budget=18)
    study.run(lambda x, y: sign * blowing_up(x, y))
    assert loss(**study.best()["recommended"]["params"]) < 0.305


@pytest.mark.parametrize("count", [12, 600])
def test_they_leave_the_answer_on_the_scale_of_the_rest(one_api, count):
    found = added(one_api, at_random(count)).best()["recommended"]
    assert 0 < found["interval"][0] <= loss(**found["params"]) <= found["interval"][1] < 2
    assert found["params"]["x"] < 0.6


@pytest.mark.parametrize("sound", [[0.4], [0.7, 0.4]])
def test_the_few_runs_that_did_not_diverge_keep_their_values(one_api, sound):
    results = [(x / 10, value) for x, value in enumerate([*sound, *[1e6] * 6])]
    found = added(one_api, results, X).best()["recommended"]
    assert found["value"] == pytest.approx(0.4)
    assert found["trial"] == sound.index(0.4)


def test_the_gain_over_a_baseline_that_diverged_keeps_its_size(one_api):
    study = added(one_api, [(1, 1, 1e30), *at_random(12)], baseline={"x": 1, "y": 1})
    assert study.best()["gain"]["value"] == pytest.approx(1e30)
    assert study.best()["gain"]["evident"]


def test_where_most_settings_diverge_a_typical_one_does(one_api):
    results = [(x, 500 if x % 8 > 1 else 1 + x / 100) for x in range(-8, 10)]
    assert added(one_api, results, X).best()["gain"]["value"] == pytest.approx(499, abs=1)


def test_results_that_crowd_around_zero_are_not_taken_for_the_only_sound_ones(one_api):
    study = added(one_api, [(x, x**2) for x in [*range(-7, 8, 2), 1e-3, 2e-3, 3e-3, 4e-3]], X)
    assert 5 < study.best()["gain"]["value"] < 50


def test_a_vast_metric_that_meets_its_constraint_is_taken_as_it_is(one_api):
    study, rng = one_api.study(X, constraints=["seconds <= 1e6"]), np.random.default_rng(0)
    for x in [0, 5, -4, 7, -8, 3, 2, 9, -2] * 2:
        seconds = (1 if x < 3 else 1e4) * rng.uniform(1, 1.1)
        study.add({"params": {"x": x}, "value": -x, "metrics": {"seconds": seconds}})
    assert study.best()["recommended"]["metrics"]["seconds"]["value"] > 5e3


def test_a_constrained_metric_that_diverges_still_shows_where_its_limit_is(one_client):
    study = one_client.study(unique_name(), PLANE, constraints=["loss <= 0.55"], budget=18, seed=0)
    for trial in study:
        trial.tell(trial.params["y"], metrics={"loss": blowing_up(**trial.params)})
    assert study.best().params["y"] == pytest.approx(0.3, abs=0.02)


def test_a_source_with_diverged_runs_still_gives_its_best(one_api):
    source = added(one_api, results := at_random(100))
    first = one_api.study(PLANE, algorithm="greedy", warm_start=[source.name]).ask()["params"]
    assert loss(**first) == pytest.approx(min(value for *_, value in results), abs=0.002)


def test_a_rare_vast_loss_that_repeats_have_shown_counts_in_the_mean(one_api):
    results = [(1, 1), (5, 3), (1, 1000), *[(1, 1), (5, 3), (1, 1), (1, 1000), (5, 3)] * 4]
    assert added(one_api, results, X).best()["recommended"]["params"]["x"] > 3


TRADE_OFF = {"loss": "minimize", "cost": "minimize"}


@pytest.mark.parametrize("order", [1, -1])
def test_they_do_not_hold_the_search_for_a_front_back(one_client, order):
    objectives = dict([*TRADE_OFF.items()][::order])
    study = one_client.study(unique_name(), PLANE, objectives=objectives, budget=20, seed=0)
    study.optimize(lambda t: [blowing_up(**t.params), 1 + t.params["y"]][::order], progress=False)
    assert sum(abs(point.params["x"] - 0.5) < 0.05 for point in study.best().front) >= 5


def test_they_neither_join_a_noisy_front_nor_blur_it(one_api):
    study, rng = one_api.study(X, objectives=TRADE_OFF), np.random.default_rng(0)
    for x in [0, 5, -4, 7, -8, 3, 2, -9, -2] * 2:
        value = (10 - x if x < 3 else 1e4) * rng.uniform(1, 1.02)
        study.add({"params": {"x": x}, "values": [value, 10 + x]})
    losses = {point["params"]["x"]: point["value"] for point in study.best()["front"]}
    assert losses == pytest.approx({x: 10 - x for x in (-9, -8, -4, -2, 0, 2)}, rel=0.05)


def test_vast_costs_that_buy_a_lower_loss_are_told_apart(one_api):
    study = one_api.study(
        PLANE, algorithm="greedy", objectives={"cost": "minimize", "loss": "minimize"}
    )
    for x, y in np.random.default_rng(0).random((16, 2)):
        values = [1 + y, 2 - y] if x < 0.5 else [1e4 * 100**y, 1.5 - x]
        study.add({"params": {"x": x, "y": y}, "values": values})
    large = [t["params"] for t in study.suggest(count=8)["trials"] if t["params"]["x"] > 0.5]
    assert np.median([params["y"] for params in large]) < 0.1


def test_a_setting_that_often_diverges_is_passed_over_and_the_summary_says_so(one_api):
    rng, space = np.random.default_rng(0), {"a": leadline.Categorical(["safe", "risky"])}
    safe = [("safe", rng.normal(0.31, 0.003)) for _ in range(10)]
    risky = [("risky", rng.normal(0.3, 0.003) if run % 3 else 1e6) for run in range(10)]
    best = added(one_api, [*safe, *risky], space).best()
    assert best["recommended"]["params"] == {"a": "safe"}
    assert "4 of 20 results are vastly worse" in best["summary"]


def test_the_summary_counts_trials_that_diverged_in_any_objective_or_metric(one_api):
    objectives = {"size": "minimize", "loss": "minimize"}
    study = one_api.study(X, objectives=objectives, constraints=["gap <= 1"])
    for x in range(-10, 11):
        values = {"size": x + 20, "loss": 1e6 if x > 7 else 0.5 - x / 50}
        gap = 1e6 if x > 8 or x < -8 else 0.5 + x / 50
        study.add({"params": {"x": x}, "values": values, "metrics": {"gap": gap}})
    assert "5 of 21 results are vastly worse" in study.best()["summary"]


def test_small_results_that_break_a_constraint_do_not_make_the_others_vast(one_api):
    study = one_api.study(X, constraints=["accuracy >= 0.9"])
    for x in [0, 5, -4, 7, -8, 3, 2, 9, -2, 6, 8, 4]:
        value, accuracy = (10 + (x - 6) ** 2, 1) if x > 2 else (0.02 + x / 1000, 0.5)
        study.add({"params": {"x": x}, "value": value, "metrics": {"accuracy": accuracy}})
    best = study.best()
    assert best["recommended"]["value"] > 5
    assert "vastly" not in best["summary"]


def test_a_few_tiny_results_do_not_make_the_usual_ones_vast(one_api):
    usual = [(x, y, loss(x, y)) for x, y, _ in at_random(30)]
    assert "vastly" not in added(one_api, [(0, 0, 1e-4), (1, 0, 2e-4), *usual]).best()["summary"]


def test_tiny_results_that_fall_anywhere_do_not_make_the_usual_ones_vast(one_api):
    results = [(x, y, loss(x, y) if n % 4 else 1e-4) for n, (x, y, _) in enumerate(at_random(40))]
    assert "vastly" not in added(one_api, results).best()["summary"]


def test_a_sweep_that_mostly_diverged_gets_an_answer_and_plots_on_the_scale_of_the_rest(one_api):
    study = added(one_api, [(x, y, loss(x, y) if x < 0.35 else 300) for x, y, _ in at_random(60)])
    best, analysis = study.best(), study.call("GET", "/analysis")
    low, high = best["recommended"]["interval"]
    assert 0.3 < low <= loss(**best["recommended"]["params"]) <= high < 0.6
    assert best["gain"]["interval"] == pytest.approx([299.6, 299.6], abs=0.3)
    assert 0 < min(analysis["effects"]["y"]["values"]) < 0.45
    assert analysis["advice"][-1]["text"].startswith("Trials diverge where x ≥ 0.3")


def test_an_opening_in_which_every_run_diverged_does_not_spoil_the_rest(one_api):
    results = [(x, y, loss(x, y) if n > 7 else 1e5) for n, (x, y, _) in enumerate(at_random(40))]
    best = added(one_api, results).best()
    assert best["recommended"]["interval"] == pytest.approx([0.35, 0.35], abs=0.15)
    assert 0 < best["gain"]["value"] < 1


def test_with_only_two_values_the_risk_of_the_vast_one_decides(one_api):
    places = np.random.default_rng(0).uniform(-10, 10, 50)
    results = [(x, 1000 if x > 0 and n % 3 else 1) for n, x in enumerate(places)]
    assert added(one_api, results, X).best()["recommended"]["params"]["x"] < 0
