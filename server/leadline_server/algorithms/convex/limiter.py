"""Keeps each trial of a live system within a largest step of the one before.

A pair of probes one step apart may show little but noise. The pairs then walk to either side of
the estimate, and their means show what a wider pair would.
"""

import numpy as np

from ..encoding import Array
from .box import Box
from .plan import Plan

PROBE_SHARE = 0.4  # of a step
LONGEST_WALK = 12  # steps


class Limiter:
    def __init__(self, box: Box, max_step: dict[str, float], paired: bool) -> None:
        self._box, encoding = box, box.encoding
        self._applies = bool(max_step)
        # A paired study sees no means, and on a walk its arms would coincide.
        self._longest_walk = LONGEST_WALK if max_step and not paired else 0
        steps = np.array([max_step.get(name, np.inf) for name in encoding.names])
        whole = np.floor(steps / encoding.step + 1e-9) * encoding.step
        self._steps = np.where(encoding.discrete, whole, steps * (1 - 1e-9))

    def widest(self, centre: Array) -> Array:
        """The largest probe whose mirror is still one step away, with room to move the centre."""
        box, encoding = self._box, self._box.encoding
        point = box.unrounded(centre[None])[0]
        above = encoding.unit(encoding.numbers(point) + self._steps)
        return PROBE_SHARE * ((above - point) * encoding.span)[box.free] / box.own_units

    def farthest(self, centre: Array) -> Array:
        """How far from the centre a probe may lie, after a walk."""
        return self.widest(centre) * (1 + self._longest_walk / PROBE_SHARE)

    def pace(self, plan: Plan) -> int:
        """How many pairs a walk across the plan's probes takes: 0 if one step spans them."""
        if not self._longest_walk:
            return 0
        steps = PROBE_SHARE * (np.max(plan.radius(plan.scale) / self.widest(plan.estimate)) - 1)
        return int(np.ceil(np.clip(steps, 0, self._longest_walk)))

    def within_reach(self, point: Array, last: Array | None) -> Array:
        if last is None or not self._applies:
            return point
        encoding = self._box.encoding
        previous = encoding.numbers(encoding.nearest(last[None])[0])
        numbers = np.clip(encoding.numbers(point), previous - self._steps, previous + self._steps)
        return encoding.snap(encoding.unit(numbers)[None])[0]
