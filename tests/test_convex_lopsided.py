"""The answer of `convex` where no quadratic holds."""

import numpy as np
import pytest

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


def test_with_no_noise_the_narrowest_probes_decide(one_api):
    assert distance(answer(one_api, softplus, seed=0, noise=0)) < 0.001


def test_intervals_reach_an_optimum_that_the_estimate_is_creeping_towards(one_api):
    intervals = answer(one_api, kink, seed=1, noise=0.02)["param_intervals"]
    assert [low <= 0 <= high for low, high in intervals.values()] == [True] * 3
