import math
import multiprocessing
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

import leadline

from .support.api import X, unique_name
from .support.servers import free_port


@pytest.fixture
def study(one_client):
    return one_client.study(unique_name(), X, algorithm="random", budget=12, seed=0)


def square(trial):
    return trial.params["x"] ** 2


def test_optimize_runs_the_budget_with_a_progress_bar(study, capsys):
    study.optimize(square)
    assert "12/12" in capsys.readouterr().err
    rows = study.rows()
    assert [row["value"] for row in rows] == [row["params.x"] ** 2 for row in rows]
    assert study.best().observed.value == min(row["value"] for row in rows)
    with pytest.raises(leadline.StudyDone, match="budget"):
        study.ask()


def test_a_batch_is_told_in_one_call(study):
    trials = study.ask_batch(3)
    metrics = [{"s": 1}, None, {}]
    study.tell_batch(trials, np.array([1, 2, np.nan]), sems=[None, 0.5, None], metrics=metrics)
    told = [("complete", 1), ("complete", 2), ("failed", None)]
    assert [(trial.state, trial.value) for trial in trials] == told
    assert [(trial["sem"], trial["metrics"]) for trial in study.trials()[:2]] == [
        (None, {"s": 1}),
        (0.5, {}),
    ]


def test_a_batch_takes_exceptions_and_masked_values_as_failures(study):
    study.tell_batch(study.ask_batch(3), [MemoryError("too wide"), np.ma.masked, leadline.Pruned()])
    failures = ["MemoryError: too wide", "the value was NaN", None]
    assert [trial["failure"] for trial in study.trials()] == failures


def test_a_missing_value_in_a_nullable_column_fails_only_its_trial(study):
    frame = pd.DataFrame({"loss": [1.5, None], "s": [None, 2]}).convert_dtypes()
    study.tell_batch(study.ask_batch(2), frame["loss"], metrics=frame[["s"]])
    assert [trial["state"] for trial in study.trials()] == ["complete", "failed"]


def test_a_data_frame_is_read_by_its_rows_and_its_columns_names(one_client, study):
    study.tell_batch(study.ask_batch(2), pd.DataFrame([7, 8]), metrics=pd.DataFrame({"s": [1, 2]}))
    assert [(row["value"], row["metrics.s"]) for row in study.rows()] == [(7, 1), (8, 2)]
    study = one_client.study(unique_name(), X, objectives={"a": "minimize", "b": "minimize"})
    frame = pd.DataFrame({"b": [3, 4], "a": [1, 2]})
    study.tell_batch(study.ask_batch(2), frame)
    with pytest.raises(leadline.InvalidInputError, match="metrics: give a dict"):
        study.tell(0, [1, 3], metrics=(5,))
    study.ask().tell(frame.iloc[0], metrics=pd.Series({"c": 5, "d": 6}))
    assert [row["value"] for row in study.rows()] == [1, 2, 1]


@pytest.mark.parametrize("values", [[1], 1, {0: 5, 1: 6}, {5, 6}, "12", [1, None]])
def test_a_batch_needs_one_value_for_each_trial(study, values):
    with pytest.raises(leadline.InvalidInputError, match="value"):
        study.tell_batch(study.ask_batch(2), values)
    assert study.info()["counts"]["running"] == 2


def test_a_worker_can_limit_its_own_share(study):
    study.optimize(square, n_trials=5, progress=False)
    study.optimize(square, timeout=0, progress=False)
    assert len(study.trials()) == 5


def test_a_script_that_always_raises_halts_with_its_error(study):
    with pytest.raises(leadline.TooManyFailuresError, match="ZeroDivisionError") as halt:
        study.optimize(lambda trial: 1 / 0, progress=False)
    assert isinstance(halt.value.__cause__, ZeroDivisionError)
    assert (len(study.trials()), study.info()["spent"]) == (5, 0)


@pytest.mark.parametrize(
    ("value", "said"), [(None, "returned None"), ([1, 2], "one number"), (math.nan, "NaN")]
)
def test_an_objective_that_returns_no_number_halts(study, value, said):
    with pytest.raises(leadline.TooManyFailuresError, match=said):
        study.optimize(lambda trial: value, progress=False)


def test_a_name_does_not_pass_for_the_reason_a_study_ended(one_client):
    study = one_client.study(f"{unique_name()}-max_failures", X, budget=2)
    study.optimize(lambda trial: 1.0, progress=False)
    assert study.info()["spent"] == 2


def test_occasional_failures_do_not_halt(study):
    study.optimize(lambda trial: math.sqrt(trial.params["x"] + 5), progress=False)
    assert study.info()["counts"]["failed"] > 0
    assert study.info()["spent"] == 12


def test_a_trial_block_reports_how_it_ended(study):
    with pytest.raises(OSError, match="disk"), study.ask():
        raise OSError("disk \udc80 full")
    with study.ask() as trial:
        trial.report(0.9, step=1)
        raise leadline.Pruned
    with study.ask() as trial:
        trial.tell(0.5, metrics={"seconds": 3})
    with study.ask():
        pass
    trials = study.trials()
    assert [trial["state"] for trial in trials] == ["failed", "pruned", "complete", "failed"]
    assert trials[0]["failure"] == "OSError: disk ? full"


def test_numpy_and_torch_numbers_are_taken(one_client):
    space = {
        "n": leadline.Int(np.int64(1), np.int64(4)),
        "c": leadline.Ordinal(np.array([0.5, 1.5], np.float32)),
    }
    study = one_client.study(unique_name(), space, budget=np.int32(9))
    values = [np.float32(0.5), np.array([0.5]), torch.tensor(0.5, requires_grad=True)]
    for value in values:
        trial = study.ask()
        trial.report(value, step=np.int64(1))
        study.tell(trial.number, value, sem=value, metrics={"m": value})
    study.add([{"params": {"n": np.int8(2), "c": np.float32(0.5)}, "value": torch.tensor(0.5)}])
    assert [trial["value"] for trial in study.trials()] == [0.5] * 4


def work(study):
    study.optimize(square, n_trials=4, progress=False)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_study_survives_fork_and_pickle(study, one_client):
    children = [
        multiprocessing.get_context("fork").Process(target=work, args=(study,)) for _ in "ab"
    ]
    for child in children:
        child.start()
    with pickle.loads(pickle.dumps(one_client)) as copy:
        work(pickle.loads(pickle.dumps(copy.study(study.name))))
    for child in children:
        child.join()
    trials = study.trials()
    assert len({trial["params"]["x"] for trial in trials}) == 12
    assert sum(trial["worker"].endswith(f":{os.getpid()}") for trial in trials) == 4


def test_joining_warns_of_a_difference_and_update_applies_it(study, one_client):
    with pytest.warns(leadline.StudyMismatchWarning, match="budget 12, not 20"):
        one_client.study(study.name, X, budget=20)
    wider = {"x": leadline.Float(-20, 20)}
    with pytest.raises(leadline.ConflictError, match=r"space\.x"):
        one_client.study(study.name, wider)
    info = one_client.study(study.name, wider, budget=20, update=True).info()
    assert (info["budget"], info["space"]["x"]["high"]) == (20, 20)
    with pytest.raises(leadline.ConflictError, match="direction"):
        one_client.study(study.name, wider, direction="maximize", update=True)


def test_refusals_are_the_sdks_own_exceptions(study, one_client):
    with pytest.raises(leadline.InvalidInputError, match=r"space\.x"):
        one_client.study(unique_name(), {"x": leadline.Float(1, 0)})
    with pytest.raises(leadline.InvalidInputError, match="not a JSON value"):
        one_client.study(unique_name(), {"x": leadline.Categorical([min, max])})
    with pytest.raises(leadline.InvalidInputError, match="not a dict"):
        study.enqueue([{"x": 1}])
    with pytest.raises(leadline.InvalidInputError, match="not from"):
        study.tell(one_client.study(unique_name(), X).ask(), 1)
    with pytest.raises(leadline.NoResultsError):
        study.best()
    with pytest.raises(leadline.AuthenticationError):
        leadline.Client(one_client.url, "wrong").studies()
    with pytest.raises(leadline.UnavailableError, match="leadline serve"):
        leadline.Client(f"http://127.0.0.1:{free_port()}", "token", patience=0.2).studies()
    study.ask_batch(12)
    with pytest.raises(leadline.WaitTimeoutError):
        study.ask(timeout=0.05)
    study.delete()
    one_client.study(study.name, X)
    with pytest.raises(leadline.NotFoundError, match="deleted"):
        study.ask()
