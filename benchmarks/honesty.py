"""Whether `best` tells the truth: its intervals, its verdict on pure noise, and failing regions."""

import sys
import uuid
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from scipy import stats

import leadline

from . import problems
from .runs import in_parallel, print_table
from .tuners import client

FUNCTIONS = [
    *("bbob/2/3", "bbob/5/4", "bbob/6/3", "bbob/9/3", "bbob/11/4", "bbob/22/3", "bbob/1/6"),
    *("sfu/griewank/5/5", "sfu/levy/3/6", "sfu/ackley/3/3"),
]
UNSEEN = [f"bbob/{name}" for name in "3/2 4/3 7/4 8/2 12/3 13/5 14/4 16/2 17/3 21/2".split()]
TABLES = [
    "table/hpolib/slice_localization",
    "table/hpobench_mlp/segment",
    "table/nasbench201/imagenet",
]
NOISES = {"Gaussian": stats.norm(), "Student-t, 3 degrees": stats.t(3)}
LEVELS, BUDGETS, SEEDS = (0.1, 0.5, 2.0), (30, 80), 3
CUBE = {f"x{i}": leadline.Float(0, 1) for i in range(4)}
REGIONS: dict[str, Callable[[np.ndarray], float]] = {  # trials fail where this is positive
    "one parameter too high": lambda x: x[0] - 0.5,
    "a diagonal": lambda x: x[0] + x[1] - 1,
    "a curve": lambda x: x[0] * x[1] - 0.187,
}


def tuned(
    space: dict, objective: Callable[[dict], float], budget: int, seed: int, **options
) -> leadline.Study:
    study = client().study(uuid.uuid4().hex, space, budget=budget, seed=seed, **options)
    for trial in study:
        trial.tell(objective(trial.params))
    return study


def imported(
    space: dict, objective: Callable[[dict], float], count: int, seed: int, **options
) -> leadline.Study:
    study = client().study(uuid.uuid4().hex, space, seed=seed, **options)
    study.ask().tell(objective(options["baseline"]))
    rng = np.random.default_rng(seed)
    points = [problems.sample(space, rng) for _ in range(count)]
    study.add({"params": params, "value": objective(params)} for params in points)
    return study


def intervals(job: tuple, made: Callable[..., leadline.Study] = tuned) -> list[float]:
    """Covered, width over one measurement's, gain covered, and estimated over true noise."""
    name, kind, level, budget, _ = job
    rng = np.random.default_rng([1, *repr(job).encode()])
    problem = problems.load(name if kind is None else f"{name}/0")
    if kind is not None:
        sample = [problem.truth(problems.sample(problem.space, rng)) for _ in range(300)]
        scale = level * (np.quantile(sample, 0.1) - problem.optimum)

    def observe(params: dict) -> float:
        if kind is None:
            return problem.observe(params, rng)
        return problem.truth(params) + scale * NOISES[kind].rvs(random_state=rng)

    baseline = problems.sample(problem.space, rng)
    best = made(problem.space, observe, budget, int(rng.integers(2**31)), baseline=baseline).best()
    truth, (low, high) = problem.truth(best.params), best.recommended.interval
    repeats = [observe(best.params) for _ in range(300)]
    gain = problem.truth(baseline) - truth
    return [
        low <= truth <= high,
        (high - low) / (np.ptp(np.quantile(repeats, [0.05, 0.95])) or np.nan),
        best.gain.interval[0] <= gain <= best.gain.interval[1],
        best.noise / (np.std(repeats) or np.nan),
    ]


def first_results(job: tuple) -> list[float]:
    """Covered, and the errors of the value and of the best result, over a typical regret."""
    name, count, _ = job
    problem, rng = problems.load(name), np.random.default_rng([2, *repr(job).encode()])
    typical = np.median([problem.truth(problems.sample(problem.space, rng)) for _ in range(300)])
    observe = partial(problem.observe, rng=rng)
    best = tuned(problem.space, observe, count, int(rng.integers(2**31))).best()
    low, high = best.recommended.interval
    errors = [each.value - problem.truth(each.params) for each in (best.recommended, best.observed)]
    return [
        low <= problem.truth(best.params) <= high,
        *np.abs(errors) / (typical - problem.optimum),
    ]


def pure_noise(job: tuple) -> list[float]:
    kind, budget, seed = job
    rng = np.random.default_rng([budget, seed, len(kind)])
    best = tuned(CUBE, lambda _: NOISES[kind].rvs(random_state=rng), budget, seed).best()
    return [best.gain.evident, best.recommended.interval[0] <= 0 <= best.recommended.interval[1]]


def failing(job: tuple) -> list[float]:
    """A bowl whose centre is lost in the failing half, so that the best point is on its edge."""
    region, lost, seed = job
    centre = np.array([0.7, 0.6, 0.3, 0.8])

    def objective(params: dict) -> float:
        x = np.array(list(params.values()))
        return lost if REGIONS[region](x) > 0 else 0.3 + np.sum((x - centre) ** 2)

    study = tuned(CUBE, objective, 80, seed)
    plane = np.stack(np.meshgrid(*[np.linspace(0, 1, 2001)] * 2))
    floor = ((plane - centre[:2, None, None]) ** 2).sum(axis=0)[REGIONS[region](plane) <= 0].min()
    points = np.random.default_rng(0).random((200, 80, 4))
    values = np.where(REGIONS[region](points.T).T > 0, np.inf, ((points - centre) ** 2).sum(axis=2))
    later = np.mean([trial["value"] in (None, lost) for trial in study.trials()[20:]])
    regret = objective(study.best().params) - 0.3 - floor
    return [later, regret / (values.min(axis=1).mean() - floor)]


def grouped(function: Callable, groups: dict[tuple, list[tuple]]) -> dict[tuple, np.ndarray]:
    results = in_parallel(function, [job for jobs in groups.values() for job in jobs])
    return {group: np.array([next(results) for _ in jobs], float) for group, jobs in groups.items()}


def show_intervals() -> None:
    groups = {
        (kind, level): list(product(FUNCTIONS, [kind], [level], BUDGETS, range(SEEDS)))
        for kind, level in product(NOISES, LEVELS)
    }
    if all(map(problems.is_available, TABLES)):
        groups["training seeds", ""] = list(product(TABLES, [None], [0], BUDGETS, range(10)))
    rows = [
        [
            *group,
            len(r),
            r[:, 0].mean(),
            np.nanmedian(r[:, 1]),
            r[:, 2].mean(),
            np.nanmedian(r[:, 3]),
        ]
        for group, r in grouped(intervals, groups).items()
    ]
    heading = ["noise", "level", "studies", "value covered", "width ÷ one result's"]
    print_table([*heading, "gain covered", "noise ÷ truth"], rows)


def show_imported() -> None:
    groups = {
        (count,): list(product(FUNCTIONS, ["Gaussian"], LEVELS, [count], range(SEEDS)))
        for count in (30, 300, 1000)
    }
    results = grouped(partial(intervals, made=imported), groups)
    rows = [[*group, len(r), r[:, 0].mean(), r[:, 2].mean()] for group, r in results.items()]
    print_table(["random trials", "studies", "value covered", "gain covered"], rows)


def show_first_results() -> None:
    groups = {
        (level, count): list(product([f"{name}/{level}" for name in UNSEEN], [count], range(6)))
        for level, count in product((0, 0.5, 2), (6, 12))
    }
    rows = [
        [*group, len(r), r[:, 0].mean(), *np.median(r[:, 1:], axis=0)]
        for group, r in grouped(first_results, groups).items()
    ]
    heading = ["level", "trials", "studies", "value covered", "its error", "`observed`'s error"]
    print_table(heading, rows)


def show_pure_noise() -> None:
    groups = {(kind,): list(product([kind], BUDGETS, range(25))) for kind in NOISES}
    rows = [[*group, len(r), *r.mean(axis=0)] for group, r in grouped(pure_noise, groups).items()]
    print_table(["pure noise", "studies", "claims a gain", "value covered"], rows)


def show_failures() -> None:
    groups = {
        (region, f"{lost:g}"): list(product([region], [lost], range(20, 26)))
        for lost, region in product((np.nan, 1e6), REGIONS)
    }
    rows = [
        [*g, r[:, 0].mean(), r[:, 0].max(), r[:, 1].mean()]
        for g, r in grouped(failing, groups).items()
    ]
    heading = ["failing half", "reported as", "later trials that fail", "in the worst seed"]
    print_table([*heading, "regret ÷ random's"], rows)


def main() -> None:
    parts = {"intervals": show_intervals, "noise": show_pure_noise, "failures": show_failures}
    parts |= {"imported": show_imported, "first": show_first_results}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
