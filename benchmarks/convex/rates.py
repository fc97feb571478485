"""`one-point` against the paper's rates, and against its lower bounds on their hard instances."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize_scalar

from ..runs import in_parallel, print_table, save
from .driver import Function, Task, run

SEEDS = 16
LENGTHS, DIMENSIONS = (1000, 3000, 10_000, 30_000), (4, 8, 16)
QUADRATIC = {"name": "one-point", "radius": 1}
SMOOTH = {"name": "one-point", "schedule": "smooth", "value_bound": 1.2}


def noisy(function: Function, optimum: np.ndarray) -> Task:
    """With the noise of the lower bounds, whose standard deviation is max(1, ‖w‖²)."""

    def observe(w: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return function(w) + np.maximum(1, np.sum(w * w, axis=1)) * rng.standard_normal(len(w))

    return Task(optimum, lambda w: function(w) - function(optimum[None]), observe, bound=1.5)


def quadratic(e: np.ndarray) -> Task:
    return noisy(lambda w: np.sum(w * w, axis=1) / 2 - w @ e, e)


def flattening(e: np.ndarray) -> Task:
    share = minimize_scalar(lambda c: c * c - c / (1 + c * c), (0, 1)).x
    return noisy(lambda w: np.sum(w * w - e * w / (1 + (w / e) ** 2), axis=1), share * e)


def ridge(signs: np.ndarray) -> Task:
    """A measurement is the squared error on one unit-length row, plus ‖w‖²/2."""
    d, truth = len(signs), signs / np.sqrt(len(signs)) / 2
    optimum = truth * 2 / (d + 2)

    def observe(w: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        x = rng.standard_normal(w.shape)
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        errors = np.sum((w - truth) * x, axis=1) + rng.standard_normal(len(w))
        return errors**2 + np.sum(w * w, axis=1) / 2

    return Task(optimum, lambda w: (0.5 + 1 / d) * np.sum((w - optimum) ** 2, axis=1), observe, 2.0)


def easy(signs: np.ndarray, T: int) -> Task:
    return quadratic(0.3 * signs / np.sqrt(len(signs)))


def within_a_ball(signs: np.ndarray, T: int) -> Task:
    """The paper's domain has one size in any dimension, so the box must narrow as d grows."""
    return replace(easy(signs, T), bound=2 / np.sqrt(len(signs)))


BY_T, BY_D = [(4, T) for T in LENGTHS], [(d, 20_000) for d in DIMENSIONS]
RIDGE = {"name": "one-point", "ridge": 1}
# The algorithm, its task, the figure, the (d, T) to run, the paper's slope, and its floor.
PANELS = {
    "quadratic, by T": (QUADRATIC, easy, "error", BY_T, -1, None),
    "quadratic, by d": (QUADRATIC, within_a_ball, "error", BY_D, 2, None),
    "ridge, by d": (RIDGE, lambda signs, T: ridge(signs), "error", BY_D, 1, None),
    "smooth, by T": (SMOOTH, easy, "regret", BY_T, -0.5, None),
    "hard quadratic, error": (
        QUADRATIC, lambda s, T: quadratic(s * min(len(s) ** -0.5, np.sqrt(len(s) / (4 * T)))),
        "error", BY_T, -1, lambda d, T: 0.01 * min(1, d * d / T),
    ),
    "hard quadratic, regret": (
        SMOOTH, lambda s, T: quadratic(s * T**-0.25 / 2),
        "regret", BY_T, -0.5, lambda d, T: 0.02 * min(1, d / np.sqrt(T)),
    ),
    "hard smooth, error": (
        SMOOTH | {"smoothness": 3.5, "strong_convexity": 0.5},
        lambda s, T: flattening(s * T**-0.25),
        "error", BY_T, -0.5, lambda d, T: 0.004 * min(1, d / np.sqrt(T)),
    ),
}  # fmt: skip


def measure(job: tuple[str, int, int]) -> float:
    title, d, T = job
    algorithm, make_task, figure, *_ = PANELS[title]
    signs = np.random.default_rng(d).choice([-1.0, 1.0], (SEEDS, d))
    outcomes = [run(algorithm, make_task(s, T), T, seed) for seed, s in enumerate(signs)]
    return float(np.mean([getattr(outcome, figure) for outcome in outcomes]))


def main() -> None:
    results = in_parallel(measure, [(t, *size) for t, panel in PANELS.items() for size in panel[3]])
    plot, all_axes = plt.subplots(2, 4, figsize=(14, 6.5), layout="constrained")
    all_axes[1, 3].remove()
    rows = []
    for (title, (_, _, figure, sizes, slope, floor)), axes in zip(
        PANELS.items(), all_axes.flat, strict=False
    ):
        xs, ys = np.array(sizes)[:, int(sizes is BY_T)], np.array([next(results) for _ in sizes])
        fitted = np.polyfit(np.log(xs), np.log(ys), 1)
        axes.loglog(xs, ys, "o", label="one-point")
        axes.loglog(xs, np.exp(np.polyval(fitted, np.log(xs))), label=f"slope {fitted[0]:.2f}")
        above = ""
        if floor:
            floors = np.array([floor(*size) for size in sizes])
            axes.loglog(xs, floors, "k--", label="lower bound")
            above = f"{min(ys / floors):.0f} to {max(ys / floors):.0f}"
        axes.set(title=title, xlabel="T" if sizes is BY_T else "d", ylabel=figure)
        axes.legend()
        rows.append([title, figure, slope, f"{fitted[0]:.2f}", above])
    print_table(["task", "figure", "paper's slope", "fitted slope", "÷ lower bound"], rows)
    save(plot, "one-point-rates")


if __name__ == "__main__":
    main()
