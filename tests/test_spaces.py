import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

ALGORITHMS = ["greedy", "random", "grid"]


def values_tried(api, parameter, algorithm):
    study = api.study({"p": parameter}, algorithm=algorithm, budget=40, noise_free=True)
    trials = study.run(lambda p: len(json.dumps(p)))
    assert study.info()["status_reason"] == "every point has been tried"
    return sorted(json.dumps(trial["params"]["p"]) for trial in trials)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        ({"type": "float", "low": 0, "high": 1, "step": 0.1}, [n / 10 for n in range(11)]),
        ({"type": "float", "low": 0.1, "high": 1, "step": 0.4, "log": True}, [0.1, 0.5, 0.9]),
        ({"type": "float", "low": 2.5, "high": 2.5}, [2.5]),
        ({"type": "int", "low": 1, "high": 7, "step": 2}, [1, 3, 5, 7]),
        ({"type": "int", "low": 1, "high": 30, "log": True}, list(range(1, 31))),
        ({"type": "int", "low": 2**53 - 2, "high": 2**53}, [2**53 - 2, 2**53 - 1, 2**53]),
        ({"type": "ordinal", "choices": [64, 16, 32]}, [16, 32, 64]),
        ({"type": "categorical", "choices": [1, 1.0, True, "1", None, [100, 10], {"a": 1}]}, None),
    ],
)
def test_each_value_is_reached_exactly_and_once(one_api, parameter, values, algorithm):
    expected = sorted(map(json.dumps, values or parameter["choices"]))
    assert values_tried(one_api, parameter, algorithm) == expected


def test_choices_and_names_come_back_as_they_went_in(api):
    choices = [1, 1.0, True, "1", None, [100, 10], 2**70, "\0", "<b>é😀</b>"]
    space = {
        "z'; --": {"type": "categorical", "choices": choices},
        "a.b/c": {"type": "int", "low": 0, "high": 0},
    }
    study = api.study(space, algorithm="grid")
    assert json.dumps(study.info()["space"]) == json.dumps(space)
    study.suggest(count=20)
    assert json.dumps([trial["params"]["z'; --"] for trial in study.trials()]) == json.dumps(
        choices
    )


def test_a_log_scale_spreads_over_the_decades(one_api):
    study = one_api.study({"lr": {"type": "float", "low": 1e-6, "high": 1, "log": True}})
    small = [trial["params"]["lr"] < 1e-3 for trial in study.suggest(count=400)["trials"]]
    assert 160 < sum(small) < 240


def test_a_grid_covers_each_branch_once(one_api):
    space = {
        "momentum": {"type": "float", "low": 0, "high": 1, "when": {"optimizer": ["sgd"]}},
        "optimizer": {"type": "categorical", "choices": ["adam", "sgd"]},
    }
    study = one_api.study(space, algorithm={"name": "grid", "points": 3})
    assert [trial["params"] for trial in study.run(lambda **_: 1)] == [
        {"optimizer": "adam"},
        *({"momentum": momentum, "optimizer": "sgd"} for momentum in (0, 0.5, 1)),
    ]


@st.composite
def spaces(draw):
    space, parents = {}, {}
    for index in range(draw(st.integers(1, 6))):
        kind = draw(st.sampled_from(["float", "int", "ordinal", "categorical"]))
        if kind in ("float", "int"):
            numbers = st.integers(-(2**53), 2**53) if kind == "int" else st.floats(-1e300, 1e300)
            low, high = sorted(draw(st.tuples(numbers, numbers)))
            parameter = {"low": low, "high": high, "log": low > 0 and draw(st.booleans())}
            if kind == "int":
                parameter["step"] = draw(st.integers(1, 1000))
            elif high - low > 1e-300 and draw(st.booleans()):
                parameter["step"] = (high - low) / draw(st.integers(1, 50))
        else:
            parameter = {"choices": list("abcd"[: draw(st.integers(1, 4))])}
        if parents and draw(st.booleans()):
            parent = draw(st.sampled_from(sorted(parents)))
            parameter["when"] = {parent: [draw(st.sampled_from(parents[parent]))]}
        space[f"p{index}"] = parameter | {"type": kind}
        if "choices" in parameter:
            parents[f"p{index}"] = parameter["choices"]
    return dict(draw(st.permutations(list(space.items()))))


@given(spaces(), st.sampled_from(ALGORITHMS))
def test_every_suggestion_lies_in_its_space(one_api, space, algorithm):
    study = one_api.study(space, algorithm=algorithm)
    trials = study.run(lambda **params: len(str(params)), rounds=3, count=5)
    for trial in trials:
        assert "fit failed" not in trial["reason"]
        for name, parameter in space.items():
            conditions = parameter.get("when", {}).items()
            active = all(trial["params"].get(parent) in values for parent, values in conditions)
            assert (name in trial["params"]) == active
    points = [trial["params"] for trial in trials] + [study.best()["recommended"]["params"]]
    added = one_api.study(space).add(*({"params": params} for params in points))
    assert [trial["params"] for trial in added["trials"]] == points
