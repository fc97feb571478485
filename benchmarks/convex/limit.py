"""`convex` against the statistical limit, on rotated, offset and rescaled quadratics."""

import matplotlib.pyplot as plt
import numpy as np

from ..runs import in_parallel, print_table, save
from .driver import covered, run
from .tasks import shaped

LENGTHS = (3000, 10_000, 30_000)
CASES = [  # d, condition number, paired
    *((d, condition, False) for d in (2, 5, 20) for condition in (1, 10)),
    (10, 1000, False),
    (200, 10, False),
    (5, 10, True),
]


def measure(job: tuple[int, int, bool, int]) -> list[float]:
    """Error over the limit, and how often the two kinds of interval hold the truth."""
    d, condition, paired, trials = job
    rows = []
    first = 1000 * (trials + d) + 100 * condition  # shared noise would skew the coverage
    for seed in range(first, first + max(2, 70 // d)):
        task = shaped("quadratic", d, condition, seed, rescaled=True)
        outcome = run({"name": "convex", "paired": paired}, task, trials, seed)
        value, parameters = covered(task, outcome.advice)
        rows.append([outcome.error * trials / task.limit, parameters, np.nan if paired else value])
    return list(np.mean(rows, axis=0))


def main() -> None:
    results = np.reshape(
        list(in_parallel(measure, [(*c, T) for c in CASES for T in LENGTHS])), (len(CASES), -1, 3)
    )
    plot, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    rows = []
    for (d, condition, paired), result in zip(CASES, results, strict=True):
        label = f"d = {d}, condition {condition}" + ", paired" * paired
        axes.loglog(LENGTHS, result[:, 0], "o-", label=label)
        rows.append(
            [
                label,
                *result[:, 0],
                *(f"{share:.0%}".replace("nan%", "") for share in result[:, 1:].mean(axis=0)),
            ]
        )
    print_table(
        ["error ÷ limit", *(f"T = {T:,}" for T in LENGTHS), "parameters covered", "value covered"],
        rows,
    )
    axes.axhline(2, color="black", linestyle="--")
    axes.set(xlabel="T", ylabel="error ÷ limit")
    plot.legend(loc="outside right upper", fontsize="small")
    save(plot, "convex-limit")


if __name__ == "__main__":
    main()
