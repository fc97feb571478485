"""When to pick `convex` over `greedy`: the error of each, as the budget grows."""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np

from ..runs import in_parallel, print_table, save
from .driver import run
from .versus import TASKS

BUDGETS, SEEDS, ALGORITHMS = (100, 300, 1000, 3000), range(3), ("greedy", "convex")
NAMES = [
    "quadratic, d = 4",
    "quadratic, d = 20",
    "log-cosh, d = 8",
    "logistic, breast cancer, d = 8",
]


def measure(job: tuple[str, str, int]) -> float:
    name, algorithm, budget = job
    return np.mean([run({"name": algorithm}, TASKS[name](s), budget, s).error for s in SEEDS])


def main() -> None:
    errors = list(in_parallel(measure, list(product(NAMES, ALGORITHMS, BUDGETS))))
    by_task = dict(zip(NAMES, np.reshape(errors, (len(NAMES), 2, -1)), strict=True))
    rows = [[name, *(greedy / convex)] for name, (greedy, convex) in by_task.items()]
    print_table(["`greedy`'s error ÷ `convex`'s", *(f"{T:,} trials" for T in BUDGETS)], rows)
    plot, all_axes = plt.subplots(1, len(NAMES), figsize=(13, 3.3), layout="constrained")
    for (name, curves), axes in zip(by_task.items(), all_axes, strict=True):
        axes.loglog(BUDGETS, curves.T, "o-", label=ALGORITHMS)
        axes.set(title=name, xlabel="trials", ylabel="error")
    axes.legend()
    save(plot, "convex-or-greedy")


if __name__ == "__main__":
    main()
