"""Voiding, warm starts, and the ways a study ends."""

import time

import numpy as np
import pytest

import leadline

from .support.api import X, unique_name

CUBE = dict.fromkeys("abcd", leadline.Float(0, 1))
PLANE = dict.fromkeys("xy", leadline.Float(0, 1))
AROUND_THE_DIP = {"x": leadline.Float(0.25, 0.35), "y": leadline.Float(0.65, 0.75)}


def dip(x, y):
    return (x - 0.3) ** 2 + (y - 0.7) ** 2


def bowl(params, centre=0.85):
    return sum((params[name] - centre) ** 2 for name in "abcd")


def test_a_bogus_result_can_be_voided_and_restored(client):
    study = client.study(unique_name(), X, budget=6, seed=0)
    bogus = study.ask()
    bogus.tell(-1000)
    study.optimize(lambda trial: 1 + trial.params["x"] ** 2, progress=False)
    for _ in range(2):
        study.void(bogus)
        assert study.best().observed.value > 0
        assert study.info()["status"] == "active"
    bogus.tell(-1000)  # a repeated report does not bring it back
    assert study.trials()[0]["state"] == "void"
    study.restore(0)
    assert study.best().observed.value == -1000
    assert study.info()["spent"] == 6


def test_voiding_a_running_trial_stops_it_and_keeps_its_late_result(client):
    study = client.study(unique_name(), X)
    trial = study.ask()
    study.void(trial)
    assert trial.report(1, step=1)
    trial.tell(0.5)
    assert study.info()["counts"]["complete"] == 0
    study.restore(trial)
    assert study.best().value == 0.5


def test_history_informs_a_space_with_other_parameters_and_choices(one_client):
    space = X | {"old": leadline.Float(0, 1), "size": leadline.Ordinal([1, 2, 4])}
    study = one_client.study(unique_name(), space, seed=0, noise_free=True)
    study.optimize(lambda trial: (trial.params["x"] - 7) ** 2, 20, progress=False)
    space = X | {"new": leadline.Float(0, 1), "size": leadline.Ordinal([1, 3, 4, 8])}
    study.update(space=space)
    assert abs(study.best().params["x"] - 7) < 1
    study.update(assumed={"new": 0.25})
    assert study.best().params["new"] == 0.25
    assert np.median([abs(trial.params["x"] - 7) for trial in study.ask_batch(5)]) < 2


def test_a_result_outside_the_space_does_not_lend_its_value_to_the_edge(one_client):
    study = one_client.study(unique_name(), {"i": leadline.Int(1, 20)}, noise_free=True)
    study.add({"params": {"i": i}, "value": i * (i < 15)} for i in range(1, 21))
    study.update(space={"i": leadline.Int(1, 9)})
    assert (study.best().params, study.best().value) == ({"i": 1}, 1)
    study.update(space={"i": leadline.Int(30, 40)})
    assert study.call("GET", "/best")["recommended"]["interval"] is None


@pytest.mark.parametrize("earlier", [100, 600])
def test_the_search_sees_detail_after_ranges_are_narrowed_a_lot(one_client, earlier):
    def cusp(params):
        return sum(abs(x - 0.4) ** 1.5 for x in params.values())

    study, rng = one_client.study(unique_name(), CUBE, seed=0), np.random.default_rng(0)
    points = [dict(zip(CUBE, row, strict=True)) for row in rng.random((earlier, 4)).tolist()]
    study.add({"params": params, "value": cusp(params)} for params in points)
    study.update(space=dict.fromkeys(CUBE, leadline.Float(0.393, 0.423)))
    study.optimize(lambda trial: cusp(trial.params), 25, progress=False)
    assert study.best().value < cusp(dict.fromkeys(CUBE, 0.408)) / 10


def test_the_search_goes_on_in_a_far_and_worse_region(one_client):
    study = one_client.study(unique_name(), CUBE, seed=1, noise_free=True)
    study.optimize(lambda trial: bowl(trial.params), 30, progress=False)
    study.update(space=dict.fromkeys(CUBE, leadline.Float(0.1, 0.12)))
    study.optimize(lambda trial: bowl(trial.params), 15, progress=False)
    assert study.best().params == pytest.approx(dict.fromkeys(CUBE, 0.12), abs=0.002)


def test_pinning_an_idle_parameter_keeps_what_was_learned(one_client):
    space = CUBE | {"idle": leadline.Int(1, 100)}
    study, rng = one_client.study(unique_name(), space, seed=0), np.random.default_rng(0)
    points = [dict(zip(CUBE, row, strict=True)) for row in rng.random((150, 4)).tolist()]
    study.add(
        {"params": params | {"idle": 1 + index % 100}, "value": bowl(params) + rng.normal(0, 0.01)}
        for index, params in enumerate(points)
    )
    study.update(space=space | {"idle": leadline.Int(20, 20)})
    study.optimize(lambda trial: bowl(trial.params) + rng.normal(0, 0.01), 3, progress=False)
    assert bowl(study.best().params) < 0.01


def test_the_front_after_an_edit_holds_each_trials_own_value_and_no_dominated_point(one_client):
    space = {"x": leadline.Float(0, 1), "c": leadline.Categorical(["a", "b"])}
    goals = dict.fromkeys("fg", "minimize")
    study = one_client.study(unique_name(), space, objectives=goals, noise_free=True, seed=0)
    study.add(
        {"params": {"x": x, "c": c}, "value": x + 10 * (c == "b"), "metrics": {"g": 1 - x}}
        for c in "ab"
        for x in (0.05, 0.15, 0.45, 0.55, 0.85, 0.95)
    )
    study.update(space=space | {"x": leadline.Float(0, 1, step=0.5)})
    assert {point.params["c"] for point in study.best().front} == {"a"}
    study.update(space={"x": space["x"]})
    values = [trial["value"] for trial in study.trials()]
    assert all(point.metrics["f"].value == values[point.trial] for point in study.best().front)


def test_a_warm_start_crosses_scales_and_spaces_and_outlives_its_source(client):
    source = client.study(unique_name(), CUBE | {"e": leadline.Int(1, 9)}, direction="maximize")
    points = np.random.default_rng(0).random((120, 4)).tolist()
    past = [dict(zip("abcd", point, strict=True)) | {"e": 5} for point in points]
    source.add({"params": params, "value": 1e6 - 1e3 * bowl(params)} for params in past)
    space = CUBE | {"a": leadline.Float(0.2, 2), "f": leadline.Categorical(["u", "v"])}
    study = client.study(unique_name(), space, warm_start=[source.name], budget=8, seed=0)
    source.delete()
    study.optimize(lambda trial: bowl(trial.params, 0.8), progress=False)
    assert study.trials()[0]["reason"] == f"the best of {source.name}"
    assert bowl(study.best().params, 0.8) < 0.04
    assert client.study(study.name, space, warm_start=[source.name]).id == study.id


def test_a_warm_start_matches_objectives_by_name_and_heeds_constraints(one_client):
    goals = {"size": "minimize", "accuracy": "maximize"}
    source = one_client.study(unique_name(), X, objectives=goals)
    source.add(
        {"params": {"x": x}, "value": x, "metrics": {"accuracy": x / 10, "ms": 10 * x}}
        for x in range(1, 10)
    )
    fields = {"objectives": {"accuracy": "maximize"}, "warm_start": [source.name]}
    assert one_client.study(unique_name(), X, **fields).ask().params == {"x": pytest.approx(9)}
    limited = one_client.study(unique_name(), X, constraints=["ms <= 55"], **fields)
    assert limited.ask().params == {"x": pytest.approx(5)}
    beyond = one_client.study(unique_name(), X, constraints=["ms <= 5"], **fields)
    assert beyond.ask().reason == "exploring evenly"


@pytest.mark.parametrize("choices", [["good", "bad"], ["bad", "good"]])
def test_a_warm_start_replaces_a_choice_that_is_gone(one_client, choices):
    bowls = {"gone": (1, 0), "good": (8, 0.5), "bad": (5, 100)}
    source = one_client.study(unique_name(), X | {"kind": leadline.Categorical(list(bowls))})
    source.add(
        {"params": {"kind": kind, "x": x}, "value": (x - lowest) ** 2 + floor}
        for kind, (lowest, floor) in bowls.items()
        for x in range(10)
    )
    space = X | {"kind": leadline.Categorical(choices)}
    study = one_client.study(unique_name(), space, warm_start=[source.name], seed=0)
    assert study.ask().params == {"kind": "good", "x": pytest.approx(8, abs=1)}


def test_a_large_source_keeps_what_is_best_for_the_new_study(one_client):
    goals, space = {"size": "minimize", "accuracy": "maximize"}, {"x": leadline.Int(0, 1999)}
    source = one_client.study(unique_name(), space, objectives=goals)
    source.add(
        {"params": {"x": x}, "value": x, "metrics": {"accuracy": x, "rare": int(x != 1234)}}
        for x in range(2000)
    )
    fields = {"objectives": {"accuracy": "maximize"}, "warm_start": [source.name]}
    limited = one_client.study(unique_name(), space, constraints=["rare <= 0"], **fields)
    assert limited.ask().params == {"x": 1234}
    assert one_client.study(unique_name(), space, **fields).ask().params["x"] > 1990


@pytest.mark.parametrize(("again", "status"), [(-3, "done"), (1, "active")])
def test_a_doubtful_result_is_repeated_before_it_reaches_the_target(one_client, again, status):
    study, rng = one_client.study(unique_name(), X, target=-2.9, seed=0), np.random.default_rng(0)
    past = [{"params": {"x": x}, "value": rng.normal()} for x in np.linspace(-9, 9, 40).tolist()]
    study.add([*past, {"params": {"x": 0.01}, "value": -3}])
    trial = study.ask()
    assert trial.params == {"x": 0.01}
    trial.tell(again)
    assert study.info()["status"] == status


def test_min_gain_does_not_hope_for_what_lies_where_trials_fail(one_client):
    study = one_client.study(unique_name(), {"x": leadline.Float(0, 1)}, min_gain=0.05, seed=0)
    for _, trial in zip(range(60), study, strict=False):
        trial.tell(-x) if (x := trial.params["x"]) < 0.6 else trial.fail("too large")
    assert "further gain" in study.info()["status_reason"]
    assert study.best().value < -0.55


@pytest.mark.parametrize(("noise_free", "status"), [(False, "active"), (True, "done")])
def test_a_few_wins_do_not_reach_a_rate(one_client, noise_free, status):
    options = {"direction": "maximize", "target": 0.99, "noise_free": noise_free}
    study = one_client.study(unique_name(), X, **options)
    study.add({"params": {"x": x / 9}, "value": 1} for x in range(25))
    assert study.info()["status"] == status


def test_a_lucky_result_among_the_first_few_is_repeated_before_it_ends_a_study(one_client):
    study = one_client.study(unique_name(), CUBE, target=0, seed=0)
    for value in (0.1, 0.3, 0.2, 0.9, -0.1):
        study.ask().tell(value)
    assert study.ask().params == study.best().observed.params


def test_one_noisy_result_does_not_reach_the_target(one_client):
    study = one_client.study(unique_name(), X, target=0.1)
    study.ask().tell(0.05, sem=1)
    assert study.info()["status"] == "active"


def test_a_warm_start_needs_a_source_that_the_token_reaches(one_client):
    source = one_client.study(unique_name(), X)
    with pytest.raises(leadline.ConflictError, match="too few results"):
        one_client.study(unique_name(), X, warm_start=[source.name], update=True)
    source.add([{"params": {"x": x}, "value": x} for x in (1, 2)])
    with pytest.raises(leadline.InvalidInputError, match="shares no parameter"):
        one_client.study(unique_name(), CUBE, warm_start=[source.name])
    with pytest.raises(leadline.NotFoundError, match="warm_start"):
        one_client.study(unique_name(), X, warm_start=["absent"])
    limited = leadline.Client(one_client.url, one_client.create_token("warm", prefix="team-"))
    with pytest.raises(leadline.AuthenticationError):
        limited.study("team-a", X, warm_start=[source.name])


def test_a_target_ends_a_study_until_it_is_moved_or_its_result_voided(api):
    study = api.study(direction="maximize", target=0.9)
    study.report(study.ask(), value=0.5)
    study.report(study.ask(), value=0.9)
    assert study.info()["status_reason"] == "the target of 0.9 is reached"
    assert study.suggest()["status"] == "done"
    assert study.call("PATCH", body={"target": 0.95})["status"] == "active"
    assert study.call("PATCH", body={"target": 0.8})["status"] == "done"
    study.call("POST", "/trials/1/void")
    assert study.info()["status"] == "active"


def test_under_noise_one_lucky_result_does_not_reach_the_target(one_api):
    study, rng = one_api.study(target=-3), np.random.default_rng(0)
    study.add(*({"params": {"x": x % 5}, "value": rng.uniform(-2, 2)} for x in range(30)))
    study.add({"params": {"x": 1}, "value": -3.5})
    assert study.info()["status"] == "active"


def test_the_time_limit_counts_from_the_first_trial_and_can_be_lifted(api):
    study = api.study(time_limit=1)
    time.sleep(1.05)
    trial = study.ask()
    time.sleep(1.05)
    assert study.suggest() == {
        "status": "waiting", "status_reason": "the time limit has passed", "trials": []
    }  # fmt: skip
    study.report(trial, value=1)
    assert study.info()["status"] == "done"
    assert study.call("PATCH", body={"time_limit": None})["status"] == "active"


def test_a_study_ends_when_further_gain_is_unlikely(one_client):
    study = one_client.study(unique_name(), CUBE, min_gain=0.02, budget=150, seed=0)
    study.optimize(lambda trial: bowl(trial.params), progress=False)
    assert "unlikely" in study.info()["status_reason"]
    assert study.info()["spent"] < 80
    assert bowl(study.best().params) < 0.02


def test_a_result_outside_the_constraints_does_not_reach_the_target(one_api):
    study = one_api.study(target=0, constraints=["x <= 5"])
    study.add({"params": {"x": 7}, "value": -1})
    assert study.info()["status"] == "active"


def test_a_queued_trial_takes_what_is_assumed_of_a_new_parameter(one_client):
    study = one_client.study(unique_name(), X, baseline={"x": 1})
    with pytest.raises(leadline.InvalidInputError, match=r"assumed\.a"):
        study.update(space=X | {"a": CUBE["a"]}, assumed={"a": "half"})
    study.update(space=X | {"a": CUBE["a"]}, assumed={"a": 0.5})
    assert study.ask().params == {"x": 1, "a": 0.5}


def test_a_source_is_read_on_its_own_scale(one_client):
    space = {"lr": leadline.Float(1e-5, 0.1, log=True), "n": leadline.Ordinal([1, 2, 4, 8])}
    source = one_client.study(unique_name(), space)
    past = [{"lr": 10.0**-power, "n": n} for power in range(1, 6) for n in (1, 2, 4, 8)]
    source.add({"params": p, "value": np.log(p["lr"] * 1e3) ** 2 + abs(p["n"] - 4)} for p in past)
    space = {"lr": leadline.Float(0, 1), "n": leadline.Int(1, 100)}
    study = one_client.study(unique_name(), space, warm_start=[source.name])
    assert study.ask().params == pytest.approx({"lr": 1e-3, "n": 4})


def test_an_edit_can_insist_that_fields_are_as_they_were_read(client):
    study = client.study(unique_name(), X, budget=5)
    was = {"space": study.info()["space"], "budget": 5}
    for _ in range(2):
        study.call("PATCH", "", {"space": {"x": leadline.Float(0, 2)}, "was": was})
    with pytest.raises(leadline.ConflictError, match="space: it was changed elsewhere"):
        study.call("PATCH", "", {"budget": 9, "was": was})
    with pytest.raises(leadline.InvalidInputError, match="buget"):
        study.call("PATCH", "", {"budget": 9, "was": {"buget": 5}})
    assert study.info()["budget"] == 5


def test_a_misleading_source_beside_a_good_one_is_set_aside(one_client):
    past = [dict(zip(CUBE, row, strict=True)) for row in np.random.default_rng(0).random((40, 4))]
    names = [unique_name(), unique_name()]
    for name, centre in zip(names, (0.9, 0.25), strict=True):
        one_client.study(name, CUBE).add({"params": p, "value": bowl(p, centre)} for p in past)
    study = one_client.study(unique_name(), CUBE, seed=0, budget=12, warm_start=names)
    study.optimize(lambda trial: bowl(trial.params, 0.2), progress=False)
    assert bowl(study.best().params, 0.2) < 0.02


def test_a_retried_pair_follows_edits_on_both_sides(client):
    paired = {"name": "convex", "paired": True}
    study = client.study(unique_name(), X, algorithm=paired, seed=0)
    study.ask().release()
    study.update(space=X | {"y": leadline.Float(0, 1)}, assumed={"y": 0.1})
    trial = study.ask()
    assert (trial.number, trial.params["y"], trial.versus["y"]) == (0, 0.1, 0.1)
    trial.release()
    x = trial.params["x"]
    study.update(space={"x": leadline.Float(x - 0.01, x + 0.01), "y": leadline.Float(0, 1)})
    assert study.trials()[0]["state"] == "void"


def test_a_late_result_does_not_undo_a_void_that_follows_an_edit(client):
    study = client.study(unique_name(), X, baseline={"x": 0})
    (trial := study.ask()).release()
    study.update(space={"x": leadline.Float(5, 6)})
    study.void(trial)
    trial.tell(-99)
    assert study.trials()[0]["state"] == "void"


def test_a_worker_keeps_a_trial_that_was_voided_and_restored(client):
    study = client.study(unique_name(), X)
    trial = study.ask()
    study.void(trial)
    study.restore(trial)
    trial.heartbeat()
    assert study.ask().number == 1


def test_narrowing_a_large_study_keeps_its_front(one_client, no_failed_fit):
    objectives, rng = {"loss": "minimize", "size": "maximize"}, np.random.default_rng(0)
    study = one_client.study(unique_name(), PLANE, objectives=objectives, seed=0)
    study.add(
        {"params": {"x": x, "y": y}, "values": {"loss": dip(x, y), "size": x + y}}
        for x, y in rng.random((700, 2)).tolist()
    )
    study.update(space=AROUND_THE_DIP)
    assert len(study.best().front) > 1


def test_the_gain_over_a_baseline_survives_narrowing_far_from_it(one_client):
    study = one_client.study(unique_name(), PLANE, baseline={"x": 0.9, "y": 0.1}, seed=0)
    rng = np.random.default_rng(0)
    for _ in range(2):
        study.optimize(lambda t: dip(**t.params) + rng.normal(0, 0.003), 20, progress=False)
        study.update(space=AROUND_THE_DIP)
        gain = study.best().gain
        assert gain.evident
        assert gain.value == pytest.approx(dip(0.9, 0.1), abs=0.03)


def test_a_plateau_still_gains_on_a_far_baseline(one_client):
    study = one_client.study(unique_name(), PLANE, baseline={"x": 0.9, "y": 0.1}, seed=0)
    study.ask().tell(5)
    study.update(space=AROUND_THE_DIP)
    study.optimize(lambda trial: 2, 10, progress=False)
    assert study.best().gain.value == pytest.approx(3)


@pytest.mark.parametrize("seed", [0, 2])
def test_a_trial_that_met_a_constraint_counts_after_narrowing(one_client, seed):
    study = one_client.study(unique_name(), PLANE, constraints=["bad <= 0"], seed=seed)
    for count in range(36):
        if count == 20:
            study.update(space=AROUND_THE_DIP)
        trial = study.ask()
        trial.tell(dip(**trial.params), metrics={"bad": int(trial.params["x"] < 0.33)})
    best = study.best().params
    assert best["x"] >= 0.33
    assert best["y"] == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize("ending", [{"failed": "seen before"}, {"pruned": True}])
def test_a_repeat_without_a_result_does_not_keep_a_study_from_its_target(one_api, ending):
    study = one_api.study(target=0, algorithm="greedy")
    for value in (0.1, 0.3, 0.2, 0.9, -0.1):
        study.report(study.ask(), value=value)
    study.report(study.ask(), **ending)
    assert study.suggest()["status"] == "done"


def test_a_good_result_outside_is_not_promised_inside_once_the_search_has_moved_on(one_client):
    study = one_client.study(unique_name(), X | {"w": leadline.Float(0, 1)}, noise_free=True)
    study.add({"params": {"x": x, "w": 0.58}, "value": 1 - x / 99} for x in range(-9, -3))
    study.update(space=X | {"w": leadline.Float(0.6, 1)})
    study.add({"params": {"x": x, "w": 0.8}, "value": 10 + (x - 5) ** 2} for x in range(10))
    assert study.best().params == {"x": 5, "w": 0.8}
