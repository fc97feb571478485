"""The dashboard beside optuna-dashboard, in Chromium, and its toll on a study's workers.

Each server is already running. The clock runs from a first visit, with an empty browser cache,
until the history plot holds every trial.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import optuna
from playwright.sync_api import Browser, Page, sync_playwright
from tests.support.servers import TOKEN, ServerProcess, free_port

import leadline

from .convex.cost import SPACE, pair
from .filling import fill
from .latency import milliseconds, objective, past
from .runs import print_table

OURS_DRAWN = (
    "document.querySelector('canvas') && !document.body.innerText.includes('loading trials')"
)
THEIRS_DRAWN = "document.querySelectorAll('#plot-history .point').length >= 5000"


def visit(browser: Browser, url: str, *milestones: str) -> tuple[Page, list[float], float]:
    """The page, the seconds until each milestone, and the megabytes received by the last."""
    page, sizes, seconds = browser.new_page(bypass_csp=True), [], []
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    for milestone in milestones:
        page.wait_for_function(milestone, timeout=60_000, polling=20)
        page.evaluate("new Promise(requestAnimationFrame)")
        seconds.append(time.perf_counter() - start)
    return page, seconds, sum(sizes) / 1e6


def theirs(browser: Browser, folder: str) -> list:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage, port = f"sqlite:///{folder}/optuna.db", free_port()
    space = dict.fromkeys(SPACE, optuna.distributions.FloatDistribution(0, 1))
    study = optuna.create_study(storage=storage)
    study.add_trials(
        optuna.trial.create_trial(**t, distributions=space) for t in past(5000, len(SPACE))
    )
    command = [
        Path(sys.executable).with_name("optuna-dashboard"),
        storage,
        "--port",
        str(port),
        "-q",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(8)
            page, [drawn], size = visit(
                browser, f"http://127.0.0.1:{port}/dashboard/studies/1", THEIRS_DRAWN
            )
            page.close()
        finally:
            server.kill()
    return ["optuna-dashboard", "5,000", drawn, drawn, "", size]


def ours(browser: Browser, url: str, trials: int) -> list:
    milestones = "document.querySelector('canvas')", OURS_DRAWN, "document.querySelector('.figure')"
    page, seconds, size = visit(browser, f"{url}/studies/n{trials}#token={TOKEN}", *milestones)
    page.close()
    return ["Leadline", f"{trials:,}", *seconds, size]


def toll(browser: Browser, url: str, name: str) -> list:
    """A worker that never pauses, in turns without and with the study's page open."""
    work, alone, watched = partial(pair, leadline.Client(url, TOKEN).study(name)), 0.0, 0.0
    work()
    count = int(6000 / milliseconds(work, 20))
    for _ in range(2):
        alone += milliseconds(work, count) / 2
        page, *_ = visit(
            browser, f"{url}/studies/{name}#token={TOKEN}", "document.querySelector('.figure')"
        )
        watched += milliseconds(work, count) / 2
        page.close()
    return [name, alone, watched, f"{watched / alone - 1:+.0%}"]


def main() -> None:
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as quick,
        tempfile.TemporaryDirectory() as folder,
    ):
        for trials in (5000, 100_000):
            fill(
                f"{folder}/a.db",
                {"name": f"n{trials}", "space": SPACE, "algorithm": "random"},
                trials,
                objective,
            )
        fill(f"{folder}/a.db", {"name": "greedy", "space": SPACE}, 400, objective)
        with sync_playwright() as playwright, ServerProcess(f"{folder}/a.db") as server:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            rows = [
                theirs(browser, quick),
                *(ours(browser, server.url, n) for n in (5000, 100_000)),
            ]
            heading = ["", "trials", "first plot, s", "every trial, s", "the answer, s", "MB"]
            print_table(heading, rows)
            rows = [toll(browser, server.url, name) for name in ("greedy", "n100000")]
            print_table(["study", "pair alone, ms", "pair while watched, ms", "change"], rows)


if __name__ == "__main__":
    main()
