"""A suggest and a report of `greedy` over HTTP, beside Optuna in memory, as a study grows.

Each starts from the same random history of a noisy bowl. The first pair, which builds whatever
caches there are, is timed apart from the mean of the following ones.
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tests.support.servers import TOKEN, ServerProcess

import leadline

from .runs import print_table

CASES = [  # trials, parameters, and the peer with how many of its pairs to time
    (100, 12, "GPSampler", 30),
    (1_000, 12, "GPSampler", 3),
    (10_000, 12, "TPESampler", 10),
    (100_000, 12, None, 0),
    (250, 200, None, 0),
    (10_000, 200, None, 0),
]
rng = np.random.default_rng(0)


def objective(params: dict) -> float:
    x = np.array(list(params.values()))
    return float(np.sum((x - 0.3) ** 2 / (1 + np.arange(len(x)))) + rng.normal(0, 0.01))


def past(trials: int, parameters: int) -> list[dict]:
    points = [
        {f"x{i}": x for i, x in enumerate(row)} for row in rng.random((trials, parameters)).tolist()
    ]
    return [{"params": params, "value": objective(params)} for params in points]


def milliseconds(action: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        action()
    return 1000 * (time.perf_counter() - start) / repeats


def peak_megabytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def ours(history: list[dict], pairs: int, device: str = "cpu") -> list[float]:
    """The first pair, the later pairs, `best`, a batch of 64, and the server's memory."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(f"{folder}/a.db", "--device", device) as server,
    ):
        space = dict.fromkeys(history[0]["params"], leadline.Float(0, 1))
        study = leadline.Client(server.url, TOKEN).study("latency", space, seed=0)
        for start in range(0, len(history), 1000):
            study.add(history[start : start + 1000])

        def pair() -> None:
            trial = study.ask()
            trial.tell(objective(trial.params))

        times = [milliseconds(pair), milliseconds(pair, pairs), milliseconds(study.best)]
        return [
            *times,
            milliseconds(lambda: study.ask_batch(64)),
            peak_megabytes(server.process.pid),
        ]


def theirs(history: list[dict], sampler: str, pairs: int) -> float:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = dict.fromkeys(history[0]["params"], optuna.distributions.FloatDistribution(0, 1))
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=0))
    study.add_trials(optuna.trial.create_trial(**trial, distributions=space) for trial in history)

    def pair() -> None:
        trial = study.ask(space)
        study.tell(trial, objective(trial.params))

    pair()
    return milliseconds(pair, pairs)


def main() -> None:
    warnings.simplefilter("ignore")
    rows = []
    for trials, parameters, sampler, peer_pairs in CASES:
        history = past(trials, parameters)
        first, pair, best, batch, memory = ours(history, 30 if trials < 1000 else 128)
        peer = theirs(history, sampler, peer_pairs) if sampler else None
        versus = [f"{peer:.0f} ({sampler})", f"{peer / pair:.1f}x"] if peer else ["", ""]
        rows.append(
            [f"{trials:,}", parameters, pair, *versus, *map(round, (first, best, batch)), memory]
        )
    heading = ["trials", "parameters", "pair, ms", "Optuna, ms", "faster by", "first pair, ms"]
    print_table([*heading, "`best`, ms", "batch of 64, ms", "peak MB"], rows)


if __name__ == "__main__":
    main()
