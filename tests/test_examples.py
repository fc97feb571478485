import json
import subprocess
import sys
from pathlib import Path

import pytest

from .support.api import unique_name

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_two_workers_tune_a_network_on_digits(connected):
    name = unique_name()
    script = [sys.executable, EXAMPLES / "digits.py", "--name", name, "--budget", "24"]
    assert "Recommended" in subprocess.check_output(script, text=True)
    study = connected.study(name)
    trials = study.trials(steps=True)
    assert len({trial["worker"] for trial in trials}) == 2
    assert study.info()["spent"] == 24
    assert trials[study.best().observed.trial]["steps"][-1]["metrics"]["accuracy"] > 0.93


def test_curl_alone_can_tune(connected):
    output = subprocess.check_output([EXAMPLES / "curl.sh", unique_name()], text=True)
    best = json.loads(output.splitlines()[-1])
    assert best["recommended"]["params"]["x"] == pytest.approx(2, abs=0.2)
