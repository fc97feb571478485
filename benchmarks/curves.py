"""Steps saved against the chance of stopping the winner, on recorded learning curves.

A study is 60 random runs of one task, in random order, and its winner has the best final value.
Every rule sees the same studies. Leadline's is called as the service calls it, without HTTP.
"""

import argparse
import json
import warnings
from functools import cache

import matplotlib.pyplot as plt
import numpy as np

from leadline_server.algorithms.encoding import Encoding
from leadline_server.algorithms.history import History, Record
from leadline_server.algorithms.interface import Setting
from leadline_server.algorithms.stopping import Stopper
from leadline_server.domain.definition import Definition
from leadline_server.domain.stopping import is_checkpoint

from .problems import DATA, Params, Space, space_of
from .runs import kept, print_table, save

RUNS = 60
# From bold to timid: our `chance`, the median's warm-up steps, and Hyperband's first rung.
SETTINGS = {
    "forecast": [0.3, 0.1, 0.03, 0.01, 0.003, 0.0005],
    "optuna-median": [0, 3, 6, 12],
    "optuna-hyperband": [1, 3, 6, 12],
}


@cache
def load(name: str) -> tuple[Space, list[Params], list[np.ndarray], np.ndarray]:
    """A space, and each run's parameters, curve and final value. A curve ends where it diverges."""
    collection, task = name.split("/")
    meta = json.loads((DATA / collection / "space.json").read_text())
    data = np.load(DATA / collection / f"{task}.npz")
    if collection == "taskset":
        space, curves = space_of(meta["parameters"]), data["valid_loss"][:, 1:]
        rows, finals = data["X"].tolist(), np.nan_to_num(curves[:, -1], nan=np.inf, posinf=np.inf)
    else:
        space, curves = space_of(meta["tasks"][task]["parameters"]), data["perplexity"]
        rows = zip(*(data[parameter].tolist() for parameter in space), strict=True)
        finals = np.nanmin(curves, axis=1)
    curves = [curve[np.isfinite(curve).cumprod() > 0].astype(float) for curve in curves]
    return space, [dict(zip(space, row, strict=True)) for row in rows], curves, finals.astype(float)


def ours(chance: float, name: str, order: np.ndarray) -> list[int]:
    """How many steps each run gets."""
    space, params, curves, finals = load(name)
    longest = max(map(len, curves))
    rule = {"name": "forecast", "chance": chance}
    definition = Definition(space=space, max_steps=longest, stopping=rule)
    encoding = Encoding(definition.space)
    history, stopper = History(encoding), Stopper(definition, encoding, Setting(0))
    used = []
    for number, row in enumerate(order):
        point, curve, checkpoints, step = encoding.encode([params[row]])[0], curves[row], [], 0
        state = "complete" if np.isfinite(finals[row]) else "failed"
        for step in range(1, len(curve) + 1):
            if is_checkpoint(definition.stopping, checkpoints, step):
                since = checkpoints[-1][0] if checkpoints else 0
                checkpoints.append([step, curve[since:step].mean()])
                if step < len(curve) and stopper.verdict(history, point, checkpoints):
                    state = "pruned"
                    break
        used.append(step)
        history.update([Record(number, state, params[row], finals[row], curve=checkpoints)])
    return used


def optunas(label: str, setting: int, name: str, order: np.ndarray, seed: int) -> list[int]:
    import optuna
    from optuna.trial import TrialState

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    *_, curves, finals = load(name)
    pruner = optuna.pruners.MedianPruner(n_warmup_steps=setting)
    if label == "optuna-hyperband":
        pruner = optuna.pruners.HyperbandPruner(setting, max(map(len, curves)))
    sampler = optuna.samplers.RandomSampler()
    study, used = optuna.create_study(study_name=str(seed), sampler=sampler, pruner=pruner), []
    for row in order:
        trial, step = study.ask(), 0
        ending = {"values": finals[row]} if np.isfinite(finals[row]) else {"state": TrialState.FAIL}
        for step, value in enumerate(curves[row], 1):
            trial.report(value, step)
            if step < len(curves[row]) and trial.should_prune():
                ending = {"state": TrialState.PRUNED}
                break
        study.tell(trial, **ending)
        used.append(step)
    return used


def replay(job: tuple[str, float, str, int]) -> list[float]:
    """The share of steps saved, and whether the winner was stopped."""
    label, setting, name, seed = job
    *_, curves, finals = load(name)
    order = np.random.default_rng(seed).permutation(len(curves))[:RUNS]
    used = ours(setting, name, order) if label == "forecast" else optunas(*job[:3], order, seed)
    whole, winner = [len(curves[row]) for row in order], finals[order].argmin()
    return [round(1 - sum(used) / sum(whole), 4), int(used[winner] < whole[winner])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=["held-out", "development"], default="held-out")
    parser.add_argument("--seeds", type=int, default=15)
    arguments = parser.parse_args()
    figure, all_axes = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for collection, axes in zip(["taskset", "nmt_curves"], all_axes, strict=True):
        tasks = sorted(f"{collection}/{path.stem}" for path in (DATA / collection).glob("*.npz"))
        tasks = [t for i, t in enumerate(tasks) if (i % 3 > 0) == (arguments.tasks == "held-out")]
        rows, found = [], {}
        for label, settings in SETTINGS.items():
            jobs = [
                (x, t, seed) for x in settings for t in tasks for seed in range(arguments.seeds)
            ]
            found[label] = np.reshape(kept(label, replay, jobs), (len(settings), -1, 2)).mean(
                axis=1
            )
            axes.plot(*100 * found[label].T[::-1], "o-", label=label)
            for setting, (saved, lost) in zip(settings, found[label], strict=True):
                equal = np.interp(lost, *found["forecast"][::-1, ::-1].T, left=np.nan)
                beside = "" if label == "forecast" or np.isnan(equal) else f"{equal:.0%}"
                rows.append([f"{label} {setting}", f"{lost:.0%}", f"{saved:.0%}", beside])
        print_table([collection, "winners stopped", "steps saved", "forecast, as risky"], rows)
        axes.set(title=collection, xlabel="winners stopped, %", ylabel="steps saved, %")
    all_axes[0].legend()
    save(figure, "curves")


if __name__ == "__main__":
    main()
