import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leadline

from .support.api import X, unique_name

NET = {
    "layers": leadline.Int(1, 16),
    "width": leadline.Ordinal([64, 128, 256, 512, 1024]),
    "drop-out": leadline.Float(0, 1, step=0.1),
}


@pytest.mark.parametrize("algorithm", ["greedy", "greedy-mlp", "random"])
def test_no_suggestion_breaks_a_product_even_when_the_best_lies_beyond_it(one_api, algorithm):
    constraints = ["layers * width <= 4096", "10 * `drop-out` + 1 > layers - 8"]
    study = one_api.study(NET, constraints=constraints, algorithm=algorithm, budget=18)
    trials = study.run(lambda layers, width, **_: -layers * width, count=3)
    for params in [*(trial["params"] for trial in trials), study.best()["recommended"]["params"]]:
        assert params["layers"] * params["width"] <= 4096
        assert round(10 * params["drop-out"]) + 1 > params["layers"] - 8
    assert not any("failed" in trial["reason"] for trial in trials)
    assert algorithm != "greedy" or min(trial["value"] for trial in trials) == -4096


def test_a_region_too_small_to_hit_by_chance(one_api):
    space = dict.fromkeys("abcdefghijkl", leadline.Float(0, 1))
    total = " + ".join(space)
    study = one_api.study(space, constraints=[f"{total} <= 1"], algorithm="greedy", budget=16)
    trials = study.run(lambda a, **_: -a, count=2)
    assert len(trials) == 16
    assert all(sum(t["params"].values()) <= 1 + 1e-11 for t in trials)


@pytest.mark.parametrize("objectives", [None, {"a": "minimize", "m": "maximize"}])
def test_a_batch_spreads_out_while_no_trial_has_met_the_constraint(one_client, objectives):
    space = dict.fromkeys("abc", leadline.Float(0, 1))
    study = one_client.study(
        unique_name(), space, constraints=["m <= 0.05"], objectives=objectives, seed=0
    )
    for trial in study.ask_batch(8):
        distance = np.linalg.norm(np.subtract([*trial.params.values()], [0.2, 0.8, 0.3]))
        trial.tell(trial.params["a"], metrics={"m": distance})
    batch = {tuple(np.round([*trial.params.values()], 1)) for trial in study.ask_batch(8)}
    assert len(batch) >= 7


def beyond_an_edge(client, constraint, metrics):
    """The settings tried, where the optimum lies past x = 0.65."""
    space = dict.fromkeys("xy", leadline.Float(0, 1))
    study = client.study(unique_name(), space, constraints=[constraint], seed=1, budget=32)
    for trial in study:
        x, y = trial.params.values()
        trial.tell((x - 0.8) ** 2 + (y - 0.7) ** 2, metrics=metrics(x <= 0.65))
    return study.trials()


def test_the_search_keeps_away_from_where_a_metric_is_not_finite(one_client):
    trials = beyond_an_edge(one_client, "ms <= 5", lambda ok: {"ms": 1 if ok else np.inf})
    assert sum(trial["params"]["x"] <= 0.65 for trial in trials[8:]) >= 14


def test_a_flag_steers_alike_however_its_constraint_is_written(one_client):
    strict, plain = (
        [t["params"] for t in beyond_an_edge(one_client, text, lambda ok: {"ok": int(ok)})]
        for text in ("ok > 0", "ok >= 1")
    )
    assert strict == plain


def test_a_flag_is_checked_for_luck_after_the_objective_has_proved_exact(one_client):
    study = one_client.study(unique_name(), X, constraints=["ok >= 1"], seed=0)
    past = [*np.linspace(-9, 9, 44).tolist(), -9.0, -9.0]
    study.add({"params": {"x": x}, "value": x, "metrics": {"ok": int(x > 0)}} for x in past)
    assert study.ask().reason.endswith("checking for noise")


@given(st.integers(-3, 3), st.integers(-3, 3), st.integers(0, 9), st.sampled_from(["<=", "<"]))
def test_a_grid_is_exactly_the_points_that_are_allowed(one_api, p, q, most, sign):
    space = {"a": leadline.Int(-2, 2), "b": leadline.Ordinal([3, -1, 0.5])}
    text = f"{p} * a + {q}*a*b - b {sign} {most}"
    allowed = {
        (a, b)
        for a, b in itertools.product(range(-2, 3), [3, -1, 0.5])
        if p * a + q * a * b - b < most + (sign == "<=") * 1e-9
    }
    trials = one_api.study(space, constraints=[text], algorithm="grid").suggest(count=99)["trials"]
    assert sorted((*trial["params"].values(),) for trial in trials) == sorted(allowed)


def test_an_inactive_parameter_counts_as_nothing(one_api):
    space = {"deep": leadline.Categorical([False, True]), "a": leadline.Int(1, 4)}
    space["b"] = leadline.Int(1, 4, when={"deep": [True]})
    study = one_api.study(space, constraints=["a + b <= 3", "b >= 2"], noise_free=True)
    points = {(*trial["params"].values(),) for trial in study.run(lambda **_: 0)}
    assert points == {(False, 1), (False, 2), (False, 3), (True, 1, 2)}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("__import__('os').system('true') <= 1", "cannot read"),
        ("x == 1", "not one inequality"),
        ("0 <= x <= 1", "not one inequality"),
        ("x ** 2 <= 1", "cannot read"),
        ("x * y <= 1", '"y" is not a parameter'),
        ("1 <= 2", "names no parameter"),
        ("x * 1e999 <= 1", "too large"),
        ("x/2 <= 1", "quotient"),
        ("x >= 10", "no room"),
        ("x >= 11", "no setting was found"),
    ],
)
def test_a_bad_constraint_is_refused(one_api, text, said):
    body = {"name": "bad", "space": X, "constraints": [text]}
    assert said in one_api.call("POST", "/studies", body, expect=422)


def test_edits_and_queued_trials_respect_them(api):
    study = api.study(NET, constraints=["layers <= 8"])
    params = {"layers": 9, "width": 64, "drop-out": 0}
    assert "layers <= 8" in study.add({"params": params}, expect=422)
    study.add({"params": params, "value": 0}, {"params": params | {"layers": 8}})
    study.call("PATCH", body={"constraints": ["layers <= 4"]})
    assert [trial["state"] for trial in study.trials()] == ["complete", "void"]
    assert study.best()["recommended"]["params"]["layers"] <= 4
    assert "dropped parameter" in study.call("PATCH", body={"space": X}, expect=422)


@pytest.mark.parametrize("noise", [0, 3])
def test_a_metric_is_modelled_and_the_recommendation_meets_it(one_client, noise):
    space, rng = dict.fromkeys("xy", leadline.Float(0, 1)), np.random.default_rng(0)
    study = one_client.study(unique_name(), space, constraints=["latency <= 50"], budget=40, seed=0)
    for trial in study:
        x, y = trial.params.values()
        trial.tell((y - 0.5) ** 2 - x, metrics={"latency": 120 * x + noise * rng.normal()})
    best = study.best()
    assert 42 < 120 * best.params["x"] <= 50
    assert best.observed.metrics["latency"] <= 50
    assert best.recommended.metrics["latency"].value <= 50


def test_the_warning_of_a_missing_metric_follows_an_edit(one_client, caplog):
    study = one_client.study(unique_name(), X, constraints=["old <= 1"])
    study.update(constraints=["new <= 1"])
    study.ask().tell(1)
    assert "metric new" in caplog.text
    assert "metric old" not in caplog.text


def test_best_says_why_nothing_can_be_recommended(api):
    study = api.study(constraints=["recall >= 0.9"])
    study.add({"params": {"x": 1}, "value": 1})
    study.add({"params": {"x": 2}, "value": 2, "metrics": {"recall": 0.8}})
    best = study.best()
    assert best["recommended"] is None
    assert "1 of 2 results lack the metric recall" in best["summary"]
    assert "0.8" in best["summary"]
    study.add({"params": {"x": 3}, "value": 3, "metrics": {"recall": 0.9}})
    assert study.best()["recommended"]["trial"] == 2
    assert study.call("GET", "/trend")["values"] == [3]


@pytest.mark.parametrize(("start", "said"), [(9, True), (1, False)])
def test_the_summary_says_when_the_baseline_breaks_a_constraint(one_client, start, said):
    study = one_client.study(unique_name(), X, constraints=["cost <= 5"], baseline={"x": start})
    study.add({"params": {"x": x}, "value": -x, "metrics": {"cost": x}} for x in range(10))
    assert ("The baseline breaks cost <= 5." in study.best().summary) == said


@pytest.mark.parametrize(("least", "chosen", "rate"), [(0.8, 0, 0.98), (0.6, 1, 0.74)])
def test_a_limit_on_passes_and_failures_is_one_on_their_rate(one_client, least, chosen, rate):
    space = {"a": leadline.Categorical([0, 1])}
    study = one_client.study(unique_name(), space, constraints=[f"ok >= {least}"], seed=0)
    study.add(
        {"params": {"a": a}, "value": -a, "metrics": {"ok": int(run >= failures)}}
        for a, failures in enumerate([3, 39])
        for run in range(150)
    )
    found = study.best().recommended
    assert found.params == {"a": chosen}
    assert found.metrics["ok"].value == pytest.approx(rate, abs=0.02)
