"""Whether random search ever clearly beats `greedy`, over YAHPO instances outside every suite.

Random search clearly wins an instance if `greedy`'s mean result is worse than three quarters of
random search's runs, by more than 1% of the distance from a random point to the best value seen.
"""

import json

import matplotlib.pyplot as plt
import numpy as np

from .problems import DATA
from .runs import HERE, print_table, read, record, save

SCENARIOS = {
    "lcbench": 14,
    "rbv2_super": 26,
    "rbv2_svm": 16,
    "rbv2_xgboost": 18,
    "rbv2_ranger": 12,
    "rbv2_rpart": 10,
    "iaml_glmnet": 4,
}
BUDGET, SEEDS, RANDOM_SEEDS = 100, 3, 20


def instances(scenario: str) -> list[str]:
    suites = "".join(path.read_text() for path in HERE.glob("*.json"))
    known = json.loads((DATA / "yahpo" / f"{scenario}.json").read_text())["instances"]
    names = [f"yahpo/{scenario}/{instance}" for instance in known]
    return [name for name in reversed(names) if f'"{name}"' not in suites][: SCENARIOS[scenario]]


def main() -> None:
    by_scenario = {scenario: instances(scenario) for scenario in SCENARIOS}
    everything = [name for names in by_scenario.values() for name in names]
    record("random", everything, BUDGET, RANDOM_SEEDS, afresh=True)
    record("greedy", everything, BUDGET, SEEDS)
    ours, theirs, rows = read("greedy"), read("random", afresh=True), []
    figure, axes = plt.subplots(figsize=(9, 3.5), layout="constrained")
    for row, (scenario, names) in enumerate(by_scenario.items()):
        shares, clear = [], []
        for name in names:
            mine, random = (np.array([r["curve"][-1] for r in rs[name]]) for rs in (ours, theirs))
            floor = min(mine.min(), random.min())
            margin = 0.01 * (np.mean([r["mean_tried"] for r in theirs[name]]) - floor)
            shares.append(
                (mine.mean() - floor + margin / 10) / (random.mean() - floor + margin / 10)
            )
            if mine.mean() > np.quantile(random, 0.75) + margin:
                clear.append(name.rpartition("/")[2])
        behind = sum(share > 1 for share in shares)
        rows.append(
            [
                scenario,
                len(names),
                np.median(shares),
                max(shares),
                behind,
                " ".join(clear) or "none",
            ]
        )
        axes.semilogx(shares, np.full(len(shares), row), "o", alpha=0.6)
    heading = [
        "scenario",
        "instances",
        "median regret ÷ random's",
        "worst",
        "behind",
        "clear losses",
    ]
    print_table(heading, rows)
    axes.axvline(1, color="black")
    axes.set_yticks(range(len(SCENARIOS)), SCENARIOS)
    axes.set(xlabel="regret ÷ random search's, against the best value that either found")
    save(figure, "stalls")


if __name__ == "__main__":
    main()
