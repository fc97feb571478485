from itertools import pairwise

import numpy as np
import pytest

import leadline

from .conftest import api_of
from .support.api import X, unique_name

UNIT = {"type": "float", "low": -1, "high": 1}
PLANE = {"x": UNIT, "y": UNIT}
MIXED = {
    "rate": {"type": "float", "low": 1e-4, "high": 1, "log": True},
    "share": {"type": "float", "low": 0, "high": 1, "step": 0.05},
    "depth": {"type": "int", "low": 1, "high": 4},
    "batch": {"type": "ordinal", "choices": [16, 32, 64, 128, 256]},
    "fixed": {"type": "int", "low": 7, "high": 7},
}
BOTH = ["convex", "one-point"]


def bowl(x, y):
    return (x - 0.3) ** 2 / 2 + (y + 0.2) ** 2


def noisy(function, sd=0.05):
    rng = np.random.default_rng(0)
    return lambda **params: function(**params) + rng.normal(0, sd)


def point(study):
    return list(study.best()["recommended"]["params"].values())


@pytest.mark.parametrize("algorithm", BOTH)
def test_late_shuffled_and_failed_results_still_converge(api, algorithm):
    study, rng, running = (
        api.study(PLANE, algorithm=algorithm, budget=400),
        np.random.default_rng(0),
        [],
    )
    objective = noisy(bowl)

    def result(trial):
        return {"failed": "lost"} if rng.random() < 0.1 else {"value": objective(**trial["params"])}

    while running := running + study.suggest(count=7)["trials"]:
        rng.shuffle(running)
        if len(running) > 10 or study.info()["spent"] > 380:
            ended, running = running[:7], running[7:]
            study.report_all(ended, map(result, ended))
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.06)


@pytest.mark.parametrize("algorithm", [*BOTH, {"name": "convex", "goal": "regret"}])
def test_a_restart_changes_nothing(new_database, algorithm):
    location = new_database()
    with leadline.local(location) as client, api_of(client) as api:
        unbroken = api.study(PLANE, algorithm=algorithm).run(bowl, rounds=20, count=3)
        study = api.study(PLANE, algorithm=algorithm)
        study.run(bowl, rounds=13, count=3)
    with leadline.local(location) as client, api_of(client) as study.api:
        resumed = study.run(bowl, rounds=7, count=3)
    assert [trial["params"] for trial in resumed] == [trial["params"] for trial in unbroken]


@pytest.mark.parametrize(("units", "offset"), [(1, 0), (1e-200, 0), (-1e200, 1e204)])
def test_convex_ignores_units_and_offset_and_gives_intervals(one_api, units, offset):
    direction = "minimize" if units > 0 else "maximize"
    study = one_api.study(PLANE, algorithm="convex", budget=300, direction=direction)
    objective = noisy(bowl)
    study.run(lambda x, y: offset + units * objective(x=x, y=y), count=10)
    best = study.best()
    recommended = best["recommended"]
    for name, optimum in (("x", 0.3), ("y", -0.2)):
        low, high = recommended["param_intervals"][name]
        assert optimum - 0.04 < low < recommended["params"][name] < high < optimum + 0.04
    assert (np.array(recommended["interval"]) - offset) / units == pytest.approx([0, 0], abs=0.1)
    assert best["noise"] / abs(units) == pytest.approx(0.05, rel=0.2)
    assert best["gain"]["evident"]


@pytest.mark.parametrize(("power", "trials"), [(4, 80), (1, 80), (1, 400)])
def test_value_and_gain_are_honest_off_a_quadratic(one_api, power, trials):
    def truth(x, y):
        return 10 * (abs(x - 0.3) ** power + abs(y + 0.2) ** power)

    objective, held = noisy(truth), 0
    for seed in range(5):
        study = one_api.study(PLANE, algorithm="convex", budget=trials, seed=seed)
        study.run(objective, count=trials // 8)
        best = study.best()
        low, high = best["recommended"]["interval"]
        held += low < truth(**best["recommended"]["params"]) < high
        assert best["gain"] is None
    assert held >= 3


def test_a_quadratic_that_fits_gives_a_value_and_a_gain_with_few_rests(one_api):
    algorithm = {"name": "convex", "max_step": {"x": 0.05}}
    study = one_api.study(PLANE, algorithm=algorithm, baseline={"x": 0, "y": 0.2}, seed=7)
    study.run(noisy(bowl, 0.02), rounds=15, count=20)
    best = study.best()
    assert best["recommended"]["interval"] == pytest.approx([0, 0], abs=0.04)
    assert best["gain"]["interval"] == pytest.approx([bowl(0, 0.2)] * 2, abs=0.05)


def test_convex_reaches_an_optimum_on_a_bound(one_api):
    study = one_api.study(PLANE, algorithm="convex", budget=300)
    study.run(noisy(lambda x, y: (x - 1.5) ** 2 + (y - x / 2) ** 2), count=10)
    assert point(study) == [1, pytest.approx(0.5, abs=0.04)]


def test_convex_finds_a_sharp_optimum_just_inside_the_bounds(one_api):
    optimum = np.array([0.8, -0.8, 0.7, -0.6, 0.9])
    study = one_api.study(dict.fromkeys("abcde", UNIT), algorithm="convex", budget=300, seed=3)
    study.run(noisy(lambda **x: np.hypot([*x.values()] - optimum, 0.1).sum(), 0.04), count=20)
    low, high = np.transpose([*study.best()["recommended"]["param_intervals"].values()])
    assert point(study) == pytest.approx(optimum, abs=0.11)
    assert np.all(low < high)
    assert np.sum((low <= optimum) & (optimum <= high)) >= 4


def test_convex_narrows_its_probes_on_a_lopsided_objective(one_api):
    study = one_api.study({"x": UNIT}, algorithm="convex", budget=500)
    trials = study.run(noisy(lambda x: np.exp(3 * x) - 3 * x, 0.01), count=10)
    assert np.std([trial["params"]["x"] for trial in trials[-100:]]) < 0.2
    assert point(study) == [pytest.approx(0, abs=0.02)]


@pytest.mark.parametrize("seed", [1, 5])
def test_a_short_study_of_a_steep_objective_takes_no_wild_step(one_api, seed):
    study = one_api.study({"x": UNIT}, algorithm="convex", budget=100, seed=seed)
    study.run(noisy(lambda x: np.cosh(5 * (x - 0.5)), 0.3), count=10)
    assert point(study) == [pytest.approx(0.5, abs=0.15)]


def widths_in_four(api, function, seed):
    """The spread of a short study's last probes, and its answer."""
    study = api.study(dict.fromkeys("abcd", UNIT), algorithm="convex", budget=200, seed=seed)
    trials = study.run(lambda **params: function(np.array([*params.values()])), count=20)
    return np.std([trial["params"]["a"] for trial in trials[-60:]]), np.array(point(study))


@pytest.mark.parametrize("seed", range(2))
def test_a_short_study_soon_narrows_its_probes_if_wide_ones_mislead(one_api, seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(4, 4)))[0]

    def lopsided(x):
        return np.sum(np.exp(2 * x @ axes) - 2 * x @ axes) + rng.normal(0, 0.02)

    width, answer = widths_in_four(one_api, lopsided, seed)
    assert width < 0.3
    assert np.abs(answer).max() < 0.1


@pytest.mark.parametrize("blemish", ["outliers", "rounding"])
def test_outliers_and_rounding_do_not_narrow_the_probes(one_api, blemish):
    rng = np.random.default_rng(0)

    def quadratic(x):
        if blemish == "rounding":
            return round(8 * x @ x + x[0]) / 4
        return 2 * x @ x + rng.normal(0, 0.05) + 5 * (rng.random() < 0.05)

    assert widths_in_four(one_api, quadratic, seed=0)[0] > 0.5


def test_noise_that_grows_away_from_the_optimum_is_not_taken_for_bias(one_api):
    study, rng = one_api.study(PLANE, algorithm="convex", budget=1500), np.random.default_rng(0)
    trials = study.run(
        lambda x, y: bowl(x, y) + rng.normal(0, 0.01 + np.sqrt(bowl(x, y)) / 2), count=100
    )
    assert np.std([trial["params"]["x"] for trial in trials[-200:]]) > 0.14
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.08)


def test_a_float_suits_the_rounded_integer_that_it_is_coupled_to(one_api):
    space = {"n": {"type": "int", "low": -3, "high": 3}, "x": UNIT}
    study = one_api.study(space, algorithm="convex", budget=200)
    study.run(noisy(lambda n, x: (n - 0.35) ** 2 + (x - n) ** 2), count=20)
    assert point(study) == pytest.approx([0, 0], abs=0.05)


def test_convex_finds_no_gain_in_pure_noise(one_api):
    study = one_api.study(PLANE, algorithm="convex", budget=200)
    study.run(noisy(lambda x, y: 0), count=10)
    assert "No evidence" in study.best()["summary"]


def test_one_wild_result_at_the_estimate_does_not_spoil_the_value(one_client):
    study = one_client.study(unique_name(), PLANE, algorithm=LIVE, budget=400, seed=0)
    objective, wild = noisy(bowl), [1e9]

    def value(trial):
        due = wild and trial.number > 300 and trial.reason == "at the estimate"
        return wild.pop() if due else objective(**trial.params)

    for _ in range(40):
        trials = study.ask_batch(10)
        study.tell_batch(trials, map(value, trials))
    best = study.best()
    assert not wild
    assert best.value == pytest.approx(bowl(**best.params), abs=0.03)


def test_convex_names_the_trial_when_its_estimate_was_tried(one_api):
    study = one_api.study({"x": {"type": "int", "low": 0, "high": 4}}, algorithm="convex")
    trials = study.run(lambda x: (x - 3) ** 2, rounds=10, count=6)
    chosen = study.best()["recommended"]
    assert trials[chosen["trial"]]["params"] == chosen["params"] == {"x": 3}


def test_convex_draws_back_from_failures(one_api):
    study = one_api.study(PLANE, algorithm="convex", budget=400)
    trials = study.run(lambda x, y: None if x > 0.6 else bowl(x, y), count=10)
    assert sum(trial["state"] == "failed" for trial in trials[-100:]) < 10
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.02)


@pytest.mark.parametrize("beyond", [lambda x, y: x > 0.45, lambda x, y: x + y > 0.6])
def test_convex_draws_back_from_a_cliff(one_api, beyond):
    study, objective = one_api.study(PLANE, algorithm="convex", budget=400), noisy(bowl)
    study.run(lambda x, y: 1e6 if beyond(x, y) else objective(x=x, y=y), count=20)
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.08)
    assert study.best()["recommended"]["value"] == pytest.approx(0, abs=0.1)
    assert "vastly worse" in study.best()["summary"]


@pytest.mark.parametrize("algorithm", ["convex", {"name": "convex", "goal": "regret"}])
@pytest.mark.parametrize("beyond", [None, 1e9])
def test_an_integer_stays_on_the_last_value_that_works(one_api, algorithm, beyond):
    space, objective = PLANE | {"k": leadline.Int(1, 4)}, noisy(bowl)
    study = one_api.study(space, algorithm=algorithm, budget=400)
    trials = study.run(lambda x, y, k: beyond if k > 2 else objective(x=x, y=y) - k, count=20)
    assert point(study) == pytest.approx([0.3, -0.2, 2], abs=0.15)
    assert max(trial["params"]["k"] for trial in trials[-100:]) == 2


def test_voiding_the_failures_opens_their_region_again(one_api):
    study = one_api.study(PLANE, algorithm="convex")
    for trial in study.run(lambda x, y: None if x > 0.1 else bowl(x, y), rounds=5, count=20):
        if trial["state"] == "failed":
            study.call("POST", f"/trials/{trial['number']}/void")
    study.run(bowl, rounds=5, count=20)
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.02)


def test_a_sudden_change_of_level_is_no_cliff(one_api):
    study, objective = (
        one_api.study(PLANE, algorithm=LIVE, baseline={"x": -0.8, "y": 0.7}),
        noisy(bowl),
    )
    study.run(objective, rounds=1, count=20)
    study.run(lambda x, y: objective(x=x, y=y) + 1e4, rounds=14, count=20)
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.15)


def test_vast_costs_that_strike_anywhere_stay_in_the_mean(one_api):
    study, rng = one_api.study(PLANE, algorithm="convex", budget=400), np.random.default_rng(0)
    study.run(lambda x, y: bowl(x, y) + 1e6 * (rng.random() < 0.2), count=20)
    assert study.best()["recommended"]["value"] == pytest.approx(2e5, rel=0.7)


def mixed_bowl(rate, share, depth, batch, fixed):
    return (
        (np.log10(rate) + 2.5) ** 2
        + 9 * (share - 0.6) ** 2
        + (depth - 3) ** 2
        + np.log2(batch / 32) ** 2
    )


def test_every_numeric_kind_works_and_integer_probes_always_differ(one_api):
    study = one_api.study(MIXED, algorithm="convex", budget=400)
    trials = study.run(noisy(mixed_bowl), count=10)
    one_api.study(MIXED).add(*({"params": trial["params"]} for trial in trials))  # all in bounds
    for first, mirror in zip(trials[::2], trials[1::2], strict=True):
        assert all(first["params"][name] != mirror["params"][name] for name in ("depth", "batch"))
    assert point(study) == [pytest.approx(10**-2.5, rel=0.05), 0.6, 3, 32, 7]


@pytest.mark.parametrize("schedule", ["quadratic", "convex", "strongly-convex", "smooth"])
def test_one_point_probes_an_integer_even_when_its_radius_is_tiny(one_api, schedule):
    algorithm = {"name": "one-point", "schedule": schedule, "radius": 1e-3}
    trials = one_api.study(MIXED, algorithm=algorithm, budget=20).suggest(count=20)["trials"]
    assert {trial["params"]["depth"] for trial in trials} == {2, 3}


def test_one_point_takes_the_papers_steps(one_api):
    ridge, space = 0.5, dict.fromkeys("xy", UNIT | {"low": -4, "high": 4})
    study = one_api.study(space, algorithm={"name": "one-point", "ridge": ridge})
    centres = [np.zeros(2)]
    for t in range(1, 10):
        trial = study.ask()
        x, w = np.array(list(trial["params"].values())), centres[-1]
        assert np.abs(x - w) == pytest.approx([1, 1])
        study.report(trial, value=bowl(*x) + ridge / 2 * x @ x)
        centres.append(np.clip(w - (bowl(*x) * (x - w) + ridge * w) / (ridge * t), -3, 3))
    assert point(study) == pytest.approx(np.mean(centres[5:], axis=0))


def test_a_live_study_starts_at_its_baseline_takes_small_steps_and_cancels_drift(one_api):
    space = {"x": UNIT, "n": {"type": "int", "low": 1, "high": 1000, "log": True}}
    algorithm = {"name": "convex", "goal": "regret", "max_step": {"x": 0.2, "n": 10}}
    study = one_api.study(space, algorithm=algorithm, baseline={"x": -0.5, "n": 20}, budget=600)
    level = iter(np.linspace(1650, 2300, 600))
    objective = noisy(lambda x, n: next(level) + 300 * ((x - 0.3) ** 2 + np.log(n / 40) ** 2), 3)
    tried = [trial["params"] for trial in study.run(objective, count=4)]
    assert tried[0] == {"x": -0.5, "n": 20}
    for before, after in pairwise(tried):
        assert abs(after["x"] - before["x"]) <= 0.2
        assert abs(after["n"] - before["n"]) <= 10
    assert point(study) == [pytest.approx(0.3, abs=0.06), pytest.approx(40, abs=3)]


def test_a_paired_study_takes_one_difference_a_trial(client):
    study = client.study(
        unique_name(), PLANE, algorithm={"name": "convex", "paired": True}, budget=150, seed=0
    )
    objective = noisy(bowl)
    study.optimize(lambda t: objective(**t.params) - objective(**t.versus), progress=False)
    best = study.best()
    assert list(best.params.values()) == pytest.approx([0.3, -0.2], abs=0.06)
    assert best.observed is None
    assert "90% interval" in str(best).splitlines()[1]
    with pytest.raises(leadline.ConflictError, match="paired"):
        study.enqueue(best.params)


@pytest.mark.parametrize("algorithm", BOTH)
@pytest.mark.parametrize("values", [[0], [1e300, -1e300, 1e-300], [1e-300, 2e-300, 1e300]])
def test_odd_values_never_break_a_suggestion(one_api, algorithm, values, no_failed_fit):
    rng, study = np.random.default_rng(0), one_api.study(PLANE, algorithm=algorithm, budget=100)
    study.run(lambda x, y: float(rng.choice(values)), count=10)
    assert np.all(np.abs(point(study)) <= 1)


def test_the_largest_float_leaves_a_study_that_can_be_exported(api, no_failed_fit):
    study = api.study(PLANE, algorithm=LIVE, budget=100)
    study.run(lambda x, y: 1.7e308 if x > 0 else bowl(x, y), count=10)
    assert len(study.call("GET", "/export")["trials"]) == 100


@pytest.mark.parametrize("algorithm", BOTH)
def test_the_search_goes_on_after_an_edit(one_api, algorithm, no_failed_fit):
    study = one_api.study({"x": UNIT}, algorithm=algorithm, budget=51)
    study.run(lambda x: bowl(x, 0), count=3)
    study.call("PATCH", body={"space": PLANE, "budget": 300})
    study.run(bowl, count=5)
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.08)


@pytest.mark.parametrize(
    ("algorithm", "extra", "said"),
    [
        ("convex", {"c": {"type": "categorical", "choices": [1, 2]}}, "greedy"),
        ("one-point", {"k": MIXED["depth"], "c": UNIT | {"when": {"k": [1]}}}, "greedy"),
        ({"name": "one-point", "schedule": "smooth"}, {}, "budget:"),
        ({"name": "convex", "max_step": {"y": 1}}, {}, "max_step.y: no such parameter"),
        ({"name": "convex", "max_step": {"k": 0.5}}, {"k": MIXED["depth"]}, "could never move"),
    ],
)
def test_what_cannot_work_is_refused_at_creation(one_api, algorithm, extra, said):
    body = {"name": unique_name(), "space": X | extra, "algorithm": algorithm}
    assert said in one_api.call("POST", "/studies", body, expect=422)


@pytest.mark.parametrize("high", [1, 2])
def test_an_integer_of_very_few_values_holds_nothing_up(one_api, high):
    study = one_api.study(
        {"i": {"type": "int", "low": 0, "high": high}, "x": UNIT}, algorithm="convex", budget=300
    )
    study.run(noisy(lambda i, x: i + (x - 0.3) ** 2), count=10)
    assert point(study) == [0, pytest.approx(0.3, abs=0.05)]
    assert study.best()["recommended"]["interval"] == pytest.approx([0, 0], abs=0.1)
    assert study.best()["recommended"]["param_intervals"]["i"] == [0, 0]


@pytest.mark.parametrize("goal", ["error", "regret"])
def test_small_steps_still_travel_far(one_api, goal):
    study = one_api.study(
        PLANE, algorithm={"name": "convex", "goal": goal, "max_step": {"x": 0.1}}, budget=500
    )
    study.run(noisy(lambda x, y: (x - 0.7) ** 2 + y**2, 0.03), count=4)
    low, high = study.best()["recommended"]["param_intervals"]["x"]
    assert point(study)[0] == pytest.approx(0.7, abs=0.15)
    assert low - 0.03 < 0.7 < high + 0.03


def test_a_failing_region_beside_the_start_is_left_behind(one_api):
    study = one_api.study(PLANE, algorithm="convex", budget=300, seed=2)
    trials = study.run(lambda x, y: None if x < -0.2 else bowl(x, y), count=2)
    assert len(trials) < 360
    assert point(study) == pytest.approx([0.3, -0.2], abs=0.02)


LIVE = {"name": "convex", "goal": "regret"}


@pytest.mark.parametrize("algorithm", [LIVE, {"name": "convex", "max_step": {"y": 1}}])
def test_an_integer_leaves_its_baseline(one_api, algorithm):
    space = {"y": leadline.Int(0, 10)}
    study = one_api.study(space, algorithm=algorithm, baseline={"y": 0}, budget=200, seed=1)
    study.run(noisy(lambda y: (y - 7) ** 2 / 20), count=10)
    assert study.best()["recommended"]["params"] == {"y": 7}


def test_a_live_study_probes_a_new_parameter_and_can_drop_a_limited_one(one_api):
    algorithm = LIVE | {"max_step": {"y": 0.5}}
    study = one_api.study(PLANE, algorithm=algorithm, baseline={"x": 0, "y": 0}, seed=1)
    study.run(noisy(lambda x, y: bowl(x, y) + 2.5), rounds=20, count=10)
    space = PLANE | {"z": leadline.Float(0, 10)}
    study.call("PATCH", body={"space": space, "assumed": {"z": 1}})
    assert study.best()["recommended"]["value"] == pytest.approx(2.5, abs=0.2)
    study.run(noisy(lambda x, y, z: bowl(x, y) + (z - 6) ** 2 / 10), rounds=20, count=10)
    assert study.best()["recommended"]["params"]["z"] == pytest.approx(6, abs=0.5)
    assert study.call("PATCH", body={"space": {"x": space["x"]}})["algorithm"]["max_step"] == {}
    assert study.call("PATCH", body={"space": space})["algorithm"]["max_step"] == {"y": 0.5}


@pytest.mark.parametrize("seed", range(2))
def test_steps_too_small_to_show_a_slope_still_leave_the_baseline(one_api, seed):
    algorithm = LIVE | {"max_step": {"x": 0.04}}
    study = one_api.study(PLANE, algorithm=algorithm, baseline={"x": -0.7, "y": 0}, seed=seed)
    trials = study.run(noisy(lambda x, y: (x - 0.2) ** 2 + y**2, 0.3), rounds=16, count=50)
    assert np.abs(np.diff([trial["params"]["x"] for trial in trials])).max() <= 0.04
    assert point(study)[0] == pytest.approx(0.2, abs=0.3)


def test_a_curve_that_cannot_be_seen_leaves_the_interval_open(one_api):
    algorithm, reached = LIVE | {"max_step": {"x": 0.004}}, 0
    objective = noisy(bowl, 0.3)
    for seed in range(8):
        study = one_api.study(PLANE, algorithm=algorithm, baseline={"x": -0.7, "y": 0}, seed=seed)
        study.run(objective, rounds=15, count=20)
        reached += study.best()["recommended"]["param_intervals"]["x"][1] > 0.3
    assert reached >= 7


def test_a_weak_parameter_does_not_borrow_the_certainty_of_strong_ones(one_api):
    objective, reached = noisy(lambda x, y, z: bowl(x, y) + 0.02 * (z - 0.8) ** 2, 0.2), 0
    baseline = {"x": 0.5, "y": -0.5, "z": -0.2}
    for seed in range(6):
        study = one_api.study(PLANE | {"z": UNIT}, algorithm=LIVE, baseline=baseline, seed=seed)
        study.run(objective, rounds=20, count=30)
        reached += study.best()["recommended"]["param_intervals"]["z"][1] > 0.8
    assert reached >= 5


def test_the_gain_allows_for_a_bend_too_faint_to_prove(one_api):
    def truth(x, y):
        return bowl(x, y) + 0.3 * bowl(x, y) ** 2

    objective, baseline, held = noisy(truth, 0.5), {"x": -0.2, "y": 0.2}, []
    for seed in range(6):
        study = one_api.study(PLANE, algorithm="convex", baseline=baseline, seed=seed)
        study.run(objective, rounds=12, count=50)
        if gain := (best := study.best())["gain"]:
            low, high = gain["interval"]
            held.append(low < truth(**baseline) - truth(**best["recommended"]["params"]) < high)
    assert len(held) >= 3
    assert all(held)


@pytest.mark.parametrize("slope", [0, 0.5])
def test_a_win_rate_has_an_interval_between_0_and_1(one_api, slope):
    study = one_api.study({"x": UNIT}, algorithm="convex", direction="maximize", seed=1)
    rng = np.random.default_rng(0)
    study.run(lambda x: int(rng.random() > slope * x**2), rounds=6, count=10)
    answer = study.best()["recommended"]
    assert 0.4 < answer["interval"][0] < answer["interval"][1] == 1


def test_pinning_a_parameter_to_a_worse_value_is_no_gain_over_the_baseline(one_api):
    objective = noisy(lambda x, y, n: bowl(x, y) + (n - 4) ** 2 / 4)
    space, baseline = PLANE | {"n": leadline.Int(1, 6)}, {"x": 0.8, "y": 0, "n": 4}
    study = one_api.study(space, algorithm="convex", baseline=baseline, seed=1)
    study.run(objective, rounds=15, count=10)
    assert study.best()["gain"]["over"] == "baseline"
    study.call("PATCH", body={"space": space | {"n": leadline.Int(2, 2)}})
    assert study.best()["recommended"]["interval"] is None
    assert study.best()["recommended"]["param_intervals"] is None
    study.run(objective, rounds=4, count=10)
    assert study.best()["recommended"]["value"] == pytest.approx(1, abs=0.2)
    study.run(objective, rounds=4, count=40)
    assert study.best()["gain"]["over"] == "typical"


@pytest.mark.parametrize("edit", [{"n": leadline.Int(2, 2)}, {"n": leadline.Int(1, 2)}, {}])
def test_after_an_edit_the_others_suit_the_value_that_is_left(one_api, edit, no_failed_fit):
    objective = noisy(lambda x, y, n=2: bowl(x + 0.15 * (n - 4), y) + (n - 4) ** 2 / 4)
    study = one_api.study(PLANE | {"n": leadline.Int(1, 6)}, algorithm="convex", seed=0)
    study.run(objective, rounds=8, count=20)
    study.call("PATCH", body={"space": PLANE | edit})
    study.run(objective, rounds=3, count=20)
    assert point(study)[:2] == pytest.approx([0.6, -0.2], abs=0.06)


def test_a_live_study_notices_that_a_pin_has_moved_the_optimum(one_api):
    objective = noisy(lambda x, y, n: bowl(x + 0.6 * n, y) + n**2 / 8)
    algorithm = {"name": "convex", "goal": "regret"}
    for seed in range(2):
        study = one_api.study(PLANE | {"n": UNIT}, algorithm=algorithm, budget=900, seed=seed)
        study.run(objective, rounds=10, count=40)
        study.call("PATCH", body={"space": PLANE | {"n": leadline.Float(1, 1)}})
        study.run(objective, rounds=10, count=40)
        assert point(study)[0] == pytest.approx(-0.3, abs=0.15)


def test_a_harmless_edit_keeps_what_was_learned(one_api):
    study, objective = one_api.study(PLANE, algorithm="convex", seed=0), noisy(bowl)

    def width():
        return np.ptp(study.best()["recommended"]["param_intervals"]["x"])

    study.run(objective, rounds=8, count=50)
    before = width()
    study.call("PATCH", body={"space": PLANE | {"x": UNIT | {"high": 0.9}}})
    study.run(objective, rounds=2, count=16)
    assert width() < 1.5 * before


def test_the_value_of_a_dropped_choice_does_not_pass_for_its_neighbours(one_api):
    def objective(b, x):
        return (np.log2(b) - 5) ** 2 / 6 + (x - 0.3) ** 2

    space = {"b": leadline.Ordinal([8, 16, 32, 64, 128, 256]), "x": UNIT}
    study = one_api.study(space, algorithm="convex", seed=0)
    study.run(noisy(objective, 0.1), rounds=30, count=10)
    study.call("PATCH", body={"space": space | {"b": leadline.Ordinal([8, 128, 256])}})
    assert study.best()["recommended"]["interval"] is None
    study.run(noisy(objective, 0.1), rounds=4, count=10)
    low, high = study.best()["recommended"]["interval"]
    assert low < objective(*point(study)) < high


def test_a_parameter_that_moved_with_a_failing_one_is_not_fenced_off(one_api):
    space = {"t": leadline.Float(0, 1000), "p": leadline.Int(1, 64)}
    algorithm = LIVE | {"max_step": {"t": 20, "p": 2}}
    study = one_api.study(space, algorithm=algorithm, baseline={"t": 600, "p": 30}, seed=2)
    objective = noisy(lambda t, p: (t / 200 - 1) ** 2 + (p / 16 - 1) ** 2, 0.2)
    study.run(lambda t, p: None if t > 610 else objective(t=t, p=p), rounds=20, count=20)
    assert point(study) == [pytest.approx(200, abs=50), pytest.approx(16, abs=4)]


@pytest.mark.parametrize(("power", "width"), [(1, 5), (0.5, 5), (0.5, 100)])
def test_a_live_study_claims_a_gain_only_where_its_quadratic_holds(one_api, power, width):
    def objective(x, y):
        return (1 + x**2 + y**2) ** power

    space = dict.fromkeys("xy", leadline.Float(-width, width))
    study = one_api.study(space, algorithm=LIVE, baseline={"x": 2, "y": 2}, seed=1)
    study.run(noisy(objective), rounds=25, count=20)
    gain = study.best()["gain"]
    assert objective(*point(study)) < 1.03
    if power == 1:
        assert gain["interval"][0] < 8 < gain["interval"][1]
    else:
        assert gain is None


def test_each_arm_of_a_paired_study_keeps_to_the_largest_step(one_client):
    algorithm = LIVE | {"paired": True, "max_step": {"x": 0.1}}
    study = one_client.study(
        unique_name(), PLANE, algorithm=algorithm, baseline={"x": -0.8, "y": 0}
    )
    study.optimize(lambda trial: bowl(**trial.params) - bowl(**trial.versus), 60, progress=False)
    arms = np.array([[trial["params"]["x"], trial["versus"]["x"]] for trial in study.trials()])
    assert np.abs(np.diff(arms, axis=0)).max() <= 0.1 < np.ptp(arms[:, 0])
    assert np.mean(arms[:, 0] == arms[:, 1]) < 0.2


def test_a_live_study_with_no_noise_still_gives_intervals(one_api):
    study = one_api.study(PLANE, algorithm=LIVE, baseline={"x": -0.9, "y": -0.9}, budget=80)
    study.run(bowl, count=2)
    assert study.best()["recommended"]["interval"] == pytest.approx([0, 0], abs=0.01)
