"""Regret on the suites, beside the peers'.

Regret is the recommendation's noise-free value above the problem's floor, as a share of random
search's at the full budget, averaged over seeds; a suite's figure is the geometric mean over its
problems. `half` is the same at half the budget, and `tried` is the mean regret of all trials as a
share of random search's. Fewer seeds flatter a tuner, so each peer is met at its own seed count.
"""

import argparse
import json

import matplotlib.pyplot as plt
import numpy as np

from . import problems
from .floors import FLOORS, find_floors
from .runs import EVERY, HERE, print_table, read, record, save

SOLVED = 0.02  # regret below this share of random search's counts as solved
PEERS = ["optuna-gp", "optuna-tpe", "optuna-cma", "ax", "hebo"]


def figures(
    tuner: str, names: list[str], seeds: int
) -> tuple[np.ndarray, float, float, int] | None:
    """The regret curve, half, tried and the seed count; None unless it ran the whole suite."""
    runs, random = read(tuner, seeds), read("random")
    if not all(runs[name] for name in names):
        return None
    floors, shares = json.loads(FLOORS.read_text()), []
    for name in names:
        both = runs[name], random[name]
        curve, reference = (np.mean([r["curve"] for r in rs], axis=0) - floors[name] for rs in both)
        tried, blind = (np.mean([r["mean_tried"] for r in rs]) - floors[name] for rs in both)
        half = np.interp(len(curve) / 2, 1 + np.arange(len(curve)), curve)
        shares.append([*(np.append(curve, half) / reference[-1]), tried / blind])
    *curve, half, tried = np.exp(np.log(np.maximum(shares, SOLVED)).mean(axis=0))
    return np.array(curve), half, tried, min(len(runs[name]) for name in names)


def show(title: str, names: list[str], ours: list[str], seeds: int, axes: plt.Axes) -> None:
    rows = []
    for tuner in [*ours, *PEERS]:
        if found := figures(tuner, names, seeds):
            curve, half, tried, count = found
            equal = figures(ours[0], names, count)[0][-1]
            rows.append([tuner, count, curve[-1], half, tried, f"{curve[-1] / equal:.2f}"])
            style = {"linewidth": 2.5} if tuner in ours else {"linestyle": "--"}
            colour = f"C{[*ours, *PEERS].index(tuner)}"
            axes.plot(EVERY * (1 + np.arange(len(curve))), curve, colour, label=tuner, **style)
    print_table([title, "seeds", "regret", "half", "tried", f"regret ÷ {ours[0]}'s"], rows)
    axes.set(title=title, xlabel="trials", ylabel="regret ÷ random search's", yscale="log")
    axes.legend(fontsize="small")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuners", nargs="*", default=["greedy", "greedy+8"])
    parser.add_argument("--suites", default="suites", help="a JSON file in benchmarks/")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    suites = json.loads((HERE / f"{arguments.suites}.json").read_text())
    figure, all_axes = plt.subplots(1, len(suites), figsize=(13, 4), layout="constrained")
    for (title, suite), axes in zip(suites.items(), all_axes, strict=True):
        if not all(map(problems.is_available, suite["problems"])):
            print(f"{title}: skipped, because YARDSTICK_DATA does not name the data\n")
            continue
        find_floors(suite["problems"])
        for peer, seeds in suite.get("peers", {}).items():
            record(peer, suite["problems"], suite["budget"], seeds)
        for tuner in arguments.tuners:
            record(tuner, suite["problems"], suite["budget"], arguments.seeds)
        show(title, suite["problems"], arguments.tuners, arguments.seeds, axes)
    save(figure, arguments.suites)


if __name__ == "__main__":
    main()
