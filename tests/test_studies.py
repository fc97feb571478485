from concurrent.futures import ThreadPoolExecutor

import pytest

from .support.api import X, unique_name

WIDER = {"x": {"type": "float", "low": -20, "high": 20}}


def test_creating_again_joins_the_study_as_it_is(api):
    body = {"name": unique_name(), "space": X, "budget": 5}
    first = api.call("POST", "/studies", body, expect=201)
    again = api.call("POST", "/studies", body | {"budget": 9, "algorithm": "grid"}, expect=200)
    assert again == first
    assert (first["direction"], first["algorithm"]) == ("minimize", {"name": "greedy"})


def test_workers_that_create_at_once_get_one_study(api):
    body = {"name": unique_name(), "space": X}
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: api.call("POST", "/studies", body)["id"], range(8)))
    assert len(ids) == 1


@pytest.mark.parametrize(
    ("change", "named"), [({"space": WIDER}, "space.x"), ({"direction": "maximize"}, "direction")]
)
def test_a_different_study_of_the_same_name_is_refused_with_the_difference(api, change, named):
    body = {"name": api.study().name, "space": X} | change
    assert named in api.call("POST", "/studies", body, expect=409)


def test_a_space_that_the_study_once_had_still_joins(api):
    study = api.study()
    study.call("PATCH", body={"space": WIDER})
    joined = api.call("POST", "/studies", {"name": study.name, "space": X}, expect=200)
    assert joined["space"] == WIDER


def test_edits_take_effect_and_old_results_still_count(api):
    study = api.study(budget=12, algorithm="greedy")
    study.run(lambda x: (x - 3) ** 2)
    space = {"x": {"type": "float", "low": 2, "high": 5}, "k": {"type": "int", "low": 1, "high": 3}}
    study.call("PATCH", body={"space": space, "budget": 20})
    trials = study.run(lambda x, k: (x - 3) ** 2)
    assert len(trials) == 20
    assert all(2 <= trial["params"]["x"] <= 5 for trial in trials[12:])
    assert study.best()["recommended"]["params"]["x"] == pytest.approx(3, abs=0.3)


def test_a_queued_trial_that_an_edit_rules_out_is_never_handed_out(api):
    study = api.study(baseline={"x": 9})
    study.add({"params": {"x": 1}})
    study.call("PATCH", body={"space": {"x": {"type": "float", "low": 0, "high": 5}}})
    assert study.ask()["params"] == {"x": 1}
    assert study.trials()[0]["state"] == "void"


@pytest.mark.parametrize("algorithm", ["greedy", "random"])
def test_there_is_still_an_answer_just_after_a_parameter_is_added(one_api, algorithm):
    study = one_api.study(budget=15, algorithm=algorithm)
    study.run(lambda x: x)
    study.call("PATCH", body={"space": X | {"k": {"type": "int", "low": 1, "high": 3}}})
    recommended = study.best()["recommended"]
    assert recommended["params"]["x"] < -7
    assert (recommended["params"]["k"], recommended["trial"]) == (2, None)


def test_a_paused_study_hands_out_nothing(api):
    study = api.study()
    study.call("PATCH", body={"paused": True})
    assert study.suggest() == {"status": "waiting", "status_reason": "paused", "trials": []}
    study.call("PATCH", body={"paused": False})
    assert study.ask()["number"] == 0


def test_studies_are_listed_in_pages(api):
    prefix = unique_name()
    names = [api.study(name=f"{prefix}{index}").name for index in range(3)]
    first = api.call("GET", "/studies", params={"after": prefix, "limit": 2})
    second = api.call("GET", "/studies", params={"after": first["next"], "limit": 1})
    assert [study["name"] for study in first["studies"] + second["studies"]] == names


def test_a_stale_worker_cannot_write_into_a_new_study_of_the_same_name(api):
    old = api.study()
    old.report(old.ask(key="k"), value=1, step=1)
    stale = {"Leadline-Study-Id": old.info()["id"]}
    old.call("DELETE")
    old.call("GET", expect=404)
    new = api.study(name=old.name)
    assert new.trials() == []
    new.ask(key="k")
    new.call("POST", "/trials/0/report", {"value": 1}, headers=stale, expect=404)
    assert [(t["state"], t["steps"]) for t in new.trials(steps=True)] == [("running", [])]


def test_a_whole_number_may_have_a_point(one_api):
    assert one_api.study(budget=1e3).info()["budget"] == 1000


def test_the_baseline_is_tried_first(api):
    trial = api.study(baseline={"x": 4}).ask()
    assert (trial["params"], trial["reason"]) == ({"x": 4}, "baseline")
