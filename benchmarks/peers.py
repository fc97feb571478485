"""The peers, at their default settings, behind the yardstick's tuner interface."""

import logging
import warnings
from functools import partial

import numpy as np

from .problems import Params, Space, is_active, sample


class BestObserved:
    """Recommends the trial with the lowest observed value, as most peers do."""

    best: tuple[float, Params] = (np.inf, {})

    def record(self, params: Params, value: float) -> None:
        if value < self.best[0]:
            self.best = (value, params)

    def recommend(self) -> Params:
        return self.best[1]


class Random(BestObserved):
    def __init__(self, space: Space, seed: int, budget: int) -> None:
        self.space, self.rng = space, np.random.default_rng(seed)

    def ask(self) -> Params:
        return sample(self.space, self.rng)

    def tell(self, params: Params, value: float) -> None:
        self.record(params, value)


class Optuna(BestObserved):
    def __init__(self, sampler: str, space: Space, seed: int, budget: int, **study) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.simplefilter("ignore")
        self.space = space
        made = getattr(optuna.samplers, sampler)(seed=seed)
        self.study = optuna.create_study(study_name=f"seed {seed}", sampler=made, **study)

    def ask(self) -> Params:
        self.trial = trial = self.study.ask()
        params: Params = {}
        for name, spec in self.space.items():
            if not is_active(spec, params):
                continue
            if spec["type"] == "categorical":
                params[name] = trial.suggest_categorical(name, spec["choices"])
            elif spec["type"] == "ordinal":
                params[name] = spec["choices"][trial.suggest_int(name, 0, len(spec["choices"]) - 1)]
            else:
                suggest = trial.suggest_int if spec["type"] == "int" else trial.suggest_float
                params[name] = suggest(name, spec["low"], spec["high"], log=spec.get("log", False))
        return params

    def tell(self, params: Params, value: float) -> None:
        self.study.tell(self.trial, value)
        self.record(params, value)


class Hebo(BestObserved):
    """HEBO has no conditional parameters: it searches them all, and inactive ones are dropped."""

    def __init__(self, space: Space, seed: int, budget: int) -> None:
        import torch
        from hebo.design_space.design_space import DesignSpace
        from hebo.optimizers.hebo import HEBO

        warnings.simplefilter("ignore")
        np.random.seed(seed)
        torch.manual_seed(seed)
        self.space = space
        design = [{"name": name} | self._column(spec) for name, spec in space.items()]
        self.hebo = HEBO(DesignSpace().parse(design), scramble_seed=seed)

    @staticmethod
    def _column(spec: dict) -> dict:
        if spec["type"] == "categorical":
            return {"type": "cat", "categories": spec["choices"]}
        if spec["type"] == "ordinal":
            return {"type": "int", "lb": 0, "ub": len(spec["choices"]) - 1}
        kinds = ("pow", "pow_int") if spec.get("log") else ("num", "int")
        return {"type": kinds[spec["type"] == "int"], "lb": spec["low"], "ub": spec["high"]}

    def ask(self) -> Params:
        self.row = self.hebo.suggest()
        params: Params = {}
        for name, spec in self.space.items():
            if not is_active(spec, params):
                continue
            value = self.row[name].iloc[0]
            if spec["type"] == "ordinal":
                value = spec["choices"][int(value)]
            params[name] = value.item() if isinstance(value, np.generic) else value
        return params

    def tell(self, params: Params, value: float) -> None:
        self.hebo.observe(self.row, np.array([[value]]))
        self.record(params, value)


class Ax:
    """Float parameters only. Ax recommends the tried point that its model predicts to be best."""

    def __init__(self, space: Space, seed: int, budget: int) -> None:
        from ax import Client, RangeParameterConfig

        logging.disable(logging.WARNING)
        warnings.simplefilter("ignore")
        self.client = Client(random_seed=seed)
        self.client.configure_experiment(
            [RangeParameterConfig(n, (s["low"], s["high"]), "float") for n, s in space.items()]
        )
        self.client.configure_optimization("-loss")

    def ask(self) -> Params:
        [(self.index, params)] = self.client.get_next_trials(1).items()
        return dict(params)

    def tell(self, params: Params, value: float) -> None:
        self.client.complete_trial(self.index, {"loss": float(value)})

    def recommend(self) -> Params:
        return dict(self.client.get_best_parameterization()[0])


PEERS = {
    "random": Random,
    "optuna-tpe": partial(Optuna, "TPESampler"),
    "optuna-gp": partial(Optuna, "GPSampler"),
    "optuna-cma": partial(Optuna, "CmaEsSampler"),
    "hebo": Hebo,
    "ax": Ax,
}
