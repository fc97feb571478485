import csv
import json
from pathlib import Path

import optuna
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import leadline

from .freeze import SPACE, fill, fill_richer
from .support.api import X, unique_name

CLEAN = "lr,layers,opt,loss\n0.001,2,adam,0.5\n0.1,3,sgd é,1234.25\n0.02,2,adam,nan\n"
LOSS = ["--metric", "loss", "--direction", "minimize"]


def contents(study):
    info, trials = study.info(), study.trials(steps=True)
    for field in ("id", "name", "revision", "created_at", "updated_at", "attributes"):
        del info[field]
    info["counts"]["queued"] += info["counts"].pop("running")
    for trial in trials:
        trial["state"] = trial["state"].replace("running", "queued")
        del trial["revision"], trial["lease_seconds"]
    return json.dumps([info, trials], sort_keys=True)


def test_an_export_imports_back_whole(cli, new_database):
    source = new_database()
    with leadline.local(source) as client:
        fill(client, "greedy"), fill_richer(client), client.study("empty", X).update(paused=True)
        paired = client.study("paired", X, algorithm={"name": "convex", "paired": True}, seed=0)
        paired.optimize(lambda t: t.params["x"] ** 2 - t.versus["x"] ** 2, 40, progress=False)
        answer = paired.best()
        before = {
            name: contents(client.study(name)) for name in ("greedy", "richer", "empty", "paired")
        }
    for ending, target in (("csv", new_database()), ("json", new_database())):
        for name in before:
            cli("export", name, "-o", file := f"{name}.{ending}", "--db", source)
            cli("import", file, "--db", target)
        for database in (source, target):
            assert "greedy: 0 trials added" in cli("import", f"greedy.{ending}", "--db", database)
        with leadline.local(target) as client:
            assert {name: contents(client.study(name)) for name in before} == before
            assert client.study("paired").best() == answer


def test_an_import_keeps_a_baseline_that_an_edit_ruled_out(cli, new_database):
    source, target = new_database(), new_database()
    with leadline.local(source) as client:
        study = client.study("edited", X | {"y": leadline.Int(0, 3)}, baseline={"x": 9, "y": 1})
        study.optimize(lambda trial: trial.params["x"] ** 2, 12, progress=False)
        study.update(space={"x": leadline.Float(-5, 5)})
        before = contents(study), study.best()
    cli("export", "edited", "-o", "edited.json", "--db", source)
    cli("import", "edited.json", "--db", target)
    with leadline.local(target) as client:
        assert (contents(copy := client.study("edited")), copy.best()) == before


def test_a_later_export_brings_its_voids_and_the_sources_that_exist(cli, new_database):
    source, target = new_database(), new_database()
    past = [{"params": {"x": x}, "value": x} for x in (1, 2)]
    with leadline.local(source) as client, leadline.local(target) as other:
        client.study("a", X).add(past), client.study("b", X).add(past)
        other.study("b", X).add(past)
        client.study("c", X, warm_start=["a", "b"]).add(past)
    for said in ("there is no study a", "1 updated", "2 already there"):
        cli("export", "c", "-o", "c.json", "--db", source)
        assert said in cli("import", "c.json", "--db", target)
        with leadline.local(source) as client:
            client.study("c").void(0)
    with leadline.local(target) as other:
        assert (other.study("c").best().value, other.study("c").info()["warm_start"]) == (2, ["b"])


def test_a_batch_that_outlived_its_study_can_still_be_imported(cli, connected):
    study = connected.study(unique_name(), X)
    cli("suggest", study.name, "-o", "batch.csv")
    study.delete()
    study, rows = connected.study(study.name, X), pd.read_csv("batch.csv").assign(value=3)
    rows.to_csv("batch.csv", index=False)
    assert "remove the ticket column" in cli("import", "batch.csv", fails=True)
    rows.drop(columns="ticket").to_csv("batch.csv", index=False)
    cli("import", "batch.csv", "--name", study.name)
    assert study.best().value == 3


def test_an_integer_beyond_any_float_does_not_lock_the_study(one_client):
    study, huge = one_client.study(unique_name(), X), {"x": 10**400}
    trial = {"key": "a", "state": "complete", "params": huge, "value": 1}
    study.call("POST", "/import", {"trials": [trial], "baseline": huge})
    study.optimize(lambda trial: trial.params["x"] ** 2, 10, progress=False)
    assert study.best().params["x"] == pytest.approx(0, abs=2)


TRICKY = ["1", "1,5", "true", "None", "nan", "", " a ", "=1", "'=1", '"a"', "[1]", "a\r\nb", "5%"]
JSON = st.one_of(
    st.sampled_from([*TRICKY, None, True, 1, 1.0, 1.234, [1], {}]),
    st.text(max_size=6),
    st.floats(-1e9, 1e9),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(JSON, min_size=1, max_size=12, unique_by=json.dumps))
def test_every_choice_survives_a_csv(cli, connected, choices):
    study = connected.study(unique_name(), {"c": leadline.Categorical(choices)})
    study.add({"params": {"c": choice}, "value": 1.125} for choice in choices)
    cli("export", study.name, "-o", "a.csv")
    cli("import", "a.csv", "--name", copy := unique_name())
    assert contents(connected.study(copy)) == contents(study)


@pytest.fixture
def imported(cli, connected):
    def imported(text, *options, encoding="utf-8", fails=False):
        Path("past.csv").write_bytes(text.encode(encoding))
        printed = cli("import", "past.csv", "--name", name := unique_name(), *options, fails=fails)
        if fails:
            return printed
        return [
            (t["state"], [*t["params"].values()], t["value"])
            for t in connected.study(name).trials()
        ]

    return imported


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("adam,nan", "ADAM,nan") + "* run on Monday\n", "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("nan", "#DIV/0!") + ",,,617\nAverage,2.3,,617\n", "utf-8"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"), "cp1252"),
        (CLEAN.replace("1234.25", '"1,234.25"').replace(",2,", ", 2.0 ,"), "utf-8"),
        (
            "Runs, last week\n,,,\n" + CLEAN.replace("loss", " LOSS").replace("5\n", "5,\n\n"),
            "utf-8",
        ),
    ],
)
def test_a_csv_as_people_save_it(imported, text, encoding):
    assert imported(text, *LOSS, encoding=encoding) == [
        ("complete", [0.001, 2, "adam"], 0.5),
        ("complete", [0.1, 3, "sgd é"], 1234.25),
        ("failed", [0.02, 2, "adam"], None),
    ]


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (CLEAN, [], "Give --metric"),
        (CLEAN, LOSS[:2], "Give --direction"),
        (CLEAN.replace("0.5", "good"), LOSS, "past.csv:2: loss: 'good' is not a number"),
        (CLEAN.replace("0.1,", "#DIV/0!,"), LOSS, "past.csv:3: lr: '#DIV/0!' is not a number"),
        (CLEAN + "1,2,a,3,4\n", LOSS, "past.csv:5: more cells"),
        ("x;loss\n1;1,234\n", LOSS, "--decimal"),
        ("x,loss,started_at\n1,2,01/02/2026\n", LOSS, "--dates"),
        ('units,loss\n"40,20",7\n64,8\n', LOSS, "past.csv:2: units: is 40,20 a list or a number?"),
        ("py,loss\n3.9,1\n3.10,2\n", LOSS, "past.csv:3: py: is 3.10 a version or the number 3.1?"),
        ("x,x,loss\n1,2,3\n", LOSS, "two columns"),
        ("", LOSS, "no column loss"),
        ("x,loss\n1,91%\n2,85\n", LOSS, "past.csv:3: loss: is 85 a percentage"),
    ],
)
def test_an_unclear_csv_is_explained(imported, text, options, said):
    assert said in imported(text, *options, fails=True)


def test_a_csv_adds_only_its_new_rows_to_a_study(cli, connected):
    study = connected.study(unique_name(), X | {"opt": leadline.Categorical(["Adam", "1"])})
    Path("a.csv").write_text("X,opt,seconds,value\n1,adam,9,5\n1,adam,9,5\n40,1,9,6\n")
    assert "3 trials added" in cli("import", "a.csv", "--name", study.name)
    Path("b.csv").write_text("value,x,opt\n7,2,Adam\n6,40,1\n5,1.0,Adam\n")
    assert "1 trial added, 2 already there" in cli("import", "b.csv", "--name", study.name)
    assert [trial["params"]["opt"] for trial in study.trials()] == ["Adam", "Adam", "1", "Adam"]
    assert study.trials()[0]["metrics"] == {"seconds": 9}
    Path("c.csv").write_text("x,value\n1,2\n")
    assert "parameter opt" in cli("import", "c.csv", "--name", study.name, fails=True)


def test_a_choice_that_looks_like_a_number_or_a_gap_stays_that_choice(cli, connected):
    choices = ["02", "NA", "64,32", "1.10", "1.1", 5]
    study = connected.study(unique_name(), {"c": leadline.Categorical(choices)})
    Path("a.csv").write_text('c,value\n02,1\nNA,2\n"64,32",3\n1.10,4\n1.1,5\n5,6\n')
    cli("import", "a.csv", "--name", study.name)
    assert [trial["params"]["c"] for trial in study.trials()] == choices


@pytest.mark.parametrize(
    ("loss", "options", "units"),
    [("7", ["--decimal", "."], "40,25"), ("7", ["--decimal", ","], 40.25), ('"7,5"', [], 40.25)],
)
def test_a_list_is_told_from_a_decimal_comma(imported, loss, options, units):
    assert imported(f'units,loss\n"40,25",{loss}\n', *LOSS, *options)[0][1] == [units]


def test_what_looks_like_a_version_can_be_a_number(imported):
    assert imported("x,loss\n1.10,1\n1.5,2\n", *LOSS, "--decimal", ".")[0][1] == [1.1]


def test_layer_widths_do_not_decide_the_decimal_mark(imported):
    assert imported("units;loss\n64,32;1.234\n16,16;0.5\n", *LOSS)[0][1:] == (["64,32"], 1.234)


def test_widths_among_decimal_commas_are_numbers(imported):
    assert imported("x;loss\n16,32;0,5\n20;0,4\n", *LOSS)[0][1] == [16.32]


@pytest.mark.parametrize(
    ("parameter", "read"),
    [(leadline.Int(1, 10**5), 16128), (leadline.Categorical(["40,20", "30,10"]), "16,128")],
)
def test_a_study_says_whether_a_cell_is_a_list(cli, connected, parameter, read):
    study = connected.study(unique_name(), {"n": parameter})
    Path("a.csv").write_text('n,value\n"16,128",0.5\n')
    cli("import", "a.csv", "--name", study.name)
    assert [trial["params"]["n"] for trial in study.trials()] == [read]


def test_a_gap_is_no_choice_where_its_parameter_is_inactive(cli, connected):
    region = leadline.Categorical(["NA", "EU"], when={"m": ["b"]})
    study = connected.study(unique_name(), {"m": leadline.Categorical(["a", "b"]), "k": region})
    Path("a.csv").write_text("m,k,value\na,NA,1\nb,NA,2\n")
    cli("import", "a.csv", "--name", study.name)
    assert [trial["params"] for trial in study.trials()] == [{"m": "a"}, {"m": "b", "k": "NA"}]


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (["64,32", "200,100"], None),
        (["256,128", "512,256,128"], None),
        (["16,384", "32,768"], [16384, 32768]),
        (["128,256", "10,000"], [128256, 10000]),
    ],
)
def test_a_list_is_told_from_thousands(imported, cells, read):
    rows = imported("units,loss\n" + "".join(f'"{cell}",0.5\n' for cell in cells), *LOSS)
    assert [params[0] for _, params, _ in rows] == (read or cells)


@pytest.mark.parametrize("word", ["α", "β-vae", "Δ", "≥5", "é", "日本"])
def test_utf8_needs_no_bom(imported, word):
    assert imported(f"act,loss\n{word},1\nrelu,2\n", *LOSS)[0] == ("complete", [word], 1)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("pool,n,loss\nlast,1,1\nmax,2,2\nMean,,1.5\n", [["last", 1], ["max", 2]]),
        ("p,n,loss\na,1,1\na,2,2\nmean,,3\nmax,,4\n", [["a", 1], ["a", 2], ["mean"], ["max"]]),
        ("p,n,loss\na,1,1\nb,4,2\nTotal,5,3\nMax,4,2\n", [["a", 1], ["b", 4]]),
        ("x,loss\n1.10,1\n1.25,2\n2.5,3\n", [[1.1], [1.25], [2.5]]),
        ("Python,loss\n3.10,1\n3.11,2\nnightly,3\n", [["3.10"], ["3.11"], ["nightly"]]),
        ("risk_aversion,loss\n1.50,1\n2.10,2\n", [[1.5], [2.1]]),
        ("b;loss\nWAHR;1\nFALSCH;2\n", [[True], [False]]),
        ("d,loss\n,1\n3,2\n5,3\n3,4\n5,5\n", [[None], [3], [5], [3], [5]]),
    ],
)
def test_what_a_tables_cells_stand_for(imported, text, rows):
    assert imported(text, *LOSS) == [("complete", row, i) for i, row in enumerate(rows, 1)]


def test_an_exact_column_name_wins(imported):
    text, options = "x,loss,Loss\n1,2,3\n", ["--param", "x", "--direction", "minimize"]
    assert imported(text, *options, "--metric", "Loss") == [("complete", [1], 3)]
    assert imported(text, *options, "--metric", "loss") == [("complete", [1], 2)]


def test_a_table_that_has_grown(cli, connected):
    path = Path(f"{unique_name()}.csv")
    path.write_text("x,seed,state,loss\n1,1,complete,5\n3,1,running,\n2,1,running,\n")
    cli("import", path, *LOSS)
    path.write_text(
        "x,seed,state,loss\n1,2,complete,5\n3,1.0,complete,6\n2,1,failed,\n9,1,complete,1\n"
    )
    printed = cli("import", path, *LOSS)
    assert "2 trials added, 2 updated" in printed
    assert "x: outside the study's space in 1 row, as 9 is" in printed
    assert "0 trials added, 4 already there" in cli("import", path, *LOSS)
    assert [trial["value"] for trial in connected.study(path.stem).trials()] == [5, 6, None, 5, 1]


@pytest.mark.parametrize(
    ("text", "grown"),
    [
        ("d,loss\n3,1\n5,2\n,3\n3,4\n5,5\n", "d,loss\n3,1\n5,2\n,3\n3,4\n5,5\n7,6\n,7\n"),
        ("d,loss\n3,1\n5,2\n,3\n", "d,loss\n3,1\n5,2\n,3\n3,4\n5,5\n"),
        ("d,state,loss\n3,ok,1\n5,running,9\n", "d,state,loss\n3,ok,1\n5,ok,2\n"),
    ],
)
def test_a_grown_table_has_one_trial_for_each_row(cli, connected, text, grown):
    path = Path(f"{unique_name()}.csv")
    for content in (text, grown):
        path.write_text(content)
        cli("import", path, *LOSS)
    values = [trial["value"] for trial in connected.study(path.stem).trials()]
    assert values == list(range(1, grown.count("\n")))


def test_a_table_is_known_again_after_its_study_was_edited(cli, connected):
    path = Path(f"{unique_name()}.csv")
    path.write_text("x,y,loss\n1,1,1\n2,3,2\n")
    cli("import", path, *LOSS)
    connected.study(path.stem).update(space=X)
    assert "0 trials added" in cli("import", path, *LOSS)


def test_a_studys_rows_come_back_through_a_data_frame(cli, connected):
    study = connected.study(unique_name(), X)
    trial = {"key": "a", "state": "complete", "params": {"x": 1}, "value": 2}
    study.call("POST", "/import", {"trials": [trial | {"attributes": {"host": "a", "fast": True}}]})
    pd.DataFrame(study.rows()).to_csv("rows.csv")
    cli("import", "rows.csv", "--name", copy := unique_name(), "--direction", "minimize")
    assert connected.study(copy).trials()[0]["attributes"] == {"host": "a", "fast": True}
    assert "1 already there" in cli("import", "rows.csv", "--name", study.name)


def test_optunas_data_frame(cli, connected):
    def objective(trial):
        deep = trial.suggest_categorical("deep", [True, False])
        trial.suggest_categorical("weight", [None, "balanced"])
        trial.set_user_attr("host", "a")
        return trial.suggest_float("x", 0, 1), trial.suggest_int("n", 1, 3) if deep else 0

    source = optuna.create_study(
        directions=["minimize"] * 2, sampler=optuna.samplers.RandomSampler(0)
    )
    source.optimize(objective, 12)
    source.trials_dataframe().to_csv(path := f"{unique_name()}.csv")
    cli("import", path, "--direction", "minimize", "--direction", "maximize")
    study = connected.study(Path(path).stem)
    for ours, theirs in zip(study.trials(), source.trials, strict=True):
        assert json.dumps(ours["params"], sort_keys=True) == json.dumps(
            theirs.params, sort_keys=True
        )
        assert [ours["metrics"][f"values_{i}"] for i in (0, 1)] == theirs.values
        assert ours["attributes"]["host"] == "a"
    assert study.info()["space"]["n"]["when"] == {"deep": [True]}


def test_a_batch_goes_out_as_a_file_and_comes_back(cli, connected):
    study = connected.study(unique_name(), SPACE, budget=5, constraints=["mb <= 5"])
    cli("suggest", study.name, "--count", 3, "-o", "batch.csv")
    assert "may hold results" in cli("suggest", study.name, "-o", "batch.csv", fails=True)
    rows = list(csv.DictReader(Path("batch.csv").read_text("utf-8-sig").splitlines()))
    rows[0] |= {"value": "0,5", "metrics.mb": "3"}
    rows[1] |= {"failure": "no memory"}
    with open("batch.csv", "w") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    for outcome in ("reported", "had ended already"):
        assert f"2 {outcome}, 1 with no `value` yet" in cli("import", "batch.csv")
    assert [trial["state"] for trial in study.trials()] == ["complete", "failed", "running"]
    assert study.trials()[2]["lease_seconds"] == 30 * 86_400
    assert study.best().value == 0.5

    cli("suggest", study.name, "--count", 9, "-o", "batch.json")
    rows = json.loads(Path("batch.json").read_text())
    Path("batch.json").write_text(json.dumps([row | {"value": 2} for row in rows]))
    assert "3 reported" in cli("import", "batch.json")
    Path("batch.json").write_text(json.dumps([rows[0] | {"value": 2, "params": {"layers": 99}}]))
    assert "not 99" in cli("import", "batch.json", fails=True)
    assert "is no export" in cli("export", study.name, "-o", "batch.json", fails=True)
