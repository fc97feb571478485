"""The answer of `convex` where no quadratic holds."""

import numpy as np
import pytest

from .support.api import unique_name

SPACE = {name: {"type": "float", "low": -1, "high": 1} for name in "abc"}
AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]


def softplus(z):
    return np.logaddexp(0, 6 * z - 1.5) - 6 * z / (1 + np.exp(1.5))


def kink(z):
    return np.abs(z) + 0.6 * z


def answer(api, shape, seed, noise=0.1, units=1.0):
    """Of a study whose optimum is at zero."""
    study = api.study(SPACE, algorithm="convex", budget=400, seed=seed)
    rng = np.random.default_rng(seed)

    def objective(**params):
        return units * (5 + shape([*params.values()] @ AXES).sum() + rng.normal(0, noise))

    study.run(objective, count=20)
    return study.best()["recommended"]


def distance(found):
    return np.linalg.norm([*found["params"].values()])


@pytest.mark.parametrize(("seed", "units"), [(0, 1e200), (4, 1e-200)])
def test_wide_probes_improve_the_answer_in_any_units(one_api, seed, units, no_failed_fit):
    assert distance(answer(one_api, softplus, seed, units=units)) < 0.035


def test_a_noisy_study_does_not_settle_beside_the_optimum(one_api):
    def error(x, y):
        return sum(softplus(z * 2 / 3) - softplus(0) for z in (x - 0.3, y + 0.1))

    rng, errors = np.random.default_rng(0), []
    for seed in range(4):
        study = one_api.study({"x": SPACE["a"], "y": SPACE["b"]}, algorithm="convex", seed=seed)
        study.run(lambda x, y: error(x, y) + rng.normal(0, 0.25), rounds=10, count=50)
        errors.append(error(**study.best()["recommended"]["params"]))
    assert np.mean(errors) < 0.02


def test_with_no_noise_the_narrowest_probes_decide(one_api):
    assert distance(answer(one_api, softplus, seed=0, noise=0)) < 0.001


def test_intervals_reach_an_optimum_that_the_estimate_is_creeping_towards(one_api):
    intervals = answer(one_api, kink, seed=1, noise=0.02)["param_intervals"]
    assert [low <= 0 <= high for low, high in intervals.values()] == [True] * 3


@pytest.mark.parametrize("paired", [False, True])
def test_a_switch_beside_a_steep_knob_does_not_throw_the_search_off(one_client, paired):
    def loss(a, b):
        return a + np.exp(4 * b) - 4 * b

    def objective(trial):
        return loss(**trial.params) - (loss(**trial.versus) if paired else 0) + rng.normal(0, 0.1)

    space = {"a": {"type": "int", "low": 0, "high": 1}, "b": SPACE["b"]}
    algorithm, rng = {"name": "convex", "paired": paired}, np.random.default_rng(0)
    study = one_client.study(unique_name(), space, algorithm=algorithm, budget=400, seed=0)
    for _ in range(10):
        trials = study.ask_batch(40)
        study.tell_batch(trials, map(objective, trials))
    assert study.best().params == pytest.approx({"a": 0, "b": 0}, abs=0.08)


def test_the_value_at_an_integer_allows_for_a_lopsided_step(one_api):
    space = {
        "n": {"type": "int", "low": 0, "high": 7},
        "m": {"type": "int", "low": 0, "high": 3},
        "x": {"type": "float", "low": -2, "high": 2},
    }
    study = one_api.study(space, algorithm="convex", budget=400, seed=1)
    rng = np.random.default_rng(1)

    def loss(n, m, x):
        return sum(np.exp(2 * z) - 2 * z for z in ((n - 5) * 3 / 7, m - 2, x - 0.3))

    study.run(lambda **params: loss(**params) + rng.normal(0, 0.1), count=100)
    found = study.best()["recommended"]
    assert found["interval"][0] <= loss(**found["params"]) <= found["interval"][1]
