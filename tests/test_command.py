import json
import subprocess
import sys

from .support.api import X, unique_name
from .support.servers import command


def test_studies_and_best_print_text_and_json(connected):
    study = connected.study(unique_name(), X, algorithm="random", budget=6)
    study.optimize(lambda trial: trial.params["x"], progress=False)
    [line] = [line for line in command("studies").stdout.splitlines() if study.name in line]
    assert line.split()[1:3] == ["done", "6/6"]
    assert study.info() in json.loads(command("studies", "--json").stdout)
    assert command("best", study.name).stdout == f"{study.best()}\n"
    assert json.loads(command("best", study.name, "--json").stdout) == study.call("GET", "/best")


def test_an_error_is_one_line(connected):
    refused = command("best", "no-such-study")
    assert refused.returncode == 1
    assert refused.stderr.startswith('leadline: name: there is no study "no-such-study"')


def test_a_port_in_use_is_explained(connected, cli):
    refused = cli("serve", "--port", connected.url.split(":")[-1], fails=True)
    assert "Choose another --host or --port" in refused


def test_a_device_that_is_not_there_is_explained(cli):
    assert "--device: cannot use cuda:99" in cli("serve", "--device", "cuda:99", fails=True)


def python(code):
    return subprocess.run([sys.executable, "-c", code], text=True, capture_output=True)


def test_serve_without_the_extra_says_what_to_install():
    hidden = "import sys; sys.modules['torch'] = None"
    refused = python(f"{hidden}; from leadline.cli import main; sys.exit(main(['serve']))")
    assert refused.returncode == 1
    assert "leadline[server]" in refused.stderr


def test_the_client_imports_nothing_heavy():
    heavy = ["torch", "numpy", "fastapi", "sqlalchemy", "leadline_server", "httpx"]
    assert (
        python(f"import sys, leadline.cli; print(sys.modules.keys() & {heavy})").stdout == "set()\n"
    )
