"""`convex` against SPSA, CMA-ES and TBPSA: final error, regret, and regret while the level drifts.

SPSA gets the best of 12 gains for each task and figure, judged on the very runs that are shown.
"""

from dataclasses import replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from ..runs import in_parallel, print_table, save
from . import peers
from .driver import run
from .tasks import logistic, shaped

TRIALS, SEEDS, DRIFT = 10_000, range(100, 116), 5.0
TASKS = {
    "quadratic, d = 4": partial(shaped, "quadratic", 4, 1),
    "quadratic, d = 20": partial(shaped, "quadratic", 20, 10),
    "log-cosh, d = 8": partial(shaped, "log-cosh", 8, 10),
    "Huber, d = 6": partial(shaped, "Huber", 6, 10),
    "logistic, breast cancer, d = 8": lambda seed: logistic("breast cancer", 8),
    "logistic, iris, d = 4": lambda seed: logistic("iris", 4),
    "logistic, digits, d = 6": lambda seed: logistic("digits", 6),
}
FIGURES = ("error", "regret", "regret under drift")
TUNERS = ("convex", "SPSA, gain tuned", "CMA-ES", "TBPSA", "SPSA, radius tuned too")


def measure(job: tuple[str, int]) -> np.ndarray:
    """The three figures of `convex`, CMA-ES, TBPSA, and each setting of SPSA."""
    name, seed = job
    still = TASKS[name](seed)
    drifting = replace(still, drift=DRIFT)
    live = {"name": "convex", "goal": "regret"}
    ours = [run({"name": "convex"}, still, TRIALS, seed).error]
    rows = [ours + [run(live, task, TRIALS, seed).regret for task in (still, drifting)]]
    for peer in (peers.cma, peers.tbpsa, peers.spsa):
        both = zip(peer(still, TRIALS, seed), peer(drifting, TRIALS, seed), strict=True)
        rows += [[calm.error, calm.regret, moving.regret] for calm, moving in both]
    return np.array(rows)


def main() -> None:
    results = np.array(list(in_parallel(measure, [(name, s) for name in TASKS for s in SEEDS])))
    means = results.reshape(len(TASKS), len(SEEDS), -1, len(FIGURES)).mean(axis=1)
    by_gain, by_both = means[:, 3 : 3 + len(peers.GAINS)].min(axis=1), means[:, 3:].min(axis=1)
    table = np.stack([means[:, 0], by_gain, means[:, 1], means[:, 2], by_both], axis=1)
    plot, all_axes = plt.subplots(1, 3, figsize=(13, 3.5), sharey=True, layout="constrained")
    for figure, values, axes in zip(FIGURES, np.moveaxis(table, 2, 0), all_axes, strict=True):
        rows = [
            [name, *row, f"{row[1:4].min() / row[0]:.1f}x"]
            for name, row in zip(TASKS, values, strict=True)
        ]
        print_table([figure, *TUNERS, "lead over the first three"], rows)
        for tuner, column, marker in zip(TUNERS, values.T, "o^sD+", strict=True):
            axes.semilogx(column, list(TASKS), marker, label=tuner)
        axes.set(xlabel=figure)
    plot.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    save(plot, "convex-versus")


if __name__ == "__main__":
    main()
