"""A study file: the study's own fields, and how to run its command."""

import re
import shlex
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..client import Client
from ..errors import ConflictError, InvalidInputError, NotFoundError
from ..runner.job import Job, Metric
from ..study import Study
from .document import Document
from .text import fingerprint, study_name

JOB_FIELDS = ("command", "flags", "env", "metric", "timeout")
RESTRICTIONS = ("constraints", "max_steps", "target", "min_gain", "time_limit")
REMOVABLE = (*RESTRICTIONS, "budget", "max_failures")
SHELL_WORDS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
METRIC_KINDS = {"name": str, "pattern": str, "file": str, "step": str | bool, "take": str}


@dataclass
class StudyFile:
    document: Document
    name: str
    fields: dict[str, Any]
    job: Job
    trials: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is approximated, or not honoured
    written_as: dict[str, str] = field(default_factory=dict)  # the file's own name for a field

    def study(self, client: Client, update: bool = False) -> Study:
        """Creates the study or joins it. A refusal names the line at fault."""
        for name in self.fields.keys() & {"update", "self"}:
            raise self.document.fault(name, "unknown field; check its spelling, or remove it")
        try:
            with warnings.catch_warnings(record=True) as differences:
                warnings.simplefilter("always")
                study = client.study(self.name, update=update, **self.fields)
            self._remove_or_note(study, update)
            if self.trials:
                study.add({"key": fingerprint(*pair)} | pair[1] for pair in enumerate(self.trials))
        except (InvalidInputError, ConflictError, NotFoundError) as error:
            message = re.sub(r"PATCH the space \(.*\)", "pass --update", str(error))
            for ours, theirs in self.written_as.items():
                field = rf"(^|(?<=; )){re.escape(ours)}(?=[.:])"
                message = re.sub(field, theirs.replace("\\", r"\\"), message)
            raise self.document.located(message) from None
        self.notes += [str(each.message).replace("update=True", "--update") for each in differences]
        return study

    def _remove_or_note(self, study: Study, update: bool) -> None:
        """A field that the file leaves out may have been set elsewhere, so only null removes it."""
        nulls = {name: None for name in REMOVABLE if self.fields.get(name, ...) is None}
        if update and nulls:
            study.update(**nulls)
        info = study.info()
        self.notes += [
            f"{self.name} has {name} {info[name]}; to remove it, write `{name}: null` and pass"
            " --update"
            for name in (RESTRICTIONS if update else nulls)
            if info[name] not in (None, []) and self.fields.get(name) is None
        ]


def from_document(document: Document) -> StudyFile:
    fields = {str(name): value for name, value in document.data.items()}
    given = {name: fields.pop(name) for name in JOB_FIELDS if name in fields}
    name, trials = fields.pop("name", None), fields.pop("trials", [])
    if not isinstance(fields.get("space"), dict):
        raise document.fault(
            "space", "give the parameters, as in lr: {type: float, low: 0, high: 1}"
        )
    if not isinstance(trials, list) or not all(isinstance(trial, dict) for trial in trials):
        raise document.fault("trials", "give a list such as [{params: {lr: 0.1}}]")
    env, timeout, flags = given.get("env", {}), given.get("timeout"), given.get("flags")
    if not isinstance(env, dict) or not all(re.fullmatch(r"[^=\0]+", str(key)) for key in env):
        raise document.fault("env", "give variables by name, as in LR: '{lr}'")
    if timeout is not None and not (type(timeout) in (int, float) and timeout > 0):
        raise document.fault("timeout", "give a number of seconds, above 0")
    if not isinstance(flags, bool | None):
        raise document.fault("flags", "give true or false")
    job = Job(
        words(document, given.get("command", [])),
        _metric(document, given.get("metric", {})),
        flags,
        dict(zip(map(str, env), words(document, [*env.values()], "env"), strict=True)),
        timeout,
    )
    return StudyFile(
        document, default_name(document.path) if name is None else str(name), fields, job, trials
    )


def default_name(path: Path) -> str:
    return study_name(path.stem)


def words(document: Document, command: Any, field: str = "command") -> list[str]:
    if isinstance(command, str):
        try:
            split = shlex.split(command)
        except ValueError as error:
            raise document.fault(field, str(error)) from None
        if SHELL_WORDS.intersection(split) or re.match(r"\s*\w+=", command):
            raise document.fault(field, "no shell reads it; use a script, and `env` for variables")
        return split
    if not isinstance(command, list):
        raise document.fault(field, "give a list of words, as in [python, train.py]")
    for index, word in enumerate(command):
        if word is None or isinstance(word, dict | list):
            raise document.fault(f"{field}.{index}", "give one word; put a {placeholder} in quotes")
    return [str(word).lower() if isinstance(word, bool) else str(word) for word in command]


def _metric(document: Document, given: Any) -> Metric:
    given = given if isinstance(given, dict) else {"name": given}
    for name, value in given.items():
        if name in ("goal", "direction", "mode"):
            raise document.fault(f"metric.{name}", "give `direction` beside `metric`, not in it")
        if name not in METRIC_KINDS:
            raise document.fault(f"metric.{name}", f"unknown field; use {', '.join(METRIC_KINDS)}")
        if not isinstance(value, METRIC_KINDS[name]) or value == "":
            raise document.fault(f"metric.{name}", "give some text")
    if given.get("take", "last") not in ("last", "best"):
        raise document.fault("metric.take", "give last or best")
    try:
        if "pattern" in given and not re.compile(given["pattern"]).groups:
            raise re.error("put parentheses around the number")
    except re.error as error:
        raise document.fault("metric.pattern", str(error)) from None
    return Metric(**given)
