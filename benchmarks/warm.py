"""How a warm start from one earlier study of 60 trials changes a study's regret.

A related source is another data set with the same model. An unrelated one is that source with its
parameters' ranges and choices scrambled, so that it is just as sure of itself, and wrong. Regret is
as a share of a random point's median; the figure is the geometric mean over tasks.
"""

import argparse
import uuid

import matplotlib.pyplot as plt
import numpy as np

from leadline_server.algorithms.encoding import Encoding
from leadline_server.domain.space import Space

from . import problems
from .floors import regrets
from .runs import kept, over_tasks, print_table, save
from .tuners import client

TRIALS, EVERY, SOLVED = 60, 5, 0.002
STARTS = ("cold", "related", "unrelated")
TASKS = {  # a family, then the source and the target
    "held-out": [
        "table/hpolib slice_localization parkinsons_telemonitoring",
        "table/hpolib parkinsons_telemonitoring slice_localization",
        "table/hpobench_mlp segment phoneme",
        "table/hpobench_mlp australian kc1",
        "table/nasbench201 cifar10 imagenet",
        "yahpo/lcbench 7593 168331",
        "yahpo/lcbench 167149 167184",
        "yahpo/lcbench 146212 189862",
        "yahpo/rbv2_xgboost 1501 40499",
        "yahpo/rbv2_ranger 42 1501",
        "yahpo/rbv2_rpart 40499 1501",
    ],
    "development": [
        "table/hpolib naval_propulsion protein_structure",
        "table/hpolib protein_structure naval_propulsion",
        "table/hpobench_mlp credit_g vehicle",
        "table/nasbench201 cifar10 cifar100",
        "yahpo/lcbench 189873 167168",
        "yahpo/lcbench 168330 189906",
        "yahpo/lcbench 3945 167152",
        "yahpo/rbv2_xgboost 12 16",
        "yahpo/rbv2_rpart 12 14",
    ],
}


def scrambled(problem: problems.Problem, seed: int) -> problems.Problem:
    """Each parameter's range is turned round by a random amount, and mirrored."""
    encoding, rng = Encoding(Space(problem.space)), np.random.default_rng([seed, 3])
    shifts = rng.random(encoding.size)

    def moved(params: problems.Params) -> problems.Params:
        return encoding.decode(encoding.nearest((shifts - encoding.encode([params])) % 1)[0])

    return problems.Problem(
        problem.space, problem.truth, lambda params, rng: problem.observe(moved(params), rng)
    )


def tuned(
    problem: problems.Problem, seed: int, sources: list[str], every: int = EVERY
) -> tuple[str, list[float]]:
    name, rng, curve = uuid.uuid4().hex, np.random.default_rng([seed, 1]), []
    study = client().study(name, problem.space, seed=seed, budget=TRIALS, warm_start=sources)
    for count, trial in enumerate(study, 1):
        trial.tell(problem.observe(trial.params, rng))
        if count % every == 0:
            curve.append(problem.truth(study.best().params))
    return name, curve


def warm(job: tuple[str, str, int]) -> list[float]:
    start, task, seed = job
    family, *names = task.split()
    source, target = (problems.load(f"{family}/{name}") for name in names)
    source = scrambled(source, seed) if start == "unrelated" else source
    sources = [] if start == "cold" else [tuned(source, 1000 + seed, [], every=TRIALS)[0]]
    return tuned(target, seed, sources)[1]


def typical(name: str) -> float:
    problem, rng = problems.load(name), np.random.default_rng(0)
    return np.median([problem.truth(problems.sample(problem.space, rng)) for _ in range(500)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=TASKS, default="held-out")
    parser.add_argument("--seeds", type=int, default=32)
    arguments = parser.parse_args()
    tasks, seeds, rows = TASKS[arguments.tasks], arguments.seeds, []
    figure, axes = plt.subplots(figsize=(6, 3.8), layout="constrained")
    targets = ["{}/{}".format(*task.split()[::2]) for task in tasks]
    jobs = [(task, seed) for task in tasks for seed in range(seeds)]
    values = {
        start: np.reshape(kept(start, warm, jobs), (len(tasks), seeds, -1)) for start in STARTS
    }
    values["typical"] = np.reshape(list(map(typical, targets)), (-1, 1, 1))
    regret = regrets(targets, values)
    for start in STARTS:
        curve, error = over_tasks(regret[start] / regret["typical"], SOLVED)
        rows.append([start, *(f"{curve[i]:.3f} ± {error[i]:.3f}" for i in (1, 2, 3, 5, 7, 11))])
        axes.errorbar(range(EVERY, TRIALS + 1, EVERY), curve, error, label=start)
    print_table(["start", "10 trials", "15", "20", "30", "40", "60"], rows)
    axes.set(xlabel="trials", ylabel="regret", yscale="log")
    axes.legend()
    save(figure, "warm")


if __name__ == "__main__":
    main()
