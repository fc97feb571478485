import csv
import io

import numpy as np
import pytest

from .support.api import X

UNIT = {"type": "float", "low": 0, "high": 1}
ANGLE = {"type": "float", "low": -np.pi, "high": np.pi}


def sampled(api, space, objective, count, **fields):
    """A study of random trials. They are made apart, and added in one call."""
    points = [trial["params"] for trial in api.study(space).suggest(count=count)["trials"]]
    values = [objective(**params) for params in points]
    study = api.study(space, **fields)
    study.add(
        *(
            {"params": p} | ({"failed": "lost"} if v is None else {"value": v})
            for p, v in zip(points, values, strict=True)
        )
    )
    return study


def advice(study, topic):
    return " ".join(
        n["text"] for n in study.call("GET", "/analysis")["advice"] if n["topic"] == topic
    )


@pytest.mark.parametrize(
    ("space", "objective", "shares"),
    [
        (
            dict.fromkeys("abcd", UNIT),
            lambda a, b, c, d: 4 * b + 2 * d + a,
            {"b": 16, "d": 4, "a": 1, "c": 0},
        ),
        (  # Ishigami's function, where c acts only together with a
            dict.fromkeys("abcd", ANGLE),
            lambda a, b, c, d: np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2,
            {"a": 0.558, "b": 0.442, "c": 0.244, "d": 0},
        ),
        (
            {
                "kind": {"type": "categorical", "choices": [0, 1]},
                "a": UNIT | {"when": {"kind": [1]}},
                "b": UNIT,
            },
            lambda kind, b, a=0.5: kind + 3 * a,
            {"kind": 0.4375, "a": 0.375, "b": 0},
        ),
    ],
)
def test_importances_match_known_total_effects(one_api, space, objective, shares):
    importances = sampled(one_api, space, objective, 300).call("GET", "/analysis")["importances"]
    assert list(importances) == list(shares)
    assert importances == pytest.approx(
        {k: v / sum(shares.values()) for k, v in shares.items()}, abs=0.06
    )


def test_effects_and_the_map_follow_the_objective(one_client, one_api):
    rng, space = np.random.default_rng(0), dict.fromkeys("xy", UNIT)
    made = sampled(
        one_api,
        space,
        lambda x, y: y - (x - 0.5) ** 2 + rng.normal(0, 0.02),
        80,
        direction="maximize",
    )
    study = one_client.study(made.name)
    effect = study.analysis()["effects"]["x"]
    truth = study.best().params["y"] - (np.array(effect["settings"]) - 0.5) ** 2
    assert np.all((effect["low"] < truth + 0.02) & (truth - 0.02 < effect["high"]))
    assert effect["values"] == pytest.approx(truth, abs=0.06)
    grid = study.map("x", "y")
    truth = np.array(grid["y"])[:, None] - (np.array(grid["x"]) - 0.5) ** 2
    assert np.mean(np.abs(grid["values"] - truth)) < 0.02
    assert "y presses against its upper bound" in advice(made, "bound")
    assert "x presses" not in advice(made, "bound")
    assert "x:" in made.call("GET", "/map", params={"x": "z", "y": "y"}, expect=422)


def test_advice_says_where_trials_fail(one_api):
    space = X | {"batch": {"type": "ordinal", "choices": [32, 64, 128, 256]}}
    study = sampled(one_api, space, lambda x, batch: None if batch == 256 else x, 40)
    assert (
        advice(study, "failures") == "Trials fail where batch ≥ 256: 100% there, and 0% elsewhere."
    )


def test_advice_names_the_one_choice_that_does_not_fail(one_api):
    space = X | {"c": {"type": "categorical", "choices": list("abc")}}
    study = sampled(one_api, space, lambda x, c: x if c == "a" else None, 20)
    assert advice(study, "failures").startswith('Trials fail where c is not "a": 100% there')


def test_advice_says_where_trials_diverge_and_the_map_leaves_them_out(one_api):
    study = sampled(one_api, dict.fromkeys("xy", UNIT), lambda x, y: 1e30 if x > 0.7 else y, 40)
    assert advice(study, "failures").startswith("Trials diverge where x ≥ 0.7")
    assert np.max(study.call("GET", "/map?x=x&y=y")["values"]) <= 1


def test_values_that_soar_without_a_jump_leave_the_plots_room_for_the_rest(one_api):
    study = one_api.study()
    study.add(*({"params": {"x": x}, "value": 10.0 ** max(0, x) + x / 20} for x in range(-10, 11)))
    assert max(study.call("GET", "/analysis")["effects"]["x"]["values"]) < 1e6


def test_advice_says_whether_more_trials_will_help(one_api):
    study = one_api.study(algorithm="greedy")
    study.run(lambda x: (x - 3) ** 2, rounds=6)
    assert "are likely to help" in advice(study, "progress")
    study.run(lambda x: (x - 3) ** 2, rounds=34)
    assert "unlikely to help" in advice(study, "progress")


@pytest.mark.parametrize("algorithm", ["convex", "one-point", {"name": "convex", "paired": True}])
def test_a_convex_study_has_a_path(one_api, algorithm):
    study = one_api.study(algorithm=algorithm, budget=60)
    study.run(lambda x: (x - 3) ** 2 / 2, count=5)
    path = study.call("GET", "/analysis")["path"]
    assert path[0] == {"trial": 0, "params": {"x": 0}}
    assert len(path) > 3


def test_the_trend_table_and_curves(api):
    study = api.study(direction="maximize")
    for value in (1, 3, 2, 5, 4):
        trial = study.ask()
        study.report(trial, value=value / 2, step=1)
        study.report(trial, value=value)
    assert study.call("GET", "/trend") == {"trials": [0, 1, 3, 4], "values": [1, 3, 5, 5]}
    assert study.call("GET", "/trend?points=2") == {"trials": [2, 4], "values": [3, 5]}
    page = study.call("GET", "/table?after=0&limit=2")
    assert (page["columns"]["value"], page["next"]) == ([3, 2], 2)
    curves = study.call("GET", "/curves?limit=2")["curves"]
    assert [(curve["trial"], curve["values"]) for curve in curves] == [(3, [2.5]), (4, [2])]


def test_csv_keeps_numbers_exact_and_text_inert(api):
    choices = ["=1+1", " @SUM(A1)", 'a,"b"\nc', -1.5, None, [1, 2], "é"]
    study = api.study({"=p": {"type": "categorical", "choices": choices}}, algorithm="grid")
    for trial in study.suggest(count=7)["trials"]:
        study.report(trial, value=-0.1 - 0.2, metrics={"m": 1})
    text = api.http.get(f"/studies/{study.name}/trials.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["params.=p"] for row in rows] == [
        "'=1+1",
        "' @SUM(A1)",
        'a,"b"\nc',
        "-1.5",
        "null",
        "[1, 2]",
        "é",
    ]
    assert {(float(row["value"]), row["metrics.m"]) for row in rows} == {(-0.1 - 0.2, "1.0")}
