import json
import os
import socket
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


def test_the_searcher_on_a_local_ray_cluster(connected, tmp_path):
    # Ray asks the clouds' metadata services where it runs. A proxy that refuses keeps that here.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        local = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}
        local |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        script = [sys.executable, EXAMPLES / "ray_tune.py", name := unique_name()]
        environment = os.environ | local | {"HOME": str(tmp_path)}
        output = subprocess.check_output(script, text=True, env=environment, timeout=300)
    assert "Ray ran 16 trials, 0 with errors" in output
    study = connected.study(name)
    stopped = [trial for trial in study.trials(steps=True) if trial["state"] == "pruned"]
    assert study.info()["spent"] == 16
    best = study.best()  # of about 8 results, in an order that varies: too few to rule out noise
    assert best.observed.value < 0.01
    assert best.recommended.interval[0] < 0.01
    assert stopped
    assert all(len(trial["steps"]) < 12 for trial in stopped)
