"""Keeps each trial of a live system within a largest step of the one before."""

import numpy as np

from ..encoding import Array
from .box import Box


class Limiter:
    def __init__(self, box: Box, max_step: dict[str, float]) -> None:
        self._box, encoding = box, box.encoding
        self._applies = bool(max_step)
        steps = np.array([max_step.get(name, np.inf) for name in encoding.names])
        whole = np.floor(steps / encoding.step + 1e-9) * encoding.step
        self._steps = np.where(encoding.discrete, whole, steps * (1 - 1e-9))

    def widest(self, centre: Array) -> Array:
        """The largest probe whose mirror is still one step away, with room to move the centre."""
        box, encoding = self._box, self._box.encoding
        point = box.unrounded(centre[None])[0]
        above = encoding.unit(encoding.numbers(point) + self._steps)
        return 0.4 * (above - point)[box.free] * encoding.span[box.free] / box.own_units

    def within_reach(self, point: Array, last: Array | None) -> Array:
        if last is None or not self._applies:
            return point
        encoding = self._box.encoding
        previous = encoding.numbers(encoding.nearest(last[None])[0])
        numbers = np.clip(encoding.numbers(point), previous - self._steps, previous + self._steps)
        return encoding.snap(encoding.unit(numbers)[None])[0]
