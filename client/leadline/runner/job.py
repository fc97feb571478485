"""How a study's command is run, and how a trial's parameters get into it."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..errors import InvalidInputError
from ..trial import Trial
from .folder import Folder

Params = dict[str, Any]
RUN_TIME = "run_time"
PLACEHOLDER = re.compile(r"\$?\{([^{}]+)\}")
PER_TRIAL = ("trial", "trial_dir", "seed", "params_file")
FILE_MACROS = ("args_json", "args_json_file", "params_file")
# Each gives the words for a name, a value and its text.
FLAG_MACROS: dict[str, Callable[[str, Any, str], list[str]]] = {
    "args": lambda name, _, text: [f"--{name}={text}"],
    "args_no_hyphens": lambda name, _, text: [f"{name}={text}"],
    "args_no_equals": lambda name, _, text: [f"--{name}", text],
    "args_append_hydra": lambda name, _, text: [f"+{name}={text}"],
    "args_override_hydra": lambda name, _, text: [f"++{name}={text}"],
    "args_no_boolean_flags": lambda name, value, text: (
        [f"--{name}"] * value if isinstance(value, bool) else [f"--{name}={text}"]
    ),
}


@dataclass
class Metric:
    name: str | None = None
    pattern: str | None = None
    file: str | None = None
    step: str | bool = True  # its name; or True for `epoch` or `step`; or False to count prints
    take: str = "last"


@dataclass
class Job:
    command: list[str]
    metric: Metric
    flags: bool | None = None  # None: unless the parameters are passed some other way
    env: dict[str, str] = field(default_factory=dict)
    timeout: float | None = None
    program: str | None = None
    sweep_paths: dict[str, tuple[str, ...]] | None = None  # of a sweep's nested parameters

    def unpassed(self, names: Iterable[str]) -> list[str]:
        """The parameters that nothing in the command or `env` mentions."""
        used = self._placeholders()
        everything = used.intersection([*FLAG_MACROS, *FILE_MACROS])
        return [] if everything else [name for name in names if name not in used]

    def settle(self, names: list[str]) -> None:
        """Adds the flags, if they are wanted, and checks what can be checked beforehand."""
        if not self.command:
            raise InvalidInputError("There is no command to run. Give one after --")
        if self.flags or (self.flags is None and self.unpassed(names) == names):
            self.command = [*self.command, "${args}"]
        for name in self._placeholders():
            if name.startswith("envvar:") and name.removeprefix("envvar:") not in os.environ:
                raise InvalidInputError(f"The command needs ${{{name}}}; set that variable")
            if name == "program" and self.program is None and self.sweep_paths:
                raise InvalidInputError(
                    "The command needs ${program}; give `program`, or a command after --"
                )

    def _placeholders(self) -> set[str]:
        return {
            name
            for word in (*self.command, *self.env.values())
            for name in PLACEHOLDER.findall(word)
        }


class Launch:
    """One trial's command line and environment. No shell ever sees them."""

    def __init__(self, job: Job, names: list[str], trial: Trial, folder: Folder) -> None:
        params, params_file = trial.params, folder.params_file
        self._text = str if job.sweep_paths else _text
        self._config = _nested(params, job.sweep_paths) if job.sweep_paths else params
        params_file.write_text(json.dumps(self._config))
        own: Params = {"trial": trial.number, "seed": trial.seed, "attempt": trial.attempt}
        own |= {"trial_dir": folder.path, "params_file": params_file}
        self._values = {name: str(value) for name, value in own.items()}
        self._values |= {"args_json": json.dumps(self._config), "args_json_file": str(params_file)}
        self._values |= {name: self._text(value) for name, value in params.items()}
        if job.sweep_paths:
            self._values |= {
                "env": "/usr/bin/env",
                "interpreter": "python",
                "program": str(job.program),
            }
        self._inactive = {name for name in names if name not in params}
        self.words = [each for word in job.command for each in self._expanded(word)]
        self.env = {"PYTHONUNBUFFERED": "1"} | dict(os.environ)
        self.env |= {f"LEADLINE_{name.upper()}": str(value) for name, value in own.items()}
        self.env |= {
            variable: self._text(params[name])
            for variable, [name, *rivals] in variables(names).items()
            if name in params and not rivals
        }
        self.env |= {
            name: text for name, word in job.env.items() for text in self._expanded(word)[:1]
        }

    def filled(self, word: str) -> str:
        """Braces around anything unknown stay, since they may be the program's own."""

        def value(found: re.Match[str]) -> str:
            if found[1].startswith("envvar:"):
                return os.environ.get(found[1].removeprefix("envvar:"), "")
            return self._values.get(found[1], found[0])

        return PLACEHOLDER.sub(value, word)

    def _expanded(self, word: str) -> list[str]:
        if (whole := PLACEHOLDER.fullmatch(word)) and (macro := FLAG_MACROS.get(whole[1])):
            return [
                each for name, x in self._config.items() for each in macro(name, x, self._text(x))
            ]
        return [self.filled(word)] if self._inactive.isdisjoint(PLACEHOLDER.findall(word)) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def variables(names: list[str]) -> dict[str, list[str]]:
    """Each environment variable, and the parameters whose names it could stand for."""
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault("LEADLINE_PARAM_" + re.sub(r"\W", "_", name).upper(), []).append(name)
    return found


def _nested(params: Params, paths: dict[str, tuple[str, ...]]) -> Params:
    config: Params = {}
    for name, value in params.items():
        *groups, last = paths.get(name, (name,))
        within = config
        for group in groups:
            within = within.setdefault(group, {})
        within[last] = value
    return config
