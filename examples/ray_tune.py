"""Ray Tune runs the trials, on this machine or a cluster. Leadline picks them, and stops some."""

import sys

import ray
from ray import tune

from leadline.integrations.ray import LeadlineSearcher

STEPS = 12


def train(config):
    """Gradient descent on a quadratic."""
    weight, velocity, optimizer = 5.0, 0.0, config["optimizer"]
    for _ in range(STEPS):
        velocity = optimizer["momentum"] * velocity + config["curvature"] * weight
        weight -= optimizer["lr"] * velocity
        tune.report({"loss": weight**2})


if __name__ == "__main__":
    ray.init(num_cpus=2, include_dashboard=False)
    name = sys.argv[1] if len(sys.argv) > 1 else None
    searcher = LeadlineSearcher(name=name, budget=16, max_steps=STEPS, seed=0)
    optimizer = {"lr": tune.loguniform(1e-3, 1), "momentum": tune.choice([0, 0.2, 0.5])}
    results = tune.Tuner(
        train,
        param_space={"optimizer": optimizer, "curvature": 1.0},
        tune_config=tune.TuneConfig(
            search_alg=searcher,
            metric="loss",
            mode="min",
            num_samples=-1,  # the study's budget ends it
            max_concurrent_trials=2,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(stop=searcher.should_stop, verbose=0),
    ).fit()
    print(f"Ray ran {len(results)} trials, {results.num_errors} with errors")
    print(searcher.study.best())
