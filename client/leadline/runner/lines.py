"""Finds named numbers in one line of a program's output."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .job import RUN_TIME, Metric

NOT_A_NUMBER = ("na", "n/a", "null", "none")  # as R, JavaScript and Python write a diverged run
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|[-+]?(?i:nan|inf(?:inity)?)\b"
VALUE = rf"((?:{NUMBER}|(?i:{'|'.join(NOT_A_NUMBER)})\b)(?:[,/:]\d[\d.]*)*)([^\W\d]*)"
COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
WHOLE_NAME = r"(?<![\w/.@-]){}[\"']?"
STEP_NAMES = ("epoch", "step")
# Not "best epoch: 2", "steps per epoch: 90" or "time for 1 epoch: 14.2 secs".
STEP = r"(?<!\bper )(?<!\bbest ){name}\s*[=:\s]\s*\[?(\d{{1,9}})(?!\d|[\d.]* ?(?:m?s|sec\w*)\b)"
HELD_OUT = re.compile(r"(?<![a-z])(?:val(?:id\w*)?|eval\w*|test(?:ing)?|dev)(?![a-z])", re.I)


class Line(NamedTuple):
    numbers: dict[str, float]
    step: int | None
    complaint: str | None
    held_out: bool | None  # whether the line says that the metric is of validation data


class LineReader:
    """One for a whole run, so that it notices when a unit changes from one trial to the next."""

    def __init__(self, metric: Metric, names: list[str]) -> None:
        self._names, self._own = names, re.compile(metric.pattern) if metric.pattern else None
        self._patterns = {
            name: re.compile(rf"{_whole(name)}\s*[=:]\s*(?:[\w.]+\(|[\"'])?{VALUE}")
            for name in names
            if name != RUN_TIME
        }
        step_names = [metric.step] if isinstance(metric.step, str) else STEP_NAMES * metric.step
        self._steps = [re.compile(STEP.format(name=_whole(name)), re.I) for name in step_names]
        self._units: dict[str, str] = {}

    def __call__(self, line: str) -> Line:
        # As on a terminal, a progress bar leaves only its last state.
        line = COLOURS.sub("", line.rstrip().rpartition("\r")[2])
        entries, complaint = dict(_flat(json_object(line))), None
        numbers: dict[str, float] = {}
        for name in self._patterns:
            try:
                if texts := self._texts(name, line, entries):
                    numbers[name] = _number(texts[-1])
            except ValueError as error:
                complaint = f"{name}: {error}"
        step = next(filter(None, (pattern.search(line) for pattern in self._steps)), None)
        # Not one in the midst of other things, such as a list of the settings.
        counts = step and (numbers or not re.search(r"[(,=]", line[: step.start()]))
        held_out = self._held_out(line, entries) if self._names[0] in numbers else None
        return Line(numbers, int(step[1]) if step and counts else None, complaint, held_out)

    def _held_out(self, line: str, entries: dict[str, Any]) -> bool | None:
        name = self._names[0]
        labels = " ".join(each for each in entries.values() if isinstance(each, str))
        said = labels if entries else line.partition(name)[0]
        if self._own or HELD_OUT.search(name) or "best" in said.lower():
            return None
        return bool(HELD_OUT.search(said))

    def _texts(self, name: str, line: str, entries: dict[str, Any]) -> list[str]:
        if self._own:
            named = self._own.groupindex.keys() & {*self._names}
            if name in named or (not named and name == self._names[0]):
                return [
                    x for match in self._own.finditer(line) if (x := match[name if named else 1])
                ]
        if entries:
            return [str(entries[name])] if name in entries else []
        matches = list(self._patterns[name].finditer(line))
        # In "loss: 1 (best loss: 0)", the one that no word qualifies is meant.
        bare = [
            m
            for m in matches
            if not re.search(r"[^\W\d] $", line[max(0, m.start() - 2) : m.start()])
        ]
        if not bare and len({match[1] for match in matches}) > 1:
            raise ValueError("a line has it twice; give the words before it too, or a pattern")
        for match in (bare or matches)[-1:]:
            if self._units.setdefault(name, match[2]) != match[2]:
                raise ValueError(f"{match[1]}{match[2]} is in another unit than before; print one")
        return [match[1] for match in bare or matches]


def _whole(name: str) -> str:
    return WHOLE_NAME.format(re.escape(name))


def _number(text: str) -> float:
    try:
        return math.nan if text.lower() in NOT_A_NUMBER else float(text.lower().replace("d", "e"))
    except ValueError:
        raise ValueError(
            f"{text!r:.40} is not a plain number; print one, or give a pattern"
        ) from None


def json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text)) if text.lstrip().startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def _flat(entries: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in entries.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
