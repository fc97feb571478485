"""Turns the lines that a trial's program writes into its steps and its result."""

import math
import re

from .lines import NUMBER, LineReader, json_object

EVERY_STEP = 1000  # past this many, only one step in each further hundredth is sent
Found = dict[str, float]


class Scores:
    """`name` is that of the trial's value, which is better the lower it is times `sign`."""

    def __init__(self, reader: LineReader, name: str, sign: float, takes_best: bool) -> None:
        self._reader, self._name, self._sign, self._takes_best = reader, name, sign, takes_best
        self._latest: Found = {}
        self._best: Found = {}
        self.complaint: str | None = None
        self.mix_up: str | None = None
        self._prints = 0
        self.begin(resumed=False)

    def begin(self, resumed: bool) -> None:
        """Another attempt starts. What the earlier ones reached still stands."""
        self._prints *= resumed
        self._step: int | None = None
        self._last_step, self.steps = -1, 0
        self._last_print: tuple[bool, float] | None = None
        self._turns = 0

    @property
    def final(self) -> Found:
        return self._latest | self._best if self._takes_best else self._latest

    def read(self, text: str) -> tuple[int, Found] | None:
        """A step to report, if the line has one."""
        line = self._reader(text)
        self._step = self._step if line.step is None else line.step
        self.complaint = line.complaint or (None if self._name in line.numbers else self.complaint)
        self._latest |= line.numbers
        value = line.numbers.get(self._name, math.nan)
        if not math.isfinite(value):
            return None
        if line.held_out is not None:
            self._heed(line.held_out, value)
        if not self._best or self._sign * value < self._sign * self._best[self._name]:
            self._best = dict(self._latest)
        self._prints += 1
        step = self._prints if self._step is None else self._step
        if step <= self._last_step or (self.steps >= EVERY_STEP and step < 1.01 * self._last_step):
            return None
        self._last_step, self.steps = step, self.steps + 1
        return step, {name: x for name, x in self._latest.items() if math.isfinite(x)}

    def _heed(self, held_out: bool, value: float) -> None:
        """Notices training and validation taking turns, but not one closing test, or an echo."""
        if self._last_print is not None and value == self._last_print[1]:
            return
        self._turns += self._last_print is not None and held_out != self._last_print[0]
        self._last_print = held_out, value
        if self._turns > 2:
            self.mix_up = (
                f"its output has {self._name} for both training and validation; give the words"
                " before it too, or a pattern"
            )

    def read_file(self, text: str) -> list[tuple[int, Found]]:
        """One number, one JSON object, or lines as a program prints them."""
        if re.fullmatch(rf"\s*(?:{NUMBER})\s*", text):
            text = f"{self._name}={text.strip()}"
        lines = [" ".join(text.splitlines())] if json_object(text) else text.splitlines()
        return [step for step in map(self.read, lines) if step]
