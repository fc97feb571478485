"""Studies large enough to be fitted on the GPU. These skip without one."""

import numpy as np
import pytest
import torch

import leadline

from .support.servers import TOKEN, ServerProcess

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
PLANE = dict.fromkeys("xy", leadline.Float(0, 1))


def past():
    rng = np.random.default_rng(0)
    for x, y in rng.random((460, 2)).tolist():
        loss = (x - 0.3) ** 2 + (y - 0.6) ** 2 + rng.normal(0, 0.01)
        yield {"params": {"x": x, "y": y}, "value": loss, "metrics": {"size": x}}


def ask(study):
    trials = study.ask_batch(4)
    assert not [trial.reason for trial in trials if "failed" in trial.reason]
    return trials


def assert_fitted_best(study, x=0.3):
    best = study.best()
    assert best.params == pytest.approx({"x": x, "y": 0.6}, abs=0.08)
    assert best.recommended.interval  # which a failed fit would not give


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("gpu") / "a.db"
    with (
        ServerProcess(path, "--device", "cuda") as server,
        leadline.Client(server.url, TOKEN) as client,
    ):
        yield client


@pytest.mark.parametrize(("constraints", "x"), [(None, 0.3), (["size >= 0.5"], 0.5)])
def test_it_finds_the_optimum(client, constraints, x):
    study = client.study(f"near-{x}", PLANE, seed=0, constraints=constraints)
    study.add(past())
    ask(study)
    assert_fitted_best(study, x)


def test_it_finds_a_front(client):
    study = client.study("two", PLANE, seed=0, objectives={"loss": "minimize", "size": "minimize"})
    study.add(past())
    ask(study)
    xs = [point.params["x"] for point in study.best().front]
    assert (min(xs), max(xs)) == pytest.approx((0, 0.3), abs=0.1)


def test_a_warm_start_is_fitted_beside_the_study(client):
    client.study("source", PLANE).add(past())
    study = client.study("warm", PLANE, seed=0, warm_start=["source"])
    study.add(past())
    ask(study)
    assert_fitted_best(study)


def test_a_bad_run_is_stopped(client):
    def curve(value):
        return [{"step": step, "value": value + 1 / step} for step in (1, 2, 4, 8)]

    study = client.study("curves", PLANE, seed=0, max_steps=8)
    runs = [each | {"state": "complete", "steps": curve(each["value"])} for each in past()]
    study.call("POST", "/import", {"trials": [{"key": str(i)} | run for i, run in enumerate(runs)]})
    *_, trial = ask(study)  # the first is a replicate, which is never stopped
    assert any(trial.report(point["value"], step=point["step"]) for point in curve(5)[:-1])
    ask(study)
    assert_fitted_best(study)


def test_a_study_moves_between_devices(tmp_path):
    answers = []
    for device in ("cuda", "cpu"):
        with (
            ServerProcess(tmp_path / "a.db", "--device", device) as server,
            leadline.Client(server.url, TOKEN) as client,
        ):
            study = client.study("a", PLANE, seed=0)
            if not answers:
                study.add(past())
            answers.append(study.best().params)
    assert answers[0] == pytest.approx(answers[1], abs=0.03)
