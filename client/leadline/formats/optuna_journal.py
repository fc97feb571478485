"""Replays an Optuna journal: a file with one JSON operation on each line."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from ..errors import InvalidInputError
from .optuna_study import STATES, OptunaStudy, OptunaTrial

STATE_NAMES = list(STATES)  # in the order of Optuna's codes
NEW_STUDY, DELETE_STUDY, STUDY_USER_ATTR, STUDY_SYSTEM_ATTR, NEW_TRIAL = range(5)
PARAM, STATE, STEP, USER_ATTR, SYSTEM_ATTR, DISCARD = range(5, 11)


def read(path: Path) -> list[OptunaStudy]:
    replay = Replay()
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, entry in enumerate(_entries(file), 1):
            try:
                if entry is not None:
                    replay.apply(json.loads(entry) if isinstance(entry, str) else entry)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                if not isinstance(entry, str) or entry.endswith("\n"):  # or it is being written
                    raise InvalidInputError(
                        f"{path}:{number}: not a journal entry ({error})"
                    ) from None
    return list(replay.studies.values())


def _entries(file: TextIO) -> Iterator[Any]:
    """Many lines are parsed at once, which is quicker. If one is unsound, they come as text."""
    while lines := file.readlines(2**18):
        try:
            yield from json.loads(f"[{','.join(lines)}]")
        except (json.JSONDecodeError, RecursionError):
            yield from (line if line.strip() else None for line in lines)


class Replay:
    """Workers race, so a journal holds operations that Optuna refused. They are passed over."""

    def __init__(self) -> None:
        self.studies: dict[int, OptunaStudy] = {}
        self._trials: list[OptunaTrial] = []
        self._created = 0

    def apply(self, entry: dict[str, Any]) -> None:
        code = entry["op_code"]
        if code in (PARAM, STATE, STEP, USER_ATTR, SYSTEM_ATTR):
            trial = (
                self._trials[entry["trial_id"]] if entry["trial_id"] < len(self._trials) else None
            )
            if trial and trial.state in ("RUNNING", "WAITING"):
                _change(trial, code, entry)
        elif code == NEW_STUDY:
            if all(study.name != entry["study_name"] for study in self.studies.values()):
                directions = ["maximize" if x == 2 else "minimize" for x in entry["directions"]]
                self.studies[self._created] = OptunaStudy(entry["study_name"], directions)
                self._created += 1
        elif code not in range(DISCARD + 1):
            raise ValueError(f"unknown op_code {code}")
        elif code == DELETE_STUDY:
            self.studies.pop(entry["study_id"], None)
        elif code != DISCARD and (study := self.studies.get(entry["study_id"])):
            if code == NEW_TRIAL:
                self._trials.append(_new_trial(len(study.trials), entry))
                study.trials.append(self._trials[-1])
            else:
                study.user_attrs |= entry.get("user_attr", {})
                study.system_attrs |= entry.get("system_attr", {})


def _new_trial(number: int, entry: dict[str, Any]) -> OptunaTrial:
    values = entry.get("values") or ([] if entry.get("value") is None else [entry["value"]])
    return OptunaTrial(
        number,
        STATE_NAMES[entry.get("state", 0)],
        _time(entry.get("datetime_start")),
        _time(entry.get("datetime_complete")),
        {name: (x, entry["distributions"][name]) for name, x in entry.get("params", {}).items()},
        dict(enumerate(values)),
        {int(step): x for step, x in entry.get("intermediate_values", {}).items()},
        entry.get("user_attrs", {}),
        entry.get("system_attrs", {}),
    )


def _change(trial: OptunaTrial, code: int, entry: dict[str, Any]) -> None:
    if code == PARAM:
        trial.params[entry["param_name"]] = entry["param_value_internal"], entry["distribution"]
    elif code == STEP:
        trial.steps[entry["step"]] = entry["intermediate_value"]
    elif code != STATE:
        trial.user_attrs |= entry.get("user_attr", {})
        trial.system_attrs |= entry.get("system_attr", {})
    elif trial.state != STATE_NAMES[entry["state"]]:
        trial.state = STATE_NAMES[entry["state"]]
        trial.started = _time(entry.get("datetime_start")) or trial.started
        trial.finished = _time(entry.get("datetime_complete"))
        trial.values = trial.values if entry["values"] is None else dict(enumerate(entry["values"]))


def _time(text: str | None) -> datetime | None:
    """One without a zone is local, as Optuna reads it."""
    return datetime.fromisoformat(text).astimezone() if text else None
