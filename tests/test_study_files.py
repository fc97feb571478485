import json
import math
import sys
from pathlib import Path

import pytest

from .support.api import unique_name
from .support.data import each_file

SPACE = "space:\n  x: {type: float, low: 0, high: 1}\n"


@pytest.fixture
def create(cli, connected):
    def create(text, encoding="utf-8", file="s.yaml", fails=False):
        Path(file).write_bytes(text.encode(encoding))
        create.printed = cli("create", file, "--name", name := unique_name(), fails=fails)
        return create.printed if fails else connected.study(name).info()

    return create


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_is_version_1_2(create, encoding):
    text = (
        "space:\r\n  x: {type: categorical, choices: [1e-4, 1.0e4, on, 010, 2026-01-31, café]}\r\n"
    )
    choices = create(text, encoding)["space"]["x"]["choices"]
    assert choices == [1e-4, 1e4, "on", 10, "2026-01-31", "café"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SPACE + "budgett: 3", "s.yaml:3: budgett: unknown field"),
        (
            SPACE + "  y:\n    type: int\n    low: a\n    high: 2",
            "s.yaml:5: space.y.low: should be",
        ),
        (SPACE + "constraints:\n  - x <= 1\n  - x * z <= 1", "s.yaml:5: constraints.1:"),
        (SPACE + "budget: 1\nbudget: 2", "s.yaml:4: found duplicate key"),
        (SPACE + "\tbudget: 1", "s.yaml:3: "),
        (SPACE + "metric:\n  pattern: '[a'", "s.yaml:4: metric.pattern"),
        (SPACE + "command:\n  - echo\n  - {x}", "s.yaml:5: command.1"),
        (SPACE + "seed: !!python/object/apply:os.getpid []", "s.yaml:3: could not determine"),
        ("a: &a [*a]", "levels deep"),
        (
            "a0: &a0 [1]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)),
            "expands",
        ),
        ("parameters:\n  lr:\n    min: 1\n    max: x", "s.yaml:4: parameters.lr.max"),
        (
            "parameters:\n  lr: {distribution: log_uniform_values, min: 0, max: 1}",
            "s.yaml:2: parameters.lr: log",
        ),
    ],
)
def test_an_error_gives_the_line(create, text, said):
    assert said in create(text, fails=True)


def test_json_errors_give_the_line_too(create):
    text = '{\n\t"space": {"x": {"type": "ordinal", "choices": ["\\ud83d\\ude00"]}},'
    text += '\n"budget": %s\n}'
    assert create(text % 3, file="s.json")["space"]["x"]["choices"] == ["😀"]
    assert "s.json:3: budget" in create(text % 0, file="s.json", fails=True)
    assert "s.json:4: " in create(text % "", file="s.json", fails=True)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("min: 1, max: 5", {"type": "int", "low": 1, "high": 5}),
        ("min: 1, max: 5.0", {"type": "float", "low": 1, "high": 5}),
        ("values: [8, 2.5]", {"type": "ordinal", "choices": [2.5, 8]}),
        (
            "values: [a, b, c], probabilities: [.5, 0, .5]",
            {"type": "categorical", "choices": ["a", "c"]},
        ),
        (
            "distribution: log_uniform, min: -2, max: 0",
            {"low": math.exp(-2), "high": 1, "log": True},
        ),
        (
            "distribution: inv_log_uniform, min: 0, max: 2",
            {"low": math.exp(-2), "high": 1, "log": True},
        ),
        (
            "distribution: inv_log_uniform_values, min: .5, max: 2",
            {"low": 0.5, "high": 2, "log": True},
        ),
        (
            "distribution: q_uniform, min: 3, max: 21, q: 4",
            {"type": "int", "low": 4, "high": 20, "step": 4},
        ),
        (
            "distribution: q_uniform, min: .25, max: .7, q: .1",
            {"low": 0.3, "high": 0.7, "step": 0.1},
        ),
        (
            "distribution: q_log_uniform_values, min: 1, max: 64, q: 8",
            {"low": 8, "high": 64, "log": True},
        ),
        ("distribution: q_log_uniform, min: 0, max: 3", {"type": "int", "low": 1, "high": 20}),
        ("distribution: normal, mu: 1, sigma: 2", {"low": -5, "high": 7}),
        ("distribution: q_normal", {"type": "int", "low": -3, "high": 3}),
        ("distribution: log_normal", {"low": math.exp(-3), "log": True}),
        ("distribution: q_log_normal, q: 2", {"low": 2, "high": 20}),
        ("distribution: beta, a: 2, b: 2", {"low": 0, "high": 1}),
        ("distribution: q_beta, a: 1, b: 1, q: .25", {"low": 0, "high": 1, "step": 0.25}),
    ],
)
def test_every_sweep_distribution(create, spec, expected):
    parameter = create(f"method: bayes\nparameters:\n  p: {{{spec}}}")["space"]["p"]
    assert {key: parameter[key] for key in expected} == expected
    assert ("Note: p:" in create.printed) == any(x in spec for x in ("normal", "beta", "probab"))


def test_a_sweep_notes_an_ignored_q_and_a_gridded_range(create):
    create("method: grid\nparameters: {a: {min: 0, max: 1, q: 0.25}, b: {min: 0.0, max: 1.0}}")
    assert "a: q is not honoured" in create.printed
    assert "b: the grid has only a few" in create.printed


def test_a_sweeps_cap_target_and_hyperband(create):
    study = create("""method: random
project: p
run_cap: 7
metric: {name: acc, goal: maximize, target: 0.9}
early_terminate: {type: hyperband, max_iter: 27, s: 2}
parameters: {a: {values: [1, 2]}}""")
    assert (study["budget"], study["target"], study["direction"]) == (7, 0.9, "maximize")
    assert study["stopping"] == {"name": "halving", "min_steps": 3, "eta": 3}
    assert "not honoured: project" in create.printed


@pytest.mark.parametrize(
    ("macro", "words"),
    [
        ("args", ["--a=True", "--b=False", "--c={'d.e': 1}"]),
        ("args_no_hyphens", ["a=True", "b=False", "c={'d.e': 1}"]),
        ("args_no_equals", ["--a", "True", "--b", "False", "--c", "{'d.e': 1}"]),
        ("args_no_boolean_flags", ["--a", "--c={'d.e': 1}"]),
        ("args_json", ['{"a": true, "b": false, "c": {"d.e": 1}}']),
        ("args_append_hydra", ["+a=True", "+b=False", "+c={'d.e': 1}"]),
        ("args_override_hydra", ["++a=True", "++b=False", "++c={'d.e': 1}"]),
        ("envvar:SOME", ["thing"]),
    ],
)
def test_sweep_command_macros(cli, monkeypatch, macro, words):
    monkeypatch.setenv("SOME", "thing")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}")
    Path("t.py").write_text(
        "import json, sys; json.dump(sys.argv[1:], open('seen', 'w')); print('m=1')"
    )
    Path("s.yaml").write_text(f"""program: t.py
method: grid
metric: {{name: m}}
command: ["${{env}}", "${{interpreter}}", "${{program}}", "${{{macro}}}"]
parameters:
  a: {{value: true}}
  b: {{value: false}}
  c: {{parameters: {{d.e: {{value: 1}}}}}}""")
    cli("run", "s.yaml", "--name", unique_name())
    assert json.loads(Path("seen").read_text()) == words


@each_file("sweeps", "*.y*ml")
def test_real_sweeps_run(cli, connected, path):
    script = "import sys; print('m=%d' % len(str(sys.argv)))"
    options = ["--name", name := unique_name(), "--budget", 3, "--metric", "m"]
    assert "Recommended" in cli("run", path, *options, "--", sys.executable, "-S", "-c", script)
    assert connected.study(name).info()["counts"]["complete"] == 3
