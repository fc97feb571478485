"""A suggest and a report over HTTP with 10 parameters, beside `random`'s, early and late."""

import tempfile
from functools import partial

import matplotlib.pyplot as plt
from tests.support.servers import TOKEN, ServerProcess

import leadline

from ..filling import fill
from ..latency import milliseconds, objective
from ..runs import print_table, save

ALGORITHMS, SIZES, ROUNDS, PAIRS = ("random", "convex", "one-point"), (100, 100_000), 10, 50
BATCH = 100
SPACE = {f"x{i}": leadline.Float(0, 1) for i in range(10)}


def pair(study: leadline.Study) -> None:
    trial = study.ask()
    trial.tell(objective(trial.params))


def batch(study: leadline.Study) -> None:
    trials = study.ask_batch(BATCH)
    study.tell_batch(trials, [objective(trial.params) for trial in trials])


def main() -> None:
    names = [f"{algorithm}.{size}" for size in SIZES for algorithm in ALGORITHMS]
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            algorithm, size = name.split(".")
            fill(
                f"{folder}/a.db",
                {"name": name, "space": SPACE, "algorithm": algorithm},
                int(size),
                objective,
            )
        with ServerProcess(f"{folder}/a.db") as server:
            studies = {name: leadline.Client(server.url, TOKEN).study(name) for name in names}
            calls = {name: partial(pair, study) for name, study in studies.items()}
            first = {name: milliseconds(call) for name, call in calls.items()}
            # In turns, so that a busy moment falls on all alike.
            rounds = [
                {n: milliseconds(call, PAIRS) for n, call in calls.items()} for _ in range(ROUNDS)
            ]
            batched = {n: milliseconds(partial(batch, studies[n]), ROUNDS) / BATCH for n in names}
    mean = {name: sum(times[name] for times in rounds) / ROUNDS for name in names}
    ratio = {name: mean[name] / mean[f"random.{name.split('.')[1]}"] for name in names}
    rows = [[*n.split("."), mean[n], ratio[n], batched[n], round(first[n])] for n in names]
    times = ["pair, ms", "÷ `random`'s", f"in batches of {BATCH}, ms"]
    print_table(["algorithm", "trials", *times, "first pair after a restart, ms"], rows)
    plot, axes = plt.subplots(figsize=(7, 2.5), layout="constrained")
    axes.barh([name.replace(".", " at trial ") for name in names], mean.values())
    axes.set(xlabel="milliseconds for a suggest and a report")
    save(plot, "convex-cost")


if __name__ == "__main__":
    main()
