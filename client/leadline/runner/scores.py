"""Finds a trial's metrics in what its program writes."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from .job import RUN_TIME, Metric

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b)"
COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
STEP_NAMES = ("epoch", "step")
EVERY_STEP = 1000  # past this many, only one step in each further hundredth is sent
Found = dict[str, float]


class Scores:
    """`names` are the metrics that the study needs; the first is its value."""

    def __init__(self, metric: Metric, names: list[str], sign: float) -> None:
        self._metric, self._names, self._sign = metric, names, sign
        self._step_names = (
            [metric.step] if isinstance(metric.step, str) else STEP_NAMES * metric.step
        )
        self._patterns = {name: _pattern(name) for name in names if name != RUN_TIME}
        self._step_patterns = [
            re.compile(rf"(?<![\w/.-]){re.escape(name)}[\"']?\s*[=:\s]\s*\[?(\d+)", re.I)
            for name in self._step_names
        ]
        self._own = re.compile(metric.pattern) if metric.pattern else None
        self.latest: Found = {}
        self._best: Found = {}
        self._prints = self._sent = 0
        self._step = self._last_step = -1
        self.complaint: str | None = None

    @property
    def final(self) -> Found:
        return self.latest | self._best if self._metric.take == "best" else self.latest

    def read(self, line: str) -> tuple[int, Found] | None:
        """A step to report, if the line has one."""
        # As on a terminal, a progress bar leaves only its last state.
        line = COLOURS.sub("", line.rstrip().rpartition("\r")[2])
        numbered = (match for pattern in self._step_patterns if (match := pattern.search(line)))
        if (match := next(numbered, None)) and len(match[1]) < 10:
            self._step = int(match[1])
        found = dict(self._found(line))
        self.latest |= found
        value = found.get(self._names[0], math.nan)
        if not math.isfinite(value):
            return None
        if self._sign * value < self._sign * self._best.get(self._names[0], self._sign * math.inf):
            self._best = dict(self.latest)
        self._prints += 1
        step = self._prints if self._step < 0 else self._step
        if step <= self._last_step or (self._sent >= EVERY_STEP and step < 1.01 * self._last_step):
            return None
        self._last_step, self._sent = step, self._sent + 1
        return step, {name: x for name, x in self.latest.items() if math.isfinite(x)}

    def read_file(self, text: str) -> list[tuple[int, Found]]:
        """One number, one JSON object, or lines as a program prints them."""
        if re.fullmatch(rf"\s*{NUMBER}\s*", text):
            self.latest[self._names[0]] = float(text)
            return []
        lines = [" ".join(text.splitlines())] if _json_object(text) else text.splitlines()
        return [step for step in map(self.read, lines) if step]

    def _found(self, line: str) -> Iterator[tuple[str, float]]:
        entries = dict(_flat(_json_object(line)))
        for name, pattern in self._patterns.items():
            if self._own and name in self._own.groupindex:
                texts = [match[name] for match in self._own.finditer(line)]
            elif (
                self._own
                and name == self._names[0]
                and not self._own.groupindex.keys() & {*self._names}
            ):
                texts = [match[1] for match in self._own.finditer(line)]
            elif entries:
                texts = [entries[name]] if type(entries.get(name)) in (int, float, str) else []
            else:
                texts = pattern.findall(line)
            for text in [text for text in texts if text is not None][-1:]:
                try:
                    yield name, float(text)
                    self.complaint = None
                except (ValueError, OverflowError):
                    self.complaint = f"{name} was {text!r:.40}; print it as in 1234.5"


def _pattern(name: str) -> re.Pattern[str]:
    """`name=1`, `name: 1` or `'name': tensor(1)`, but not `val_name=1`. A comma is kept to be refused."""
    return re.compile(
        rf"(?<![\w/.@-]){re.escape(name)}[\"']?\s*[=:]\s*(?:[\w.]+\(|[\"'])?({NUMBER}(?:,\d+)?)"
    )


def _json_object(text: str) -> dict[str, Any]:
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
