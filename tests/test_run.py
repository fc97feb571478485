import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import leadline
from leadline.cli import main

from .support.api import X, unique_name
from .support.servers import COMMAND, command

PYTHON = [sys.executable, "-S", "-c"]


@pytest.fixture
def run(cli, connected):
    def run(*words, options=(), fails=False, **fields):
        name = unique_name()
        usual = {"name": name, "space": X, "metric": "loss", "budget": 1, "algorithm": "random"}
        Path("study.json").write_text(json.dumps(usual | fields))
        run.printed = cli("run", "study.json", *options, "--", *words, fails=fails)
        return connected.study(name).trials(steps=True)

    return run


def logged(trial=0):
    return max(
        Path().glob(f"leadline-runs/*/trial-{trial}/output.log"), key=os.path.getmtime
    ).read_text()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("name", "output", "value"),
    [
        ("score", "score=-7.5e-05", -7.5e-05),
        ("metric1", "metric1=888 metric11=1", 888),
        ("val/loss", "val/loss: 0.3, train/val/loss: 9", 0.3),
        ("loss", "loss = .5,val_loss=7 train/loss=8 best.loss=9", 0.5),
        ("loss", "{'loss': tensor(0.25), 'other': 1}", 0.25),
        ("a.loss", '{"a": {"loss": 2}, "message": "a.loss=7"}', 2),
        ("loss", "\x1b[1mloss\x1b[0m: \x1b[32m4.\x1b[0m é", 4),
        ("loss", "10% loss=9\r100% loss=3\r", 3),
        ("loss", "loss=1\nloss=nan", None),
        ("loss", "loss=1,234.5", None),
        ("loss", "loss: information", None),
        ("loss", '{"loss": 1}\n{"loss": null}', None),
        ("loss", "loss: 9897/10000", None),
        ("time", "time=950ms\ntime=1.2s", None),
        ("time", "time=950ms\ntime=12ms", 12),
        ("loss", "loss = 1.5D-03", 0.0015),
        ("loss", "loss: 0.9 (best loss: 0.5)", 0.9),
        ("loss", "val loss: 0.9 train loss: 0.2", None),
        ("val loss", "val loss: 0.9 train loss: 0.2", 0.9),
    ],
)
def test_the_metric_is_read_from_the_output(run, name, output, value):
    [trial, *_] = run("printf", "%s\n", output, metric=name, max_failures=1, fails=value is None)
    assert (trial["state"], trial["value"]) == ("failed" if value is None else "complete", value)


def test_parameters_go_in_every_way_and_no_shell_reads_them(run):
    risky = "$(touch pwned); `id` {x} 'é"
    space = {"a b": leadline.Categorical([risky]), "on": leadline.Categorical([True])}
    space["off"] = leadline.Int(1, 2, when={"never": [1]})
    space["never"] = leadline.Int(1, 2)
    fields = {"space": space, "trials": [{"params": {"a b": risky, "on": True, "never": 2}}]}
    script = """import json, os, sys
env = os.environ
print(json.dumps([sys.argv[1:], env["LEADLINE_PARAM_A_B"], env.get("OWN"),
    json.load(open(env["LEADLINE_PARAMS_FILE"]))["on"]]), "\\nloss=1")"""

    def seen(*words, **more):
        run(*PYTHON, script, *words, **fields | more)
        return json.loads(logged().splitlines()[-2])

    assert seen() == [[f"--a b={risky}", "--on=true", "--never=2"], risky, None, True]
    assert seen("-x{a b}", "--off={off}", "{awk}")[0] == [f"-x{risky}", "{awk}"]
    assert seen(env={"OWN": "{never}!"})[::2] == [[], "2!"]
    assert not Path("pwned").exists()


def test_a_variable_that_two_parameters_would_share_is_not_set(run):
    space = {"c": leadline.Int(1, 2), "C": leadline.Int(3, 4)}
    [trial] = run("sh", "-c", "echo loss=${LEADLINE_PARAM_C:-0}", space=space)
    assert trial["value"] == 0


def test_the_budget_option_applies_to_a_study_that_exists(cli, connected):
    study = connected.study(unique_name(), X, budget=1)
    Path("s.json").write_text(json.dumps({"name": study.name, "space": X, "budget": 5}))
    cli("create", "s.json", "--budget", "3")
    assert study.info()["budget"] == 3


def test_repeated_prints_become_steps(run):
    [trial] = run(
        "printf", "loss=3\nloss=1\nloss=2\n", flags=False, metric={"name": "loss", "take": "best"}
    )
    assert [(s["step"], s["value"]) for s in trial["steps"]] == [(1, 3), (2, 1), (3, 2)]
    assert trial["value"] == 1
    [trial] = run("printf", "Epoch 5/9\nloss=3\nepoch=7 loss=1\n", flags=False)
    assert [step["step"] for step in trial["steps"]] == [5, 7]
    assert run("echo", "loss=3")[0]["steps"] == []


@pytest.mark.parametrize("aside", ["steps per epoch: 90", "Best epoch: 7", "1 epoch: 14.2 secs"])
def test_a_figure_about_epochs_is_no_epoch(run, aside):
    [trial] = run("printf", f"Epoch 1\n{aside}\nloss=3\nEpoch 2\nloss=1\n", flags=False)
    assert [step["step"] for step in trial["steps"]] == [1, 2]


@pytest.mark.parametrize(
    "lines",
    [
        "loss: %s\nval loss: %s\n",
        "[Train] loss=%s\nTest set: Average loss: %s\n",
        '{"split": "train", "loss": %s}\n{"split": "val", "loss": %s}\n',
    ],
)
def test_training_and_validation_lines_are_not_taken_for_one_curve(run, lines):
    turns = lines % (2, 4) + lines % (1, 3)
    assert run("printf", turns, flags=False)[0]["value"] == 3
    for fields in ({"max_steps": 9}, {"metric": {"name": "loss", "take": "best"}}):
        [trial] = run("printf", turns, flags=False, max_failures=1, fails=True, **fields)
        assert "both training and validation" in trial["failure"]


def test_an_echo_or_a_closing_line_is_no_second_curve(run):
    epoch = "val loss: {0}\nSaving with loss: {0}\nbest loss: 1\n"
    closing = "".join(map(epoch.format, (5, 4, 3))) + "final loss: 2\n"
    assert run("printf", closing, flags=False, max_steps=9)[0]["value"] == 2


def test_null_in_a_file_removes_a_field(cli, connected):
    study = connected.study(unique_name(), X, target=0, constraints=["x <= 1"], max_steps=5)
    file = {"name": study.name, "space": X, "target": None, "constraints": None}
    Path("s.json").write_text(json.dumps(file))
    cli("create", "s.json")
    assert study.info()["target"] == 0
    cli("create", "s.json", "--update")
    assert [study.info()[f] for f in ("target", "constraints", "max_steps")] == [None, [], 5]


def test_a_pattern_a_file_the_run_time_and_several_metrics(run):
    assert run("echo", "took 12 ms", metric={"pattern": r"took (\d+)"})[0]["value"] == 12
    file = {"name": "loss", "file": "{trial_dir}/m.json"}
    write = ["sh", "-c", 'printf "{\n\\"loss\\": 4}" > "$0"/m.json', "{trial_dir}"]
    assert run(*write, metric=file)[0]["value"] == 4
    Path("stale").write_text("1")
    [trial] = run("true", metric={"file": "stale"}, max_failures=1, fails=True)
    assert "did not write stale" in trial["failure"]
    objectives = {"run_time": "minimize", "acc": "maximize"}
    [trial] = run("echo", "acc=0.9 mb=3", objectives=objectives, constraints=["mb <= 5"])
    assert trial["metrics"] == {"run_time": trial["value"], "acc": 0.9, "mb": 3}
    assert trial["value"] > 0


def test_each_slot_has_its_own_gpu(run):
    meet = "g=$CUDA_VISIBLE_DEVICES; touch $g; until [ -e 3 -a -e 5 ]; do :; done; echo loss=$g"
    trials = run("sh", "-c", meet, budget=2, options=["--gpus", "3,5"], timeout=30)
    assert sorted(trial["value"] for trial in trials) == [3, 5]
    assert "Recommended" in run.printed


def test_a_timeout_ends_the_whole_group(run):
    stubborn = "trap '' TERM; sleep 600 & echo $! > pid; echo loss=1; wait"
    [trial] = run(
        "sh", "-c", stubborn, timeout=0.3, max_failures=1, options=["--grace", "0.1"], fails=True
    )
    assert "timeout" in trial["failure"]
    stat = Path(f"/proc/{Path('pid').read_text().strip()}/stat")
    assert not stat.exists() or stat.read_text().split()[2] == "Z"


def test_a_stopped_trial_has_its_program_ended(run):
    script = "echo loss={x}; echo loss={x}; [ {x} = 9.0 ] && sleep 600; true"
    trials = [{"params": {"x": x}} for x in (1, 2, 9)]
    rule = {"max_steps": 5, "stopping": {"name": "halving", "min_steps": 2}}
    ended = run("sh", "-c", script, trials=trials, budget=3, **rule)
    assert [trial["state"] for trial in ended] == ["complete", "complete", "pruned"]


def test_a_script_that_keeps_failing_halts_the_run_and_shows_its_error(run):
    assert len(run(*PYTHON, "import no_such_module", budget=50, fails=True)) == 5
    assert "No module named 'no_such_module'" in run.printed
    [trial] = run("./no-such-program", fails=True)
    assert trial["state"] == "queued"
    assert "Cannot run ./no-such-program" in run.printed


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_preempted_run_resumes_from_its_checkpoint(connected, tmp_path, number):
    name = unique_name()
    (tmp_path / "s.json").write_text(
        json.dumps({"name": name, "space": X, "metric": "loss", "budget": 1})
    )
    (tmp_path / "train.py").write_text("""import os, signal, sys, time
checkpoint = os.environ["LEADLINE_TRIAL_DIR"] + "/checkpoint"
if os.path.exists(checkpoint):
    sys.exit(print("loss=" + open(checkpoint).read()))
def save(number, frame):
    time.sleep(0.2)
    open(checkpoint, "w").write(str(number))
    sys.exit(0)
signal.signal(signal.SIGTERM, save), signal.signal(signal.SIGINT, save)
print("loss=99"), open("started", "w"), time.sleep(600)
""")
    words = ["run", "s.json", "--", "sh", "-c", '"$0" train.py; true', sys.executable]
    with subprocess.Popen([*COMMAND, *words], cwd=tmp_path) as first:
        wait_for((tmp_path / "started").exists)
        first.send_signal(number)
    assert first.returncode == 128 + number
    assert connected.study(name).trials()[0]["state"] == "queued"
    assert command(*words, cwd=tmp_path).returncode == 0
    [trial] = connected.study(name).trials()
    assert (trial["value"], trial["attempt"]) == (number, 2)


def test_the_c_example_runs_with_no_server(tmp_path, monkeypatch, capsys):
    example = Path(__file__).parents[1] / "examples" / "c"
    subprocess.run(
        ["cc", "-O2", "-o", tmp_path / "anneal", example / "anneal.c", "-lm"], check=True
    )
    done = command("run", example / "study.yaml", "--budget", 10, "--parallel", 2, cwd=tmp_path)
    assert "temperature = " in done.stdout, done.stderr
    monkeypatch.chdir(tmp_path)
    assert main(["best", "anneal", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["observed"]["value"] < 16


@pytest.mark.parametrize("variable", ["SLURM_ARRAY_TASK_ID", "KUBERNETES_SERVICE_HOST"])
def test_a_cluster_job_joins_a_server_or_refuses_to_start(run, cli, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert run("echo", "loss=1")[0]["value"] == 1
    monkeypatch.delenv("LEADLINE_URL")
    assert "set LEADLINE_URL" in cli("run", "study.json", "--", "true", fails=True)
    assert not Path("leadline.db").exists()


def test_what_an_earlier_attempt_reached_still_stands(run, cli, connected):
    script = """cd "$LEADLINE_TRIAL_DIR"; [ -e checkpoint ] && exec echo loss=3
touch checkpoint; echo loss=2; echo loss=1; kill $PPID; sleep 600"""
    name, metric = unique_name(), {"name": "loss", "take": "best"}
    Path("s.json").write_text(json.dumps({"name": name, "space": X, "metric": metric, "budget": 1}))
    assert command("run", "s.json", "--", "sh", "-c", script).returncode == 128 + signal.SIGTERM
    cli("run", "s.json", "--", "sh", "-c", script)
    assert connected.study(name).best().value == 1
    assert "measures loss, not acc" in cli(
        "run", "s.json", "--metric", "acc", "--", "true", fails=True
    )
