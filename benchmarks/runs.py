"""Runs tuners on problems in parallel, and keeps each finished run in a JSON Lines file."""

import json
import multiprocessing
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import problems
from .tuners import TUNERS

HERE = Path(__file__).parent
RECORDED = HERE / "recorded"  # the peers' runs, which take hours
SCRATCH = HERE / "scratch"  # Leadline's own; delete it to measure again
PLOTS = HERE.parent / "docs" / "plots"
EVERY = 10
Row = dict[str, Any]


def in_parallel(function: Callable[..., Any], jobs: Iterable[Any]) -> Iterator[Any]:
    processes = int(os.environ.get("BENCHMARK_PROCESSES", os.cpu_count() or 1))
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        yield from pool.imap(function, jobs)
        pool.close()
        pool.join()


def run(job: tuple[str, str, int, int]) -> Row:
    """The curve holds the recommendation's noise-free value after every tenth result.

    A tuner named NAME+8 always has 8 trials pending.
    """
    label, name, seed, budget = job
    kind, _, pending = label.partition("+")
    problem = problems.load(name)
    tuner, noise = TUNERS[kind](problem.space, seed, budget), np.random.default_rng([seed, 1])
    curve, tried, seconds, waiting = [], [], 0.0, deque()
    for count in range(1, budget + 1):
        start = time.perf_counter()
        while len(waiting) <= int(pending or 0) and len(tried) + len(waiting) < budget:
            waiting.append(tuner.ask())
        params = waiting.popleft()
        tuner.tell(params, problem.observe(params, noise))
        seconds += time.perf_counter() - start
        tried.append(problem.truth(params))
        if count % EVERY == 0:
            curve.append(problem.truth(tuner.recommend()))
    figures = {"curve": curve, "mean_tried": float(np.mean(tried)), "wall_s": round(seconds, 3)}
    return {"problem": name, "seed": seed} | figures


def path_of(tuner: str, afresh: bool = False) -> Path:
    return (SCRATCH if afresh or tuner.startswith("greedy") else RECORDED) / f"{tuner}.jsonl"


def read(tuner: str, seeds: float = np.inf, afresh: bool = False) -> dict[str, list[Row]]:
    """A tuner's runs by problem."""
    runs, path = defaultdict(list), path_of(tuner, afresh)
    for row in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        if row["seed"] < seeds:
            runs[row["problem"]].append(row)
    return runs


def record(tuner: str, names: Iterable[str], budget: int, seeds: int, afresh: bool = False) -> None:
    """Runs whatever is missing. With `afresh`, the recorded runs do not count."""
    done = {
        (name, row["seed"]) for name, rows in read(tuner, afresh=afresh).items() for row in rows
    }
    jobs = [(tuner, n, s, budget) for n in names for s in range(seeds) if (n, s) not in done]
    SCRATCH.mkdir(exist_ok=True)
    for row in in_parallel(run, jobs) if jobs else []:
        with path_of(tuner, afresh).open("a") as out:
            print(json.dumps(row), file=out)


def kept(tuner: str, function: Callable[..., Any], jobs: list[tuple[Any, ...]]) -> list[Any]:
    """`function((tuner, *job))` for each job. Results are kept, so only missing ones are run."""
    folder = RECORDED if tuner.startswith("optuna") else SCRATCH
    path = folder / f"{function.__name__}-{tuner}.jsonl"
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    done = {tuple(job): result for job, result in rows}
    missing = [job for job in jobs if job not in done]
    folder.mkdir(exist_ok=True)
    for index, result in enumerate(in_parallel(function, [(tuner, *job) for job in missing])):
        done[missing[index]] = result
        with path.open("a") as out:
            print(json.dumps([missing[index], result]), file=out)
    return [done[job] for job in jobs]


def geometric_mean(values: np.ndarray, axis: int = 0) -> np.ndarray:
    return np.exp(np.log(values).mean(axis=axis))


def over_tasks(regrets: np.ndarray, solved: float) -> tuple[np.ndarray, np.ndarray]:
    """From regrets by task, seed and moment: the geometric mean, and its standard error."""

    def figure(runs: np.ndarray) -> np.ndarray:
        return geometric_mean(np.maximum(runs.mean(axis=1), solved))

    picks = np.random.default_rng(0).integers(regrets.shape[1], size=(500, *regrets.shape[:2], 1))
    return figure(regrets), np.std(
        [figure(np.take_along_axis(regrets, p, 1)) for p in picks], axis=0
    )


def save(figure: Any, name: str) -> None:
    PLOTS.mkdir(exist_ok=True)
    figure.savefig(PLOTS / f"{name}.png", dpi=80)


def print_table(heading: list[str], rows: Iterable[Iterable[Any]]) -> None:
    """In Markdown, ready for the docs."""
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(f"{x:.3g}" if isinstance(x, float) else str(x) for x in row), "|")
    print(flush=True)
