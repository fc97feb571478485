"""An Optuna study, wherever it was read from, in Leadline's terms."""

import json
import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from ..errors import InvalidInputError
from ..space import Categorical, Float, Int, Parameter
from .archive import Archive
from .inference import NO_PARAMETERS, Space, distinct, with_conditions
from .text import fingerprint, strict_json

STATES = {
    "RUNNING": "running",
    "COMPLETE": "complete",
    "PRUNED": "pruned",
    "FAIL": "failed",
    "WAITING": "queued",
}
MOST_OBJECTIVES, MOST_LIMITS = 4, 8
SUGGESTED_BY = "leadline:study"  # a system attribute: the id of a study that has the trial already


@dataclass(slots=True)
class OptunaTrial:
    number: int
    state: str
    started: datetime | None = None
    finished: datetime | None = None
    params: dict[str, tuple[float, str]] = field(default_factory=dict)  # with each distribution
    values: dict[int, float] = field(default_factory=dict)
    steps: dict[int, float] = field(default_factory=dict)
    user_attrs: dict[str, Any] = field(default_factory=dict)
    system_attrs: dict[str, Any] = field(default_factory=dict)


@dataclass
class OptunaStudy:
    name: str
    directions: list[str] = field(default_factory=list)
    user_attrs: dict[str, Any] = field(default_factory=dict)
    system_attrs: dict[str, Any] = field(default_factory=dict)
    trials: list[OptunaTrial] = field(default_factory=list)

    @property
    def objectives(self) -> list[str]:
        named = self.system_attrs.get("study:metric_names")
        usual = [f"values_{index}" for index in range(len(self.directions))]
        return list(map(label, named)) if named else usual * (len(usual) > 1)

    @property
    def origin(self) -> str:
        first = self.trials[0].started if self.trials else None
        return "optuna " + fingerprint(self.name, self.directions, first and first.timestamp())

    def archive(self) -> Archive:
        notes, objectives = [], self.objectives
        trials = [recorded(trial, objectives) for trial in self.trials]
        space = self._widest_space()
        finished = [trial["params"] for trial in trials if trial["state"] == "complete"]
        limits = {name: None for trial in self.trials for name in constraints(trial)}
        fields = self.aims(list(limits)) | {"attributes": _attributes(self)}
        fields["space"] = with_conditions(space, finished) or NO_PARAMETERS
        if not space:
            notes.append("it has no parameters yet; give it a space, with update=True or --update")
        if len(objectives) > MOST_OBJECTIVES or len(limits) > MOST_LIMITS:
            notes.append("past 4 objectives and 8 constraints, the rest are kept as plain metrics")
        if count := sum(trial.state == "RUNNING" for trial in self.trials):
            notes.append(f"{count} left running are queued again, or void if they lack parameters")
        if count := sum(trial.state == "COMPLETE" for trial in self.trials) - len(finished):
            notes.append(f"{count} with an infinite value count as failed")
        return Archive(self.name, self.origin, fields, trials, notes)

    def aims(self, limits: list[str]) -> dict[str, Any]:
        named = list(zip(self.objectives, self.directions, strict=False))[:MOST_OBJECTIVES]
        return {
            "direction": self.directions[0],
            "objectives": dict(named) or None,
            "constraints": [f"`{name}` <= 0" for name in limits[:MOST_LIMITS]],
        }

    def _widest_space(self) -> Space:
        space: Space = {}
        used = {(name, text): None for t in self.trials for name, (_, text) in t.params.items()}
        for name, text in used:
            parameter = parameter_of(text)
            space[label(name)] = _spanning(space.get(label(name), parameter), parameter)
        return space


@lru_cache(maxsize=4096)
def label(name: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f`]", " ", name)[:200] or "unnamed"


@lru_cache(maxsize=4096)
def parameter_of(distribution: str) -> Parameter:
    """From Optuna's JSON, in any of its spellings. Repeated choices are kept, as indexes need."""
    described = json.loads(distribution)
    kind, given = described.get("name") or described["type"], described.get("attributes", described)
    if kind.lower().startswith("categorical"):
        return Categorical(strict_json(given["choices"]))
    if "low" not in given:
        raise InvalidInputError(f"unknown distribution {kind}")
    log, step = given.get("log", "Log" in kind), given.get("step") or given.get("q")
    if kind.lower().startswith("int"):
        return Int(int(given["low"]), int(given["high"]), log=log, step=int(step or 1))
    return Float(given["low"], given["high"], log=log, step=step)


def _spanning(a: Parameter, b: Parameter) -> Parameter:
    if "choices" in a and "choices" in b:
        return Categorical(distinct([*a["choices"], *b["choices"]]))
    if "choices" in a or "choices" in b:
        return _spanning(b, b)
    step = a.get("step")
    same_grid = (
        step
        and step == b.get("step")
        and abs(math.remainder(a["low"] - b["low"], step)) < 1e-9 * step
    )
    low, high, log = min(a["low"], b["low"]), max(a["high"], b["high"]), a["log"] and b["log"]
    if a["type"] == b["type"] == "int":
        return Int(low, high, log=log, step=a["step"] if same_grid else 1)
    return Float(low, high, log=log, step=step if same_grid else None)


def constraints(trial: OptunaTrial) -> dict[str, float]:
    """As metrics, each of which should be at most 0."""
    if not trial.system_attrs:
        return {}
    found = {str(i): x for i, x in enumerate(trial.system_attrs.get("constraints") or ())}
    found |= {
        k.partition(":")[2]: x
        for k, x in trial.system_attrs.items()
        if k.startswith("constraints:")
    }
    return {label(f"constraint_{name}"): value for name, value in found.items()}


def recorded(trial: OptunaTrial, objectives: list[str]) -> dict[str, Any]:
    """As the import call takes it."""
    params = (
        strict_json(trial.system_attrs.get("fixed_params", {})) if trial.state == "WAITING" else {}
    )
    for name, (stored, distribution) in trial.params.items():
        parameter = parameter_of(distribution)
        if parameter["type"] == "float":
            params[label(name)] = float(stored)
        else:
            params[label(name)] = (
                parameter["choices"][int(stored)] if "choices" in parameter else int(stored)
            )
    row = {"key": f"optuna-{trial.number}", "state": STATES[trial.state], "params": params}
    row |= {"started_at": trial.started and trial.started.isoformat()}
    row |= {"finished_at": trial.finished and trial.finished.isoformat()}
    values, attributes = [value for _, value in sorted(trial.values.items())], _attributes(trial)
    if not all(map(math.isfinite, values)) or (trial.state == "COMPLETE" and not values):
        attributes["optuna_values"] = strict_json(values)
        if trial.state == "COMPLETE":
            row |= {"state": "failed", "failure": f"the value was {', '.join(map(str, values))}"}
    elif values:
        row["value"] = values[0]
    if SUGGESTED_BY in trial.system_attrs:
        row["held_by"] = trial.system_attrs[SUGGESTED_BY]
    if trial.state == "FAIL":
        row["failure"] = str(trial.system_attrs.get("fail_reason", "it failed in Optuna"))
    if metrics := dict(zip(objectives, values, strict=False)) | constraints(trial):
        row["metrics"] = metrics
    if trial.steps:
        steps = sorted(trial.steps.items())
        row["steps"] = [{"step": step, "value": x} for step, x in steps if math.isfinite(x)]
        if len(row["steps"]) < len(steps):
            attributes["optuna_steps"] = {str(s): str(x) for s, x in steps if not math.isfinite(x)}
    return row | {"attributes": attributes} if attributes else row


def _attributes(owner: OptunaStudy | OptunaTrial) -> dict[str, Any]:
    system = {"optuna_system_attrs": owner.system_attrs} if owner.system_attrs else {}
    return strict_json(owner.user_attrs | system) if system or owner.user_attrs else {}
