from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import leadline
from leadline_server.algorithms.encoding import Encoding
from leadline_server.algorithms.greedy.evidence import Sample, WideLimit
from leadline_server.algorithms.greedy.inputs import Inputs
from leadline_server.algorithms.greedy.prior import Prior
from leadline_server.algorithms.greedy.tuner import Greedy
from leadline_server.domain.space import Space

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


def test_pure_noise_is_no_evidence_of_a_gain(one_api):
    rng, study = np.random.default_rng(0), greedy(one_api, PLANE, budget=50)
    study.run(lambda x, y: rng.normal())
    best = study.best()
    assert best["summary"] == "No evidence that any setting is better than a typical point."
    assert best["recommended"]["interval"][0] < 0 < best["recommended"]["interval"][1]


def test_the_gain_is_over_the_baseline_when_there_is_one(one_api):
    rng, study = np.random.default_rng(0), greedy(one_api, budget=40, baseline={"x": 5})
    study.run(lambda x: x**2 + rng.normal())
    gain = study.best()["gain"]
    assert gain["over"] == "baseline"
    assert 15 < gain["interval"][0] < 25 < gain["interval"][1] < 45


def test_a_reported_standard_error_is_used(one_api):
    def recommended(sem):
        study = greedy(one_api)
        study.add(
            *({"params": {"x": x}, "value": abs(x - 5), "sem": 0.1} for x in range(-10, 11, 2))
        )
        study.add(*[{"params": {"x": -5}, "value": -3, "sem": sem}] * 4)
        return study.best()["recommended"]["params"]["x"]

    assert recommended(sem=0.1) == pytest.approx(-5, abs=1)
    assert recommended(sem=30) == pytest.approx(5, abs=1)


def test_close_contenders_are_measured_again_on_purpose(one_api):
    space = {"k": {"type": "categorical", "choices": [0, 0.1, 3, 4, 5]}}
    rng, study = np.random.default_rng(0), greedy(one_api, space, budget=40)
    trials = study.run(lambda k: k + rng.normal(0, 0.3))
    assert len(trials) == 40
    assert all(trial["reason"].startswith("replicate") for trial in trials[5:])
    assert sum(trial["params"]["k"] < 1 for trial in trials) >= 30


@pytest.mark.parametrize(("declared", "repeats"), [(True, 0), (False, 2)])
def test_a_noise_free_study_ends_with_its_space(one_api, declared, repeats):
    study = greedy(one_api, {name: GRID[name] | {"high": 4} for name in "xy"}, noise_free=declared)
    assert len(study.run(lambda x, y: (x - 1) ** 2 + (y - 3) ** 2)) == 25 + repeats
    assert study.info()["status"] == "done"
    assert (study.best()["recommended"]["interval"], study.best()["noise"]) == ([0, 0], 0)


def test_wins_and_losses_are_not_taken_for_noise_free(one_api):
    study = greedy(one_api, GRID)
    wins = [{"params": {"x": x, "y": 0}, "value": x % 2} for x in range(10)]
    study.add(*wins, *wins[:2])
    assert study.best()["noise"] > 0


@pytest.mark.parametrize(
    ("direction", "score", "interval"),
    [("maximize", 1, [0.825, 1]), ("maximize", 0, [0, 0.175]), ("minimize", 1, [0.825, 1])],
)
def test_a_streak_leaves_room_for_another_result(one_api, direction, score, interval):
    study = greedy(one_api, GRID, direction=direction)
    games = [{"params": {"x": x, "y": 0}, "value": score} for x in range(10)]
    study.add(*games, *games[:2])
    best = study.best()
    assert best["recommended"]["interval"] == pytest.approx(interval, abs=0.001)
    assert (best["recommended"]["value"], best["noise"]) == (score, None)


def test_ties_during_a_streak_do_not_show_that_there_is_no_noise(one_api):
    study = greedy(one_api, GRID, direction="maximize")
    games = [{"params": {"x": x, "y": 0}, "value": 1} for x in range(10)]
    study.add(*games, *games[:2], {"params": {"x": 5, "y": 5}, "value": 0})
    low, high = study.best()["recommended"]["interval"]
    assert 0 <= low < high <= 1


def test_a_few_wins_among_sure_losses_are_not_exact(one_api):
    study = greedy(one_api, GRID, direction="maximize")
    games = [{"params": {"x": x, "y": 0}, "value": int(x == 0)} for x in range(10)]
    study.add(*games * 3)
    best = study.best()
    assert best["recommended"]["interval"] == pytest.approx([0.464, 1], abs=0.001)
    assert best["gain"]["interval"][0] < 0.5
    assert best["noise"] is None


def test_a_baseline_that_always_wins_gains_nothing_on_itself(one_api):
    study = greedy(one_api, GRID, direction="maximize", baseline={"x": 0, "y": 0})
    study.add(*[{"params": {"x": x, "y": 0}, "value": int(x == 0)} for x in range(10)] * 3)
    assert study.best()["gain"]["interval"] == [0, 0]


def test_a_win_rate_on_the_front_leaves_room_for_a_loss(one_api):
    study = greedy(one_api, GRID, objectives={"win": "maximize", "cost": "minimize"})
    games = [{"params": {"x": x, "y": 0}, "values": [int(x > 4), x]} for x in range(10)]
    study.add(*games * 2)
    rates = sorted(point["metrics"]["win"]["interval"] for point in study.best()["front"])
    assert np.array(rates) == pytest.approx(np.array([[0, 0.684], [0.316, 1]]), abs=0.001)


def test_a_lucky_win_among_losses_is_not_taken_at_its_word_on_the_front(one_api):
    study = greedy(one_api, PLANE, objectives={"cost": "minimize", "win": "maximize"})
    wins = {0.03, 0.8, 0.85, 0.9, 0.95}
    places = {*wins, 0.01, 0.02, 0.025, 0.035, 0.04, 0.05, 0.06, 0.1, 0.2, 0.3}
    study.add(*({"params": {"x": x, "y": 0}, "values": [x, int(x in wins)]} for x in places))
    cheap = [point for point in study.best()["front"] if point["params"]["x"] < 0.1]
    assert max(point["metrics"]["win"]["value"] for point in cheap) < 0.6


def test_passes_that_follow_a_pattern_are_taken_at_their_word_on_the_front(one_api):
    study = greedy(one_api, GRID, objectives={"cost": "minimize", "passed": "maximize"})
    study.add(*({"params": {"x": x, "y": 0}, "values": [x, int(x > 4)]} for x in range(10)))
    assert sorted(point["params"]["x"] for point in study.best()["front"]) == [0, 5]


def test_repeated_wins_do_not_reach_a_rate_that_needs_more(one_api):
    study = greedy(one_api, GRID, direction="maximize", target=0.99)
    study.add(*[{"params": {"x": x, "y": 0}, "value": 1} for x in range(10)] * 4)
    assert study.info()["status"] == "active"


def test_an_optimum_at_the_edge_of_a_failing_half_is_found(one_api):
    study = greedy(one_api, PLANE, budget=50)
    trials = study.run(lambda x, y: None if x + y > 1 else (x - 0.8) ** 2 + (y - 0.6) ** 2)
    assert np.mean([trial["state"] == "failed" for trial in trials[20:]]) <= 0.25
    assert study.best()["recommended"]["value"] < 0.09  # the edge's best is 0.08


def test_a_barely_seen_branch_is_not_written_off(one_api):
    space = {"learner": {"type": "categorical", "choices": list("abc")}}
    space |= {
        f"{name}{i}": PLANE["x"] | {"when": {"learner": [name]}} for name in "abc" for i in (0, 1)
    }

    def loss(learner, **params):
        distance = sum((value - 0.8) ** 2 for value in params.values())
        return min(1, 6 * distance) if learner == "c" else 0.3 + distance / 10

    study = greedy(one_api, space, budget=70)
    study.run(loss)
    assert study.best()["recommended"]["value"] < 0.1


def test_a_large_study_keeps_learning_and_a_restart_agrees(tmp_path):
    rng = np.random.default_rng(0)

    def objective(x, y, rng=rng):
        return (x - 0.3) ** 2 + (y - 0.6) ** 2 + rng.normal(0, 0.07)

    past = [{"params": {"x": x, "y": y}, "value": objective(x, y)} for x, y in rng.random((460, 2))]
    with leadline.local(tmp_path / "a.db") as client, api_of(client) as api:
        unbroken, study = greedy(api, PLANE), greedy(api, PLANE)
        for each in (unbroken, study):
            each.add(*past)
            each.run(partial(objective, rng=np.random.default_rng(1)), rounds=2, count=4)
        expected = unbroken.ask()["params"]
    with leadline.local(tmp_path / "a.db") as client, api_of(client) as study.api:
        assert study.ask()["params"] == expected
        best = study.best()["recommended"]
    assert list(best["params"].values()) == pytest.approx([0.3, 0.6], abs=0.06)
    assert best["interval"] == pytest.approx([0, 0], abs=0.04)


@pytest.mark.parametrize("algorithm", ["greedy", {"name": "greedy-mlp", "retrain_every": 10}])
@pytest.mark.parametrize(
    "values",
    [[1], [None], [1, None], [1e-300, 2e-300], [1e-300, 1, 1e300], [-1.7e308, 1.7e308]],
    ids=str,
)
def test_odd_results_never_break_a_suggestion(one_api, algorithm, values, no_failed_fit):
    rng, study = np.random.default_rng(0), one_api.study(X, algorithm=algorithm)
    if values[0]:
        study.add(*[{"params": {"x": 1}, "value": values[0]}] * 3)
    trials = study.run(lambda x: values[rng.integers(len(values))], rounds=14, count=2)
    assert len(trials) >= 28
    assert (study.best()["recommended"] is None) == (values == [None])


@pytest.mark.parametrize(
    "options", [{"variance": 16}, {"training_noise": 0.01, "retrain_every": 5}]
)
def test_the_published_loop_explores_then_closes_in(one_api, options):
    study = one_api.study(PLANE, algorithm={"name": "greedy-mlp"} | options, budget=25)
    trials = study.run(lambda x, y: (x - 0.2) ** 2 + (y - 0.7) ** 2)
    assert [t["number"] for t in trials if t["reason"] == "exploring at random"] == list(range(9))
    assert study.best()["observed"]["value"] < 0.005


def test_the_wide_limits_gradient_is_right():
    space = {f"x{i}": PLANE["x"] for i in range(24)} | {
        "c": {"type": "categorical", "choices": [1, 2]}
    }
    rng, encoding = np.random.default_rng(0), Encoding(Space(space))
    inputs = Inputs(encoding)
    dense, local = (view.astype(float) for view in inputs(encoding.sample(rng, 30)))
    hints = rng.random((30, 4))
    sample = Sample(dense, local, hints, rng.random(30), rng.random(30) / 10, 1 + rng.random(30))
    start = Prior(inputs).numbers + rng.normal(0, 0.3, len(Prior(inputs).numbers))
    measured = approx_fprime(start, lambda x: WideLimit(Prior(inputs, x), sample).loss, 1e-6)
    assert WideLimit(Prior(inputs, start), sample).gradient() == pytest.approx(measured, abs=1e-3)


def test_rare_losses_count_in_the_expected_value(one_api):
    rng, study = np.random.default_rng(5), greedy(one_api, PLANE, budget=50, direction="maximize")
    study.run(lambda x, y: float(rng.random() < 0.9 - (x - 0.3) ** 2))
    best = study.best()
    assert best["recommended"]["interval"][0] < 0.9 < best["recommended"]["interval"][1] <= 1
    assert best["noise"] > 0.1


def test_points_that_a_broken_script_failed_are_tried_again(one_api):
    study = greedy(one_api, {"a": {"type": "int", "low": 1, "high": 4}}, budget=20)
    study.run(lambda a: None, rounds=5)
    study.run(lambda a: a)
    assert study.best()["recommended"]["params"] == {"a": 1}


def test_a_baseline_that_failed_is_not_compared_with(one_api):
    study = greedy(one_api, budget=15, baseline={"x": 10})
    study.run(lambda x: None if x > 9 else x**2)
    assert study.best()["gain"]["over"] == "typical"
    assert "baseline has no result" in study.best()["summary"]


def test_repeats_of_one_point_give_their_mean(one_api):
    values, study = np.random.default_rng(0).normal(size=40), greedy(one_api)
    study.add(*({"params": {"x": 1}, "value": value} for value in values))
    assert study.best()["recommended"]["value"] == pytest.approx(values.mean(), abs=0.2)
    assert study.best()["noise"] == pytest.approx(values.std(), rel=0.35)


def test_failures_that_strike_anywhere_do_not_hold_the_search_back(one_api):
    rng, study = np.random.default_rng(0), greedy(one_api, PLANE, budget=35)
    study.run(lambda x, y: None if rng.random() < 0.3 else (x - 0.9) ** 2 + (y - 0.1) ** 2)
    assert study.best()["observed"]["value"] < 0.002


@pytest.mark.parametrize("shape", [lambda square: square, lambda square: (9 * square) ** 3])
def test_the_interval_holds_after_random_trials(one_api, shape):
    space, held = dict.fromkeys("abcdef", PLANE["x"]), 0
    for seed in range(4):
        study, rng = greedy(one_api, space, seed=seed), np.random.default_rng(seed)
        points = rng.random((400, 6))
        values = shape(((points - 0.4) ** 2).sum(axis=1)) + rng.normal(0, 0.03, 400)
        params = (dict(zip(space, point.tolist(), strict=True)) for point in points)
        study.add(*({"params": p, "value": v} for p, v in zip(params, values, strict=True)))
        found = study.best()["recommended"]
        truth = shape(sum((x - 0.4) ** 2 for x in found["params"].values()))
        held += found["interval"][0] <= truth <= found["interval"][1]
    assert held >= 3


def test_a_small_grids_best_result_may_be_exact(one_api):
    space = {"a": {"type": "categorical", "choices": list(range(6))}}
    study = one_api.study(space, direction="maximize", algorithm="grid", seed=0)
    values = [0.7, 0.9, 0.5, 0.6, 0.55, 0.62]
    study.add(*({"params": {"a": a}, "value": value} for a, value in enumerate(values)))
    assert study.best()["recommended"]["interval"][1] >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_few_results_with_a_bad_tail_are_taken_at_their_word(one_api, seed):
    study = greedy(one_api, PLANE, budget=8, seed=seed)
    study.run(lambda x, y: 10 ** (4 * abs(x - 0.3) + y))
    best = study.best()
    assert best["recommended"]["trial"] is not None
    assert best["recommended"]["value"] == pytest.approx(best["observed"]["value"])
    assert best["recommended"]["interval"][1] > best["observed"]["value"]  # no repeat has shown it


@pytest.mark.parametrize("sem", [None, 0.001])
def test_one_result_that_stands_out_is_not_averaged_away(one_api, sem):
    space = {"a": {"type": "categorical", "choices": list(range(6))}}
    study = one_api.study(space, direction="maximize", algorithm="grid")
    values = [0.5, 0.51, 0.49, 0.5, 0.52, 0.95]
    study.add(*({"params": {"a": a}, "value": v, "sem": sem} for a, v in enumerate(values)))
    assert study.best()["recommended"]["value"] == pytest.approx(0.95)


def test_a_repeat_that_barely_differs_does_not_make_everything_noise(one_api):
    study = greedy(one_api, PLANE, seed=0)
    trials = study.run(lambda x, y: 10 ** (4 * abs(x - 0.3) + y), rounds=6)
    best = min(trials, key=lambda trial: trial["value"])
    study.add({"params": best["params"], "value": best["value"] + 1e-4})
    assert study.best()["recommended"]["value"] == pytest.approx(best["value"], abs=1e-3)


@pytest.mark.parametrize("scores", [[1, 1, 1, 0], [1, 0, 0, 0, 0]])
def test_a_rate_from_a_few_games_stays_between_0_and_1(one_api, scores):
    study = greedy(one_api, direction="maximize")
    study.add(*({"params": {"x": x}, "value": score} for x, score in enumerate(scores)))
    best = study.best()
    assert 0 <= best["recommended"]["interval"][0] < best["recommended"]["interval"][1] <= 1
    assert best["gain"]["interval"][1] <= 1


def test_a_recommended_baseline_gains_nothing_on_itself(one_api):
    study = greedy(one_api, PLANE, baseline={"x": 0.3, "y": 0.3}, budget=9)
    study.run(lambda x, y: abs(x - 0.3) + abs(y - 0.3))
    assert study.best()["gain"]["interval"] == [0, 0]


def test_one_win_beside_a_draw_is_no_perfect_score(one_api):
    study, rng = greedy(one_api, PLANE, direction="maximize"), np.random.default_rng(0)
    scores = [0, 1, 0, 0.5, 0, 0]
    study.add(*({"params": {"x": rng.random(), "y": rng.random()}, "value": v} for v in scores))
    assert study.best()["recommended"]["value"] < 0.7


def test_a_small_space_of_games_does_not_end_on_a_short_streak(one_api):
    study = greedy(one_api, {"a": {"type": "int", "low": 0, "high": 2}}, direction="maximize")
    assert len(study.run(lambda a: int(a > 0))) == 3 + 20


@pytest.mark.parametrize("algorithm", ["greedy", "random"])
def test_a_small_space_ends_although_no_repeat_gives_a_result(one_api, algorithm):
    study = one_api.study({"a": {"type": "int", "low": 0, "high": 2}}, algorithm=algorithm)
    study.run(lambda a: a / 7, rounds=3)
    for _ in range(9):
        study.report(study.ask(), pruned=True)
    assert study.suggest()["status"] == "done"
