"""How often the 90% intervals of `convex` hold the truth, in short studies and off quadratics."""

from functools import partial

import numpy as np

from ..runs import in_parallel, print_table
from .driver import covered, run
from .tasks import SHAPES, logistic, shaped

LENGTHS, SEEDS = (100, 300, 1000), 40
TASKS = {
    **{shape: partial(shaped, shape, 3, 10) for shape in SHAPES},
    "logistic, wine": lambda seed: logistic("wine", 3),
}


def measure(job: tuple[str, int, int]) -> list[float]:
    """For the value, the parameters and the gain, which is NaN where none is given."""
    name, trials, seed = job
    task = TASKS[name](seed)
    advice = run({"name": "convex"}, task, trials, seed).advice
    value = task.expected(2 * advice.point[None] - 1)[0]
    typical = task.expected(np.random.default_rng(0).uniform(-1, 1, (100_000, task.d))).mean()
    return [
        *covered(task, advice),
        advice.gain.interval[0] <= typical - value <= advice.gain.interval[1]
        if advice.gain
        else np.nan,
    ]


def main() -> None:
    cases = [(name, trials) for name in TASKS for trials in LENGTHS for _ in range(SEEDS)]
    jobs = [(*case, seed) for seed, case in enumerate(cases, 1000)]  # so that none shares noise
    results = np.reshape(list(in_parallel(measure, jobs)), (len(TASKS), len(LENGTHS), -1, 3))
    rows = []
    for name, (values, parameters, gains) in zip(TASKS, np.moveaxis(results, 3, 1), strict=True):
        shares = [", ".join(f"{x:.0%}" for x in each.mean(axis=1)) for each in (values, parameters)]
        rows.append([name, *shares, f"{np.nansum(gains):.0f} of {np.isfinite(gains).sum()}"])
    print_table(["task", "value covered", "parameters covered", "gains covered"], rows)


if __name__ == "__main__":
    main()
