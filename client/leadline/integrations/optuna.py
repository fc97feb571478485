"""An Optuna sampler: `pip install "leadline[optuna]"`."""

import contextlib
import threading
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, distribution_to_json
from optuna.trial import FrozenTrial, TrialState

from ..client import Client
from ..errors import StudyDone, WaitTimeoutError
from ..formats.archive import Archive
from ..formats.inference import distinct, with_conditions
from ..formats.optuna_study import (
    SUGGESTED_BY,
    OptunaStudy,
    OptunaTrial,
    constraints,
    label,
    parameter_of,
    recorded,
)
from ..formats.text import strict_json
from ..study import Study
from ..trial import Trial
from .common import default_client

FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


class LeadlineSampler(optuna.samplers.BaseSampler):
    """Optuna's storage stays the record; a Leadline study of the same name mirrors it.

    A parameter is drawn at random the first time that an objective asks for it. `options` are
    further fields of the study, such as `noise_free` or `warm_start`.
    """

    def __init__(
        self, client: Client | None = None, *, seed: int | None = None, **options: Any
    ) -> None:
        self._client, self._options = client, options | {"seed": seed}
        self._random = optuna.samplers.RandomSampler(seed)
        self._mirrors: dict[str, Mirror] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_mirrors": {}, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        trials = study.get_trials(deepcopy=False, states=FINISHED)
        latest = {name: each for past in trials for name, each in past.distributions.items()}
        return {name: each for name, each in latest.items() if not each.single()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            origin = _described(study).origin
            if origin not in self._mirrors:
                self._mirrors[origin] = Mirror(self._client or default_client(), self._options)
            params = self._mirrors[origin].ask(study, trial.number, search_space)
        if not params:  # every point has been tried
            return {n: self.sample_independent(study, trial, n, x) for n, x in search_space.items()}
        return {
            name: _as_optuna_has_it(each, params[label(name)])
            for name, each in search_space.items()
            if label(name) in params
        }

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        state: TrialState,
        values: Sequence[float] | None,
    ) -> None:
        with self._lock:
            if mirror := self._mirrors.get(_described(study).origin):
                varied = [label(n) for n, each in trial.distributions.items() if not each.single()]
                mirror.tell(study, _converted(trial, state, values), varied)


class Mirror:
    def __init__(self, client: Client, options: dict[str, Any]) -> None:
        self._client, self._options = client, options
        self._study: Study | None = None
        self._fields: dict[str, Any] = {}
        self._running: dict[int, Trial] = {}
        self._seen: dict[int, dict[str, Any]] = {}
        self._limits: dict[str, None] = {}

    def ask(
        self, source: optuna.Study, number: int, distributions: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        described, unsent = _described(source), []
        for past in source.get_trials(deepcopy=False, states=FINISHED):
            if past.number not in self._seen:
                converted = _converted(past, past.state, past.values)
                self._seen[past.number] = row = recorded(converted, described.objectives)
                self._limits |= dict.fromkeys(constraints(converted))
                unsent.append(row)
        space = {
            label(name): parameter_of(distribution_to_json(x)) for name, x in distributions.items()
        }
        space = {
            n: p | {"choices": distinct(p["choices"])} if "choices" in p else p
            for n, p in space.items()
        }
        finished = [row["params"] for row in self._seen.values() if row["state"] == "complete"]
        fields = described.aims(list(self._limits)) | {"space": with_conditions(space, finished)}
        archive = Archive(described.name, described.origin, fields | self._options, unsent)
        self._study = study = self._study or archive.home(self._client)
        if fields != self._fields:
            study.update(space=fields["space"], constraints=archive.fields["constraints"])
            self._fields = fields
        archive.store(study)
        trial = _next(study) or _next(_reopened(study))
        if trial:
            self._running[number] = trial
        return trial.params if trial else {}

    def tell(self, source: optuna.Study, ended: OptunaTrial, varied: list[str]) -> None:
        """A trial that ran with other parameters is replaced, at the next ask, by what did run."""
        if (trial := self._running.pop(ended.number, None)) is None:
            return
        row = recorded(ended, objectives := _described(source).objectives)
        if {name: row["params"].get(name) for name in varied} != trial.params:
            trial.study.void(trial)
            return
        for step in row.get("steps", ()) if len(objectives) < 2 else ():
            trial.report(step["value"], step=step["step"])
        if row["state"] == "complete":
            trial.tell(row["value"], metrics=row.get("metrics"))
        elif row["state"] == "pruned":
            trial.prune()
        else:
            trial.fail(row["failure"])
        id = source._storage.get_trial_id_from_study_id_trial_number(source._study_id, ended.number)
        source._storage.set_trial_system_attr(id, SUGGESTED_BY, trial.study.id)


def _next(study: Study) -> Trial | None:
    with contextlib.suppress(StudyDone, WaitTimeoutError):
        return study.ask(timeout=0)
    return None


def _reopened(study: Study) -> Study:
    """Optuna decides when to stop."""
    info = study.info()
    spent = info["budget"] and info["spent"] + info["counts"]["running"] >= info["budget"]
    more = {"budget": 2 * max(info["spent"], info["budget"])} if spent else {}
    study.update(target=None, min_gain=None, time_limit=None, **more)
    return study


def _described(study: optuna.Study) -> OptunaStudy:
    """Enough of it to know its objectives, and to tell it from another of the same name."""
    directions = [direction.name.lower() for direction in study.directions]
    start = study.get_trials(deepcopy=False)[0].datetime_start
    first = OptunaTrial(0, "", start and start.astimezone())
    return OptunaStudy(
        study.study_name, directions, {}, {"study:metric_names": study.metric_names}, [first]
    )


def _converted(
    trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
) -> OptunaTrial:
    return OptunaTrial(
        trial.number,
        state.name,
        trial.datetime_start and trial.datetime_start.astimezone(),
        trial.datetime_complete and trial.datetime_complete.astimezone(),
        {
            name: (each.to_internal_repr(trial.params[name]), distribution_to_json(each))
            for name, each in trial.distributions.items()
        },
        dict(enumerate(values or ())),
        trial.intermediate_values,
        system_attrs={
            k: v
            for k, v in trial.system_attrs.items()
            if k.startswith(("constraints", SUGGESTED_BY))
        },
    )


def _as_optuna_has_it(distribution: BaseDistribution, value: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return next(x for x in distribution.choices if strict_json(x) == value)
    return value
