from collections import namedtuple

import numpy as np
import pytest

import leadline

from .support.api import unique_name

PLANE = dict.fromkeys("xy", leadline.Float(0, 1))
TWO = {"accuracy": "maximize", "cost": "minimize"}


def test_results_come_in_any_of_three_forms(api):
    study = api.study(PLANE, objectives=TWO)
    forms = [
        {"values": [0.9, 3]},
        {"values": {"cost": 3, "accuracy": 0.9}},
        {"value": 0.9, "metrics": {"cost": 3}},
    ]
    trial = study.ask()
    for incomplete in ({"value": 0.9}, {"values": [1, 2, 3]}, {"values": {"cost": 1}}):
        assert '["accuracy", "cost"]' in study.report(trial, expect=422, **incomplete)
    for form in forms:
        assert study.report(trial, **form)["state"] == "complete"
    assert study.report(study.ask(), values=[0.9, "NaN"])["state"] == "failed"
    first, second = study.trials()
    assert (first["value"], first["metrics"]) == (0.9, {"accuracy": 0.9, "cost": 3})
    assert "cost" in second["failure"]
    assert study.info()["direction"] == "maximize"
    assert [point["trial"] for point in study.best()["front"]] == [0]


def test_a_named_tuple_is_read_by_its_fields_if_they_are_the_objectives(one_client):
    name = one_client.study(unique_name(), PLANE, objectives=TWO).name
    study, swapped = one_client.study(name), namedtuple("Result", "cost accuracy")(3, 0.9)
    study.ask().tell(swapped)
    for fields in ("time accuracy", "Cost Accuracy"):
        with pytest.raises(leadline.InvalidInputError, match="a number for each"):
            study.tell(study.ask(key="k"), namedtuple("Near", fields)(3, 0.9))
    study.tell(study.ask(key="k"), swapped)
    study.tell_batch(study.ask_batch(2), [swapped, namedtuple("Other", "accuracy time")(0.9, 3)])
    assert [trial["metrics"] for trial in study.trials()] == [{"accuracy": 0.9, "cost": 3}] * 4


def test_joining_needs_the_same_objectives_in_the_same_order(one_client):
    study = one_client.study(unique_name(), PLANE, objectives=TWO)
    assert one_client.study(study.name, PLANE, objectives=TWO, update=True).id == study.id
    for objectives in (None, dict(reversed(TWO.items()))):
        with pytest.raises(leadline.ConflictError, match="objectives"):
            one_client.study(study.name, PLANE, objectives=objectives, update=True)
    with pytest.raises(leadline.InvalidInputError, match="at most 4"):
        one_client.study("five", PLANE, objectives=dict.fromkeys("abcde", "minimize"))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_search_spreads_along_the_true_front(one_client, count):
    objectives = dict.fromkeys("abcd"[:count], "minimize")
    study = one_client.study(unique_name(), PLANE, objectives=objectives, budget=28, seed=0)
    while study.info()["status"] == "active":
        for trial in study.ask_batch(2):
            x, y = trial.params.values()
            trial.tell((x - np.linspace(0, 1, count)) ** 2 + 2 * (y - 0.3) ** 2)
    best = study.best()
    xs, ys = np.array([[*point.params.values()] for point in best.front]).T
    assert len(xs) >= 10
    assert np.ptp(xs) > 0.6
    assert np.median(np.abs(ys - 0.3)) < 0.06
    assert 0.25 < best.params["x"] < 0.75
    assert "The front:" in str(best)


def test_a_lucky_result_does_not_make_the_front(one_client):
    study = one_client.study(unique_name(), {"x": leadline.Categorical([*"ABC"])}, objectives=TWO)
    results = {
        "A": ([0.9, 0.1, 0.1, 0.2], 5),
        "B": ([0.6, 0.65, 0.6, 0.55], 5),
        "C": ([0.2] * 4, 1),
    }
    study.add(
        {"params": {"x": x}, "values": [accuracy, cost]}
        for x, (accuracies, cost) in results.items()
        for accuracy in accuracies
    )
    front = study.best().front
    assert [point.params["x"] for point in front] == ["B", "C"]
    low, high = front[0].metrics["accuracy"].interval
    assert low < 0.6 < high
    assert front[1].chance == 1
