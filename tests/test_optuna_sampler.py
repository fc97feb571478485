import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers as suite

from leadline.integrations.optuna import LeadlineSampler

from .support.api import unique_name


class TestConformance(
    suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.MultiObjectiveSamplerTestCase
):
    """All but `SingleOnlySamplerTestCase`, which is for samplers that refuse several objectives."""

    @pytest.fixture
    def sampler(self, one_client):
        return lambda: LeadlineSampler(one_client)


def objective(trial):
    x = trial.suggest_float("x", -10, 10)
    if trial.suggest_categorical("deep", [False, True]):
        return (x - 3) ** 2 + trial.suggest_int("layers", 1, 4) - 1
    trial.report(x, 1)
    return (x - 3) ** 2 + 5


def test_a_define_by_run_objective_is_tuned_and_mirrored(connected):
    study = optuna.create_study(study_name=unique_name(), sampler=LeadlineSampler(seed=0))
    study.optimize(objective, 15)
    study = pickle.loads(pickle.dumps(study))
    study.enqueue_trial({"x": 9.0})
    study.optimize(objective, 20)
    assert study.best_value < 0.1
    mirror = connected.study(study.study_name)
    values = [trial["value"] for trial in mirror.trials() if trial["state"] == "complete"]
    assert sorted(values) == sorted(trial.value for trial in study.trials)
    assert mirror.info()["space"]["layers"]["when"] == {"deep": [True]}


def test_objectives_and_constraints_with_no_server():
    def both(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("small", x - 0.3)
        return x, (1 - x) ** 2

    study = optuna.create_study(directions=["minimize"] * 2, sampler=LeadlineSampler(seed=0))
    study.optimize(both, 20, n_jobs=2)
    assert sum(trial.params["x"] < 0.32 for trial in study.trials[12:]) >= 7


def test_importing_a_mirrored_study_adds_nothing(cli):
    study = optuna.create_study(storage="sqlite:///a.db", sampler=LeadlineSampler())
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 4)
    assert "0 trials added, 4 already there" in cli("import", "a.db")


@pytest.mark.parametrize("ending", [{"budget": 3}, {"target": 1}])
def test_it_goes_on_suggesting_past_the_mirrors_ending(one_client, ending):
    sampler = LeadlineSampler(one_client, seed=0, constraints=["x <= 0.1"], **ending)
    study = optuna.create_study(study_name=unique_name(), sampler=sampler)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 12)
    assert max(trial.value for trial in study.trials[1:]) <= 0.1
    assert one_client.study(study.study_name).info()["counts"]["complete"] == 12
