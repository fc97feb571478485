"""The published loop against GP-EI (Optuna's GP sampler) as dimension grows, in one run."""

import matplotlib.pyplot as plt
import numpy as np

from .runs import print_table, read, record, save

FUNCTIONS, DIMENSIONS, BUDGET, SEEDS = ("ackley", "levy", "rastrigin"), (2, 8, 32), 80, 2
TUNERS = [
    "optuna-gp",
    "greedy-mlp-fixed",
    "greedy-mlp",
    "greedy-mlp-noise",
    "greedy-mlp-warm",
    "greedy",
]
FIGURES = {
    "simple regret ÷ random's": lambda run: run["curve"][-1],
    "cumulative regret ÷ random's": lambda run: run["mean_tried"],
    "milliseconds a trial": lambda run: 1000 * run["wall_s"] / BUDGET,
}


def names(dimension: int) -> list[str]:
    return [f"sfu/{function}/{dimension}/{dimension}/0" for function in FUNCTIONS]


def figure_of(tuner: str, dimension: int, title: str) -> float:
    def by_problem(tuner: str) -> np.ndarray:
        runs = read(tuner, afresh=True)
        return np.array([np.mean(list(map(FIGURES[title], runs[n]))) for n in names(dimension)])

    shares = by_problem(tuner) / (by_problem("random") if "÷" in title else 1)
    return float(np.exp(np.log(shares).mean()))


def main() -> None:
    problems = [name for dimension in DIMENSIONS for name in names(dimension)]
    record("random", problems, BUDGET, 20, afresh=True)
    for tuner in TUNERS:
        record(tuner, problems, BUDGET, SEEDS, afresh=True)
    figure, all_axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
    for title, axes in zip(FIGURES, all_axes, strict=True):
        rows = [[tuner, *(figure_of(tuner, d, title) for d in DIMENSIONS)] for tuner in TUNERS]
        print_table([title, *(f"d = {d}" for d in DIMENSIONS)], rows)
        for tuner, *values in rows:
            axes.loglog(DIMENSIONS, values, "o-", label=tuner)
        axes.set(title=title, xlabel="dimension")
        axes.set_xticks(DIMENSIONS, map(str, DIMENSIONS))
        axes.set_xticks([], minor=True)
    all_axes[0].legend(fontsize="small")
    save(figure, "published-loop")


if __name__ == "__main__":
    main()
