"""Early stopping on lcbench, at equal epochs.

Regret is the answer's final accuracy below the task's best, in points, averaged over seeds. The
figure shown is the geometric mean over tasks.
"""

import argparse
import uuid

import matplotlib.pyplot as plt
import numpy as np

from . import problems
from .floors import regrets
from .peers import Optuna
from .problems import Params, Space
from .runs import kept, over_tasks, print_table, save
from .tuners import client

STEPS, EPOCHS, CHECKS, SOLVED = 52, 52 * 40, 8, 0.02
PEER_SEEDS = 6  # they are slow, and far behind
TASKS = {
    "held-out": "7593 126025 146212 167149 167161 167184 167190 167201 168331 168908 189862 189908",
    "development": "3945 34539 126026 126029 167104 167152 167168 167181 167185 167200 168329"
    " 168330 168335 168868 168910 189354 189865 189866 189873 189905 189906 189909",
}


class Ours:
    def __init__(self, rule: str | dict, space: Space, seed: int, steps: int) -> None:
        self.study = client().study(
            uuid.uuid4().hex, space, seed=seed, max_steps=steps, stopping=rule
        )

    def ask(self) -> Params:
        self.trial = self.study.ask(heartbeat=False)
        return self.trial.params

    def report(self, step: int, value: float) -> bool:
        return self.trial.report(value, step=step)

    def tell(self, params: Params, value: float) -> None:
        self.trial.tell(value)

    def recommend(self) -> Params:
        return self.study.best().params


class Peer(Optuna):
    def __init__(self, pruner: str, space: Space, seed: int, steps: int) -> None:
        from optuna.pruners import HyperbandPruner, MedianPruner

        made = MedianPruner() if pruner == "optuna-median" else HyperbandPruner(max_resource=steps)
        super().__init__("TPESampler", space, seed, 0, pruner=made)

    def report(self, step: int, value: float) -> bool:
        from optuna.trial import TrialState

        self.trial.report(value, step)
        if stop := self.trial.should_prune():
            self.study.tell(self.trial, state=TrialState.PRUNED)
        return stop


def stopping(job: tuple[str, str, int]) -> list[float]:
    """The answer's value after each equal share of the epochs."""
    label, task, seed = job
    problem = problems.load(task)
    tuner = (Peer if label.startswith("optuna") else Ours)(label, problem.space, seed, STEPS)
    curve, step = [], 0
    for spent in range(1, EPOCHS + 1):
        if step == 0:
            params = tuner.ask()
        step += 1
        value = problem.truth(params | {"epoch": step})
        if step == STEPS:
            tuner.tell(params, value)
        if step == STEPS or (label != "off" and tuner.report(step, value)):
            step = 0
        if spent % (EPOCHS // CHECKS) == 0:
            curve.append(round(problem.truth(tuner.recommend()), 4))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everyone = ["forecast", "off", "optuna-median", "optuna-hyperband"]
    parser.add_argument("tuners", nargs="*", default=everyone)
    parser.add_argument("--tasks", choices=TASKS, default="held-out")
    parser.add_argument("--seeds", type=int, default=16)
    arguments = parser.parse_args()
    tasks = [f"yahpo/lcbench/{task}" for task in TASKS[arguments.tasks].split()]
    figure, axes = plt.subplots(figsize=(6, 3.8), layout="constrained")
    epochs, rows = np.arange(1, CHECKS + 1) * EPOCHS // CHECKS, []
    runs = {}
    for tuner in arguments.tuners:
        seeds = min(arguments.seeds, PEER_SEEDS) if tuner.startswith("optuna") else arguments.seeds
        jobs = [(task, seed) for task in tasks for seed in range(seeds)]
        runs[tuner] = np.reshape(kept(tuner, stopping, jobs), (len(tasks), -1, CHECKS))
    for tuner, regret in regrets(tasks, runs).items():
        curve, error = over_tasks(regret, SOLVED)
        rows.append([tuner, *(f"{curve[i]:.2f} ± {error[i]:.2f}" for i in (1, 3, 7))])
        axes.semilogy(epochs, curve, "--" if tuner.startswith("optuna") else "-", label=tuner)
    print_table(["rule", *(f"{count:,} epochs" for count in epochs[[1, 3, 7]])], rows)
    axes.set(xlabel="epochs", ylabel="regret, points of accuracy")
    axes.legend(fontsize="small")
    save(figure, "stopping")


if __name__ == "__main__":
    main()
