import math

import numpy as np
import pytest

import leadline

from .support.api import X, unique_name

STEPS = 20


def fading(params, step):
    """Every run improves at the same pace, towards x²."""
    return params["x"] ** 2 + 30 / step


def train(study, curve=fading, count=None, steps=STEPS):
    def objective(trial):
        for step in range(1, steps + 1):
            if trial.report(value := curve(trial.params, step), step=step):
                break
        return value

    study.optimize(objective, count, progress=False)
    return study.trials(steps=True)


def new(client, **fields):
    usual = {"max_steps": STEPS, "budget": 24, "seed": 1, "algorithm": "random"}
    return client.study(unique_name(), fields.pop("space", X), **usual | fields)


@pytest.mark.parametrize("rule", [None, "median", {"name": "halving", "eta": 2}])
def test_a_rule_stops_bad_runs_and_they_do_not_pass_for_finished(client, rule):
    study = new(client, stopping=rule)
    trials = train(study)
    stopped = [trial for trial in trials if trial["state"] == "pruned"]
    assert len(stopped) >= 7
    assert study.info()["spent"] == 24
    assert all(t["value"] is None and t["stop_reason"].startswith("at step") for t in stopped)
    winner = min(trials, key=lambda trial: abs(trial["params"]["x"]))
    assert study.best().recommended.trial == winner["number"]


@pytest.mark.parametrize("fields", [{"max_steps": None}, {"stopping": "off"}, {"stopping": False}])
def test_other_studies_are_never_stopped(one_client, fields):
    assert {trial["state"] for trial in train(new(one_client, budget=8, **fields))} == {"complete"}


def test_slow_starters_are_spared(one_client):
    def curve(params, step):  # the slower, the better it ends
        slowness = (params["x"] + 10) / 20
        return 1 - (0.5 + 0.5 * slowness) * (1 - math.exp(-step / (1 + 4 * slowness)))

    trials = train(new(one_client, budget=30), curve)
    assert max(trials, key=lambda trial: trial["params"]["x"])["state"] == "complete"
    assert any(trial["state"] == "pruned" for trial in trials)


def test_a_point_that_keeps_being_tried_runs_further_each_time(one_client):
    study = new(one_client, budget=10)
    study.add({"params": {"x": x}} for x in (0, 1, 2, *[9] * 7))
    reached = [len(trial["steps"]) for trial in train(study)[3:]]
    whole = reached.index(STEPS)
    assert 0 < whole < 5
    assert reached[: whole + 1] == sorted(set(reached[: whole + 1]))
    assert reached[-1] < STEPS  # by then it is known to be bad


def test_max_steps_can_be_lowered_under_a_running_job_and_removed(one_client):
    study = new(one_client, budget=3, constraints=["x <= 9"])
    study.update(max_steps=5)
    assert train(study)[0]["state"] == "complete"
    study.update(max_steps=None, constraints=None)
    info = study.info()
    assert (info["max_steps"], info["stopping"], info["constraints"]) == (None, {"name": "off"}, [])


def test_max_steps_that_is_added_later_brings_the_default_rule(one_client):
    study = new(one_client, max_steps=None)
    study.update(max_steps=STEPS)
    assert any(trial["state"] == "pruned" for trial in train(study))
    study.update(max_steps=None)
    one_client.study(study.name, X, max_steps=STEPS, stopping="off", update=True)
    study.update(max_steps=2 * STEPS)
    assert study.info()["stopping"] == {"name": "off"}


def test_runs_are_stopped_beside_an_objective_that_adds_up(one_client):
    study = new(one_client, objectives={"loss": "minimize", "seconds": "minimize"})
    trials = train(study, lambda p, step: [fading(p, step), step * (1 + abs(p["x"]))])
    assert sum(trial["state"] == "pruned" for trial in trials) >= 7
    assert min(trials, key=lambda trial: abs(trial["params"]["x"]))["state"] == "complete"


def test_a_step_without_a_number_does_not_pass_for_the_final_value(one_client):
    study = new(one_client)
    with pytest.raises(leadline.InvalidInputError, match="step"):
        study.ask().report(1, step=None)
    assert study.trials()[0]["state"] == "running"


@pytest.mark.parametrize("stopping", ["median", "halving"])
def test_longer_runs_are_not_ranked_against_a_faster_schedule(one_client, stopping):
    def annealed(steps):
        return lambda params, step: params["x"] ** 2 / 1000 + (1 - step / steps) ** 2

    study = new(one_client, max_steps=5, budget=10, stopping=stopping)
    train(study, annealed(5), steps=5)
    study.update(max_steps=STEPS, budget=26)
    later = train(study, annealed(STEPS))[10:]
    assert min(later, key=lambda trial: abs(trial["params"]["x"]))["state"] == "complete"
    assert any(trial["state"] == "pruned" for trial in later)


def test_runs_that_blow_up_are_stopped_and_do_not_blur_the_answer(one_client):
    def cliff(params, step):
        bowl = (params["x"] - 0.3) ** 2 + (params["y"] - 0.7) ** 2
        return bowl + 1 / step if params["x"] < 0.35 or step < 6 else 2.0**step

    space = dict.fromkeys("xy", leadline.Float(0, 1))
    study = new(one_client, algorithm="greedy", space=space, budget=30, seed=7)
    late = train(study, cliff)[15:]
    assert all(t["state"] == "pruned" for t in late if t["params"]["x"] >= 0.35)
    best = study.best()
    assert best.value == pytest.approx(cliff(best.params, STEPS), abs=0.02)
    assert best.value < 0.08


def test_raising_max_steps_stops_no_winner(one_client):
    study = new(one_client, max_steps=5, budget=12, space={"x": leadline.Float(0, 1)})
    train(study, steps=5)
    study.update(max_steps=STEPS, budget=30)
    later = train(study)[12:]
    assert [trial["state"] for trial in later[:2]] == ["complete"] * 2
    assert min(later, key=lambda trial: trial["params"]["x"])["state"] == "complete"
    assert any(trial["state"] == "pruned" for trial in later)


@pytest.mark.parametrize("stopping", ["forecast", "off"])
def test_shorter_runs_stand_only_until_a_longer_one_beats_them(one_client, stopping):
    space = {"x": leadline.Float(0, 1)}
    study = new(one_client, max_steps=5, budget=16, space=space, stopping=stopping)
    train(study, steps=5)
    before = study.best()
    study.update(max_steps=STEPS, budget=32)
    assert study.best().observed == before.observed
    later = train(study)[16:]
    best = study.best()
    assert best.recommended.value == pytest.approx(fading(best.params, STEPS), abs=0.1)
    for trial in later:
        study.void(trial["number"])
    assert study.best().observed == before.observed


def test_stopped_runs_inform_the_search(one_client):
    study = new(one_client, algorithm="greedy", budget=20)
    trials = train(study, lambda params, step: (params["x"] - 6) ** 2 + 3 / step)
    assert sum(trial["state"] == "pruned" for trial in trials) >= 4
    assert abs(study.best().params["x"] - 6) < 0.5
    values = study.analysis()["effects"]["x"]["values"]
    assert values[0] > 10 * min(values)  # where no run finished


@pytest.mark.parametrize(("at", "value"), [(3, None), (STEPS, 30 / STEPS)])
def test_a_run_whose_retry_failed_counts_only_if_it_is_whole(one_client, at, value):
    study = new(one_client, budget=1)

    def curve(_, step):
        if step == at:
            study.call("POST", "/trials/0/release", {"attempt": 1})
            study.ask().fail("a broken node")
        return 30 / step

    assert train(study, curve, count=1)[0]["value"] == value


def test_a_run_that_hears_of_its_void_by_heartbeat_leaves_no_partial_value(one_client):
    def objective(trial):
        study.void(trial)
        trial.heartbeat()
        assert trial.report(5, step=1)
        return 5

    study = new(one_client)
    study.optimize(objective, 1, progress=False)
    study.restore(0)
    assert study.trials()[0]["state"] == "queued"


def test_a_job_that_ignores_stop_completes_its_trial(client):
    study = new(client, budget=None)
    train(study, count=10)
    study.enqueue({"x": 10})

    def objective(trial):
        answers = [trial.report(fading(trial.params, s), step=s) for s in range(1, STEPS + 1)]
        assert not answers[0]
        assert answers[-2]
        assert trial.state == "pruned"
        return 101.5

    study.optimize(objective, 1, progress=False)
    last = study.trials()[-1]
    assert (last["state"], last["value"], last["stop_reason"]) == ("complete", 101.5, None)


def test_a_batch_of_steps_says_stop_from_the_step_that_stopped_its_trial(one_client):
    study = new(one_client, stopping="median")
    train(study, count=10)
    trial = study.ask()
    steps = [{"number": trial.number, "step": step, "value": 1e3} for step in range(1, 9)]
    stops = [
        each["stop"] for each in study.call("POST", "/reports", {"reports": steps})["receipts"]
    ]
    assert stops == sorted(stops)
    assert stops[-1]


def test_the_baseline_is_never_stopped(one_client):
    study = new(one_client, baseline={"x": 10}, stopping="median")
    baseline = study.ask()
    train(study, count=10)
    assert not any(baseline.report(1e3, step=step) for step in range(1, STEPS))


@pytest.mark.parametrize("rule", ["forecast", "median"])
def test_with_several_objectives_a_small_model_is_not_stopped_for_its_loss(one_client, rule):
    space = dict.fromkeys(["size", "waste"], leadline.Float(0, 1))
    objectives = {"loss": "minimize", "size": "minimize"}
    study = new(one_client, space=space, objectives=objectives, stopping=rule, budget=40)
    for trial in study:
        size, waste = trial.params.values()
        final = 1 - size + 4 * waste
        if not any(trial.report(final + 0.2 / step, step=step) for step in range(1, STEPS)):
            trial.tell([final, size])
    trials = study.trials()
    points = np.array([[*trial["params"].values()] for trial in trials])
    stopped = np.array([trial["state"] == "pruned" for trial in trials])
    assert stopped.sum() >= 3
    assert not stopped[points[:, 1] < 0.05].any()
    assert min(point.params["size"] for point in study.best().front) < 0.2


def test_a_large_study_with_stopped_trials_goes_on_alike_after_a_restart(tmp_path):
    def recorded(index, x):
        steps = [{"step": s, "value": fading({"x": x}, s)} for s in (1, 2, 4, 20)]
        ending = {"state": "pruned", "steps": steps[:3]} if abs(x) > 4 else {"state": "complete"}
        return {"key": str(index), "params": {"x": x}, "value": x * x, "steps": steps} | ending

    past = list(map(recorded, range(450), np.random.default_rng(0).uniform(-10, 10, 450).tolist()))
    asked = []
    for restarts in (False, True):
        client = leadline.local(path := tmp_path / f"{restarts}.db")
        client.study("a", X, seed=0, max_steps=STEPS).call("POST", "/import", {"trials": past})
        train(client.study("a"), count=2)
        if restarts:
            client.close()
            client = leadline.local(path)
        with client:
            asked.append(client.study("a").ask())
    assert asked[0].params == pytest.approx(asked[1].params)
    assert "failed" not in asked[0].reason


def test_stopping_needs_max_steps_and_an_algorithm_without_pairs(one_api):
    def refusal(**fields):
        return one_api.call("POST", "/studies", {"name": "a", "space": X} | fields, expect=422)

    assert "max_steps" in refusal(stopping="median")
    assert "greedy" in refusal(stopping="median", max_steps=5, algorithm="convex")
    assert refusal(stopping="fast", max_steps=5).startswith("stopping.name: should be one of")
    assert one_api.study(algorithm="convex", max_steps=5).info()["stopping"] == {"name": "off"}


@pytest.mark.parametrize("rule", ["forecast", "median"])
def test_results_that_an_edit_ruled_out_stop_nothing(one_client, rule):
    study = new(one_client, budget=12, stopping=rule)
    train(study)
    study.update(budget=20, constraints=["x >= 9"])
    assert train(study)[12]["state"] == "complete"


def test_in_the_loop_a_stopped_objective_may_still_tell(one_client):
    def objective(trial):
        steps = range(1, STEPS + 1)
        last = next((s for s in steps if trial.report(fading(trial.params, s), step=s)), STEPS)
        trial.tell(fading(trial.params, last), metrics={"steps": last})

    study = new(one_client, budget=12)
    study.optimize(objective, progress=False)
    assert {trial["metrics"].get("steps") for trial in study.trials()} == {STEPS, None}
