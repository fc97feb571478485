import math
from concurrent.futures import ThreadPoolExecutor

import pytest


def test_a_result_is_stored_with_its_error_and_metrics(api):
    study = api.study()
    trial = study.ask(worker="node-1")
    receipt = study.report(trial, value=0.25, sem=0.01, metrics={"s": 3, "lost": math.nan})
    assert receipt == {"state": "complete", "stop": True}
    [stored] = study.trials()
    assert (stored["value"], stored["sem"], stored["worker"]) == (0.25, 0.01, "node-1")
    assert stored["metrics"] == {"s": 3, "lost": None}
    assert stored["started_at"] <= stored["finished_at"]


def test_a_batch_of_reports_is_taken_whole_and_can_be_repeated(api):
    study = api.study(budget=4)
    trials = study.suggest(count=4)["trials"][::-1]
    reports = [{"value": 1, "sem": 0.5}, {"value": math.nan}, {"pruned": True}]
    reports += [{"value": 2, "step": 1}]
    for _ in range(2):
        receipts = study.report_all(trials, reports)["receipts"]
        assert [each["state"] for each in receipts] == ["complete", "failed", "pruned", "running"]
        assert [each["stop"] for each in receipts] == [True, True, True, False]
        assert study.info()["spent"] == 2
    assert [(trial["value"], trial["sem"]) for trial in study.trials()][3] == (1, 0.5)


@pytest.mark.parametrize(
    ("bad", "status", "said"),
    [
        ({"number": 9, "value": 1}, 404, "reports.1.number: "),
        ({"number": 0, "value": 2}, 409, "reports.1.value: "),
        ({"values": [1, 2]}, 422, "reports.1.values: "),
        ({}, 422, "reports.1: "),
    ],
)
def test_one_bad_report_leaves_its_whole_batch_untaken(api, bad, status, said):
    study = api.study()
    trials = study.suggest(count=2)["trials"]
    before = study.info(), study.trials()
    assert study.report_all(trials, [{"value": 1}, bad], expect=status).startswith(said)
    assert (study.info(), study.trials()) == before


def test_every_caller_of_one_key_gets_the_same_trials(api):
    study = api.study()
    with ThreadPoolExecutor(8) as pool:
        ranks = list(pool.map(lambda _: study.ask(key="job"), range(8)))
    assert all(trial == ranks[0] for trial in ranks)
    study.report(ranks[0], value=1)
    assert study.ask(key="job", count=5)["state"] == "complete"
    assert len(study.trials()) == 1


def test_an_empty_answer_does_not_use_up_its_key(api):
    study = api.study(budget=1)
    first = study.ask()
    waiting = study.suggest(key="k")
    assert (waiting["status"], waiting["trials"]) == ("waiting", [])
    study.report(first, failed="crashed")
    assert study.ask(key="k")["number"] == 1


@pytest.mark.parametrize(
    "report", [{"value": 1}, {"value": "NaN"}, {"failed": "x"}, {"pruned": True}]
)
def test_a_repeated_report_changes_nothing(api, report):
    study = api.study()
    trial = study.ask()
    receipt, before = study.report(trial, **report), study.info()
    assert study.report(trial, **report) == receipt
    study.report(trial, value=2, expect=409)
    assert study.info() == before


def test_of_two_different_reports_at_once_one_wins(api):
    study = api.study()
    for trial in study.suggest(count=20)["trials"]:
        with ThreadPoolExecutor(2) as pool:
            tries = [pool.submit(study.report, trial, (200, 409), value=v) for v in (0, 1)]
        [winner] = [v for v in (0, 1) if isinstance(tries[v].result(), dict)]
        assert study.call("GET", f"/trials/{trial['number']}")["value"] == winner


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, "NaN", "-inf", "Infinity"])
def test_a_value_that_is_not_finite_fails_the_trial(api, value):
    study = api.study()
    assert study.report(study.ask(), value=value)["state"] == "failed"
    [trial] = study.trials()
    assert trial["value"] is None
    assert trial["failure"].endswith(("NaN", "Infinity"))
    assert study.best()["observed"] is None


def test_any_failure_message_is_recorded(api):
    study = api.study()
    study.report(study.ask(), failed="\0'; DROP TABLE trials; --" + "é" * 50_000 + "the end")
    failure = study.trials()[0]["failure"]
    assert "DROP TABLE" in failure
    assert failure.endswith("the end")


def test_the_budget_counts_results_and_prunes_but_not_failures_or_history(api):
    study = api.study(budget=3)
    study.add({"params": {"x": 1}, "value": 1})
    a, b, c = study.suggest(count=10)["trials"]
    assert study.suggest()["status"] == "waiting"
    study.report(a, value=1)
    study.report(b, pruned=True)
    study.report(c, failed="out of memory")
    study.report(study.ask(count=10), value=2)
    assert study.suggest()["status"] == "done"
    assert study.info()["spent"] == 3


def test_many_workers_do_not_overrun_the_budget(api):
    study = api.study(budget=50)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: study.run(lambda x: x), range(8)))
    assert [trial["number"] for trial in study.trials()] == list(range(50))


def test_a_broken_script_ends_the_study_until_the_cap_is_raised(api):
    study = api.study(budget=1000)
    assert len(study.run(lambda x: None, count=10)) == 50
    assert "max_failures" in study.info()["status_reason"]
    assert study.call("PATCH", body={"max_failures": 60})["status"] == "active"


def test_steps_are_stored_once(api):
    study = api.study(max_steps=3)
    trial = study.ask()
    for step in (2, 1, 2):
        receipt = study.report(trial, step=step, value=1 / step, metrics={"m": step})
        assert receipt == {"state": "running", "stop": False}
    study.report(trial, step=2, value=9, expect=409)
    assert "max_steps" in study.report(trial, step=4, value=9, expect=422)
    steps = study.call("GET", "/trials/0")["steps"]
    assert [(s["step"], s["value"], s["metrics"]["m"]) for s in steps] == [(1, 1, 1), (2, 0.5, 2)]


def test_a_diverged_step_fails_the_trial_but_a_final_value_is_still_kept(api):
    study = api.study()
    trial = study.ask()
    assert study.report(trial, step=7, value=math.nan) == {"state": "failed", "stop": True}
    assert study.trials()[0]["failure"] == "the value was NaN at step 7"
    assert study.best()["observed"] is None
    assert study.report(trial, value=0.5)["state"] == "complete"
    assert study.best()["observed"]["value"] == 0.5


def test_queued_trials_go_out_first_and_in_order(api):
    study = api.study()
    study.add({"params": {"x": 1}}, {"params": {"x": 2}})
    study.report({"number": 0}, value=1, expect=409)
    trials = study.suggest(count=3)["trials"]
    assert [trial["params"]["x"] for trial in trials[:2]] == [1, 2]
    assert [trial["attempt"] for trial in trials] == [1, 1, 1]


def test_added_trials_are_all_or_nothing_and_keys_make_repeats_harmless(api):
    study = api.study()
    good = {"params": {"x": 1}, "value": 1, "key": "a"}
    assert "trials.1.params.x" in study.add(good, {"params": {"x": 99}}, expect=422)
    assert study.trials() == []
    assert study.add(good)["trials"] * 2 == study.add(good, good)["trials"]
    other = {"params": {"x": 2}, "value": 2}
    assert "trials.1.key" in study.add(other, good | {"value": 5}, expect=409)
    assert len(study.trials()) == 1


def test_trials_come_in_pages_and_since_a_revision(api):
    study = api.study()
    trials = study.suggest(count=5)["trials"]
    first = study.call("GET", "/trials", params={"limit": 3})
    second = study.call("GET", "/trials", params={"limit": 3, "after": first["next"]})
    assert (first["trials"] + second["trials"], second["next"]) == (trials, None)
    study.report(trials[3], value=1)
    assert [trial["number"] for trial in study.trials(since=first["revision"])] == [3]


def test_trial_seeds_differ_and_fit_any_library(api):
    seeds = {trial["seed"] for trial in api.study().suggest(count=200)["trials"]}
    assert len(seeds) == 200
    assert all(0 <= seed < 2**31 for seed in seeds)
