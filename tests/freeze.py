"""Writes a database of the present schema to tests/frozen, with what the API says of it."""

import itertools
import json
from pathlib import Path

import leadline

HERE = Path(__file__).parent
SPACE = {
    "lr": leadline.Float(1e-5, 0.1, log=True),
    "layers": leadline.Int(1, 7, step=2),
    "kind": leadline.Categorical([1, True, "é", None, [100, 10]]),
    "batch": leadline.Ordinal([16, 32], when={"kind": ["é"]}),
}


def fill(client, algorithm):
    baseline = {"lr": 0.001, "layers": 3, "kind": True}
    study = client.study(algorithm, SPACE, algorithm=algorithm, seed=1, baseline=baseline)
    study.optimize(lambda trial: trial.params["lr"] * trial.params["layers"], 12, progress=False)
    study.update(space=SPACE | {"layers": leadline.Int(1, 9, step=2)}, budget=50)
    with study.ask() as trial:
        trial.report(0.9, step=1, metrics={"accuracy": 0.1})
        trial.tell(0.5, sem=0.1, metrics={"seconds": 12})
    study.ask().fail("out of memory")
    study.ask().prune()
    study.add([{"params": baseline, "value": 0.25, "key": "past"}])
    study.ask(key="held")
    study.enqueue(baseline | {"layers": 9})
    return {"study": study.info(), "trials": study.trials(steps=True)}


def fill_richer(client):
    objectives = {"loss": "minimize", "size": "minimize"}
    study = client.study(
        "richer", SPACE, objectives=objectives, constraints=["size <= 6", "layers * lr <= 0.3"],
        max_steps=9, warm_start=["greedy"], time_limit=1e9, attributes={"é": [1]}, seed=1,
    )  # fmt: skip
    for trial in itertools.islice(study, 12):
        loss, size = trial.params["lr"] + 1 / trial.params["layers"], trial.params["layers"]
        if not any(trial.report(loss + 0.1 / step, step=step) for step in range(1, 9)):
            trial.tell([loss, size])
    study.void(1)
    study.ask(key="held")
    study.add([{"params": trial.params, "attributes": {"note": 1}}])
    return {"study": study.info(), "trials": study.trials(steps=True)}


if __name__ == "__main__":
    revision = max((HERE.parent / "migrations/versions").glob("*.py")).stem[:4]
    path = HERE / "frozen" / f"{revision}.db"
    if path.exists():
        raise SystemExit(f"{path} exists, and a frozen database never changes")
    with leadline.local(path) as client:
        contents = [fill(client, algorithm) for algorithm in ("greedy", "random")]
        contents.append(fill_richer(client))
    path.with_suffix(".json").write_text(json.dumps(contents) + "\n")
