"""A Ray Tune searcher: `pip install "leadline[ray]"`."""

import json
import uuid
from pathlib import Path
from typing import Any

from ray.tune.search import Searcher, sample
from ray.tune.search.variant_generator import assign_value, parse_spec_vars

from ..client import Client
from ..errors import InvalidInputError, StudyDone, WaitTimeoutError
from ..formats.sweep import multiples
from ..space import Float, Int, Parameter
from ..study import Study
from ..trial import Trial
from .common import Choices, default_client

DIRECTIONS = {"min": "minimize", "max": "maximize"}
STEP = "training_iteration"


class LeadlineSearcher(Searcher):  # type: ignore[misc]
    """Takes its space from Tune's `param_space`, or a Leadline `space` if one is given.

    `metric` and `mode` may be lists, for several objectives. `options` are further fields of the
    study, such as `budget`, `constraints` or `max_steps`. Only the driver talks to the server.
    """

    def __init__(
        self,
        space: dict[str, Any] | None = None,
        metric: str | list[str] | None = None,
        mode: str | list[str] | None = None,
        *,
        name: str | None = None,
        client: Client | None = None,
        **options: Any,
    ) -> None:
        super().__init__(metric=metric, mode=mode)
        self.name = name or f"ray-{uuid.uuid4().hex[:8]}"
        self._client, self._options = client, options
        self._space: dict[str, Parameter] = {}
        self._paths: dict[str, tuple[Any, ...]] = {}
        self._choices: dict[str, Choices] = {}
        self._config: dict[str, Any] = {}
        self._study: Study | None = None
        self._trials: dict[str, Trial] = {}
        self._take_space(space or {})
        self._space = self._space or dict(space or {})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_study": None, "_trials": {}}

    @property
    def study(self) -> Study:
        if self._study is None:
            if not (self._space and self.metric and self.mode):
                raise InvalidInputError("Give a space, a metric and a mode, here or to the Tuner")
            aims: dict[str, Any] = (
                {"direction": DIRECTIONS[self.mode]}
                if isinstance(self.mode, str)
                else {
                    "objectives": {
                        m: DIRECTIONS[x] for m, x in zip(self.metric, self.mode, strict=True)
                    }
                }
            )
            client = self._client or default_client()
            self._study = client.study(self.name, self._space, **aims, **self._options)
            self._info = self._study.info()
        return self._study

    def set_search_properties(
        self, metric: str | None, mode: str | None, config: dict[str, Any], **spec: Any
    ) -> bool:
        self._metric, self._mode = self.metric or metric, self.mode or mode
        if self._space:
            return False
        self._take_space(config or {})
        return True

    def suggest(self, trial_id: str) -> Any:
        try:
            trial = self._trials[trial_id] = self.study.ask(key=trial_id, timeout=0)
        except StudyDone:
            return Searcher.FINISHED
        except WaitTimeoutError:
            return None
        config = _skeleton(self._config)
        for name, value in trial.params.items():
            chosen = self._choices[name].chosen(value) if name in self._choices else value
            assign_value(config, self._paths.get(name, (name,)), chosen)
        return config

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        trial, (value, metrics) = self._trial(trial_id), self._measured(result)
        step = result.get(STEP, 0)
        if (
            value is not None
            and not trial.cut_short
            and 0 < step <= (self._info["max_steps"] or step)
        ):
            trial.report(value, step=step, metrics=metrics)

    def should_stop(self, trial_id: str, result: dict[str, Any]) -> bool:
        """For `RunConfig(stop=...)`, so that Tune ends the trials which the study's rule stops."""
        return trial_id in self._trials and self._trials[trial_id].state == "pruned"

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        trial, (value, metrics) = self._trial(trial_id), self._measured(result or {})
        del self._trials[trial_id]
        unfinished = (result or {}).get(STEP, 0) < (self._info["max_steps"] or 0)
        if trial.state in ("pruned", "failed") and (error or value is None or unfinished):
            return
        if error or value is None:
            trial.fail("it raised an error in Ray" if error else f"it did not report {self.metric}")
        else:
            trial.tell(value, metrics=metrics)

    def save(self, checkpoint_path: str) -> None:
        """The server has the rest."""
        Path(checkpoint_path).write_text(json.dumps({"name": self.name}))

    def restore(self, checkpoint_path: str) -> None:
        self.name, self._study = json.loads(Path(checkpoint_path).read_text())["name"], None

    def _trial(self, trial_id: str) -> Trial:
        """After a restore, its key finds it again."""
        if trial_id not in self._trials:
            self._trials[trial_id] = self.study.ask(key=trial_id, timeout=0)
        return self._trials[trial_id]

    def _measured(self, result: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        objectives = list(self._info["objectives"] or [self.metric])
        names = [*objectives[1:], *self._info["constrained_metrics"]]
        return result.get(objectives[0]), {n: result[n] for n in names if result.get(n) is not None}

    def _take_space(self, config: dict[str, Any]) -> None:
        _, domains, grids = parse_spec_vars(config)
        if grids:
            raise InvalidInputError(
                "grid_search: use tune.choice, with algorithm='grid' if you like"
            )
        self._config = config if domains else {}
        for path, domain in domains:
            name = "/".join(map(str, path))
            self._paths[name] = path
            if isinstance(domain, sample.Categorical):
                self._choices[name] = Choices(domain.categories)
            self._space[name] = (
                self._choices[name].parameter if name in self._choices else _range(name, domain)
            )


def _range(name: str, domain: Any) -> Parameter:
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        sampler, step = sampler.get_sampler(), sampler.q
    log = isinstance(sampler, sample.LogUniform)
    if not isinstance(domain, sample.Float | sample.Integer) or not (
        log or isinstance(sampler, sample.Uniform)
    ):
        raise InvalidInputError(f"{name}: use a uniform or log-uniform range, or tune.choice")
    whole = isinstance(domain, sample.Integer)
    if step and not (whole and step == 1):
        return multiples(domain.lower, domain.upper, log, int(step) if whole else float(step))
    # Tune leaves out an integer range's upper end.
    return (
        Int(domain.lower, domain.upper - 1, log=log)
        if whole
        else Float(domain.lower, domain.upper, log=log)
    )


def _skeleton(config: Any) -> Any:
    """New containers around the same values, which may be too large to copy."""
    if isinstance(config, dict):
        return {name: _skeleton(value) for name, value in config.items()}
    return type(config)(map(_skeleton, config)) if type(config) in (list, tuple) else config
