import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend
from sqlalchemy import NullPool

from .support.api import unique_name
from .support.data import each_file

pytestmark = pytest.mark.filterwarnings("ignore")  # Optuna's own, of its experimental features
STATES = {"COMPLETE": {"complete"}, "PRUNED": {"pruned"}, "FAIL": {"failed"}}


def storage_of(path):
    if Path(path).suffix == ".log":
        return optuna.storages.JournalStorage(JournalFileBackend(str(path)))
    url = path if "://" in str(path) else f"sqlite:///{path}"
    return optuna.storages.RDBStorage(url, {"poolclass": NullPool}, skip_compatibility_check=True)


def names_in(printed):
    return [line.split(":")[0] for line in printed.splitlines() if not line.startswith(" ")]


def assert_equal(study, source):
    info, trials = study.info(), study.trials(steps=True)
    directions = [*(info["objectives"] or {0: info["direction"]}).values()]
    assert directions == [direction.name.lower() for direction in source.directions]
    assert source.user_attrs.items() <= info["attributes"].items()
    for ours, theirs in zip(trials, source.trials, strict=True):
        values = [ours["metrics"].get(name) for name in info["objectives"] or ()] or [ours["value"]]
        if all(map(math.isfinite, theirs.values or ())):
            assert ours["state"] in STATES.get(theirs.state.name, {"queued", "void"})
            assert values == (theirs.values or [None] * len(values))
        else:
            assert ours["state"] in ("failed", "pruned")
        params = theirs.params or theirs.system_attrs.get("fixed_params", {})
        assert sorted(map(repr, ours["params"].items())) == sorted(map(repr, params.items()))
        finite = {step: x for step, x in theirs.intermediate_values.items() if math.isfinite(x)}
        assert {step["step"]: step["value"] for step in ours["steps"]} == finite
        assert theirs.user_attrs.items() <= (ours["attributes"] or {}).items()


def objective(trial):
    kind = trial.suggest_categorical("kind", ["a", None, 2.5])
    x = trial.suggest_float("x", 0, 1 + trial.number) + trial.suggest_int("n", 1, 9, step=2)
    x += trial.suggest_float("only", 1e-3, 1, log=True) if kind == "a" else 0
    trial.set_user_attr("note", {"é": [trial.number]})
    trial.report(x + 1, 0)
    trial.report(math.nan if trial.number == 1 else x, 1)
    if trial.number % 5 == 2:
        raise optuna.TrialPruned
    return {3: math.inf, 4: math.nan}.get(trial.number, x)


@pytest.mark.parametrize("kind", ["a.db", "a.log", "postgres"])
def test_everything_comes_across_once(cli, connected, kind, request):
    path = kind
    if kind == "postgres":
        path = request.getfixturevalue("postgres").new_database().replace("://", "+psycopg://")
    storage, stem = storage_of(path), unique_name()
    one = optuna.create_study(storage=storage, study_name=f"{stem} a/é", direction="maximize")
    one.sampler = optuna.samplers.RandomSampler(seed=0)  # so that every kind is drawn
    one.set_user_attr("owner", "team")
    one.optimize(objective, 20)
    objective_left_running = one.ask()
    value = objective(objective_left_running)
    one.ask()
    one.enqueue_trial({"kind": None, "x": 0.5, "n": 3})
    two = optuna.create_study(storage=storage, study_name=stem, directions=["minimize", "maximize"])
    two.set_metric_names(["size", "score"])
    two.optimize(lambda trial: (x := trial.suggest_float("x", 0, 1), x * x), 5)
    empty = optuna.create_study(storage=storage, study_name=f"{stem}-empty")
    connected.study(stem, {"other": {"type": "int", "low": 0, "high": 1}})

    before = {file: file.read_bytes() for file in Path().iterdir()}
    printed = cli("import", path)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
    assert names_in(printed) == [f"{stem}-a", f"{stem}-2", f"{stem}-empty"]
    assert "not allowed" in printed
    assert "is taken" in printed
    studies = list(map(connected.study, names_in(printed)))
    for study, source in zip(studies, (one, two, empty), strict=True):
        assert_equal(study, source)
    space = studies[0].info()["space"]
    assert space["x"]["high"] == 21
    assert space["only"]["when"] == {"kind": ["a"]}
    assert len(studies[1].best().front) == 5

    assert cli("import", path).count(": 0 trials added") == 3
    one.tell(objective_left_running, value)
    assert "0 trials added, 1 updated" in cli("import", path)
    assert_equal(studies[0], one)
    studies[0].optimize(lambda trial: 1, 3, progress=False)
    assert "failed" not in studies[0].trials()[-1]["reason"]


def test_other_files_are_refused(cli):
    with closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE notes (text)")
    assert "not a whole Optuna database" in cli("import", "other.db", fails=True)
    Path("j.log").write_text('{"op_code": 0, "study_name": "j", "directions": [1]}\n{"op\n')
    assert "j.log:2" in cli("import", "j.log", fails=True)


@each_file("optuna", "*_*.[dl][bo]*")
def test_real_files_equal_what_optuna_reads(cli, connected, path):
    if "1.3.0" in path.name:
        assert "optuna storage upgrade" in cli("import", path, fails=True)
        return
    names = names_in(cli("import", path))
    storage = storage_of(shutil.copyfile(path, path.name))
    if hasattr(storage, "upgrade"):
        storage.upgrade()
    for name, source in zip(names, storage.get_all_studies(), strict=True):
        assert_equal(
            connected.study(name), optuna.load_study(study_name=source.study_name, storage=storage)
        )
