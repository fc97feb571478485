"""Accuracy against training time or model size, on the recorded tables.

Both figures are of what a tuner reports after so many trials, scored by the mean over seeds in the
table. With two objectives that is the share of the true front's hypervolume that its front lacks;
the reference point is the table's median in each. Under a constraint, which a quarter of the table
meets, it is the regret of its answer as a share of the median feasible point's. An answer that
breaks the constraint scores 1.
"""

import argparse
import uuid
from functools import cache

import matplotlib.pyplot as plt
import moocore
import numpy as np

from . import problems
from .peers import Optuna
from .problems import Params, Space
from .runs import EVERY, geometric_mean, kept, print_table, save
from .tuners import client

TRIALS, FEASIBLE, SOLVED = 100, 0.25, 0.001
TASKS = {  # each names its cost
    "held-out": [
        "hpolib/parkinsons_telemonitoring/train_time",
        "hpolib/slice_localization/model_size",
        "hpobench_mlp/phoneme/train_time",
        "hpobench_mlp/kc1/train_time",
        "hpobench_mlp/segment/train_time",
        "nasbench201/cifar10/model_size",
        "nasbench201/imagenet/train_time",
    ],
    "development": [
        "hpolib/protein_structure/train_time",
        "hpolib/naval_propulsion/model_size",
        "hpobench_mlp/vehicle/train_time",
        "hpobench_mlp/credit_g/train_time",
        "nasbench201/cifar100/model_size",
    ],
}
SAMPLERS = {"optuna-tpe": "TPESampler", "optuna-nsga2": "NSGAIISampler", "optuna-gp": "GPSampler"}


class Ours:
    def __init__(self, space: Space, seed: int, limit: float | None) -> None:
        fields = {"objectives": {"loss": "minimize", "cost": "minimize"}}
        fields = fields if limit is None else {"constraints": [f"cost <= {limit!r}"]}
        self.study = client().study(uuid.uuid4().hex, space, seed=seed, budget=TRIALS, **fields)

    def ask(self) -> Params:
        self.trial = self.study.ask()
        return self.trial.params

    def tell(self, loss: float, cost: float) -> None:
        self.trial.tell(loss, metrics={"cost": cost})

    def answers(self) -> list[Params]:
        best = self.study.call("GET", "/best")
        return [each["params"] for each in best["front"] or [best["recommended"]] if each]


class Peer(Optuna):
    def __init__(self, sampler: str, space: Space, seed: int, limit: float | None) -> None:
        directions = ["minimize"] * (2 if limit is None else 1)
        super().__init__(sampler, space, seed, TRIALS, directions=directions)
        self.limit, self.tried = limit, []

    def ask(self) -> Params:
        self.tried.append(super().ask())
        return self.tried[-1]

    def tell(self, loss: float, cost: float) -> None:
        if self.limit is not None:
            self.trial.set_constraint("cost", cost - self.limit)
        self.study.tell(self.trial, [loss, cost] if self.limit is None else loss)

    def answers(self) -> list[Params]:
        return [self.tried[trial.number] for trial in self.study.best_trials]


@cache
def means(task: str) -> np.ndarray:
    """A row of loss and cost for each configuration."""
    collection, name, cost = task.split("/")
    tables = (problems.table(collection, name, metric) for metric in (None, cost))
    return np.column_stack([np.nanmean(table, axis=-1).ravel() for table in tables])


def shortfall(task: str, found: np.ndarray, limit: float | None) -> float:
    everything = means(task)
    if limit is None:
        corner = np.median(everything, axis=0)
        whole = moocore.hypervolume(everything, ref=corner)
        return 1 - moocore.hypervolume(found, ref=corner) / whole
    feasible = everything[everything[:, 1] <= limit, 0]
    if not len(found) or found[0, 1] > limit:
        return 1.0
    return min(1.0, (found[0, 0] - feasible.min()) / (np.median(feasible) - feasible.min()))


def tradeoff(job: tuple[str, str, bool, int]) -> list[float]:
    label, task, constrained, seed = job
    both = [problems.load(f"table/{name}") for name in (task.rpartition("/")[0], task)]
    limit = float(np.quantile(means(task)[:, 1], FEASIBLE)) if constrained else None
    arguments = both[0].space, seed, limit
    tuner = Peer(SAMPLERS[label], *arguments) if label in SAMPLERS else Ours(*arguments)
    rng, curve = np.random.default_rng([seed, 1]), []
    for count in range(1, TRIALS + 1):
        params = tuner.ask()
        tuner.tell(*(problem.observe(params, rng) for problem in both))
        if count % EVERY == 0:
            found = [[problem.truth(params) for problem in both] for params in tuner.answers()]
            curve.append(round(shortfall(task, np.array(found), limit), 6))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuners", nargs="*", default=["greedy", *SAMPLERS])
    parser.add_argument("--tasks", choices=TASKS, default="held-out")
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    tasks, seeds = TASKS[arguments.tasks], range(arguments.seeds)
    figure, all_axes = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for constrained, title in enumerate(["hypervolume lacking", "regret under a constraint"]):
        jobs = [(task, bool(constrained), seed) for task in tasks for seed in seeds]
        runs = np.array([kept(tuner, tradeoff, jobs) for tuner in arguments.tuners])
        curves = runs.reshape(len(runs), len(tasks), len(seeds), -1).mean(axis=2)
        overall = geometric_mean(np.maximum(curves, SOLVED), axis=1)
        named = [*zip(tasks, curves.swapaxes(0, 1), strict=True), ("geometric mean", overall)]
        rows = [[name, each[0, TRIALS // EVERY // 2 - 1], *each[:, -1]] for name, each in named]
        print_table([title, f"{arguments.tuners[0]} at half", *arguments.tuners], rows)
        for tuner, curve in zip(arguments.tuners, overall, strict=True):
            all_axes[constrained].semilogy(range(EVERY, TRIALS + 1, EVERY), curve, label=tuner)
        all_axes[constrained].set(xlabel="trials", ylabel=title)
    all_axes[0].legend()
    save(figure, "tradeoffs")


if __name__ == "__main__":
    main()
