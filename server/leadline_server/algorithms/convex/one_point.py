"""`one-point`: gradient descent on estimates that each take one noisy value.

Shamir (COLT 2013) gives the quadratic schedule and its form with a known ridge term R. The others
are those of Flaxman, Kalai and McMahan, and of Agarwal, Dekel and Xiao. All are this rule:

    observe v at x = w + h s,  where E s sᵀ = I
    g = (v - R(x)) s / h + ∇R(w)
    w ← Proj(w - η(t) g)

and the answer is the mean of the second half of the centres w. Lengths are in the parameters' own
units: logarithms for a log scale, and ranks for an ordinal.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...domain.algorithm import OnePointOptions
from ..encoding import Array, Encoding
from ..history import History
from ..interface import Estimate, Recommendation, Setting, Suggestion
from .box import Box

USUAL_REACH, WIDEST_REACH = 0.5, 0.9  # of half a parameter's range


class Schedule(NamedTuple):
    radius: float  # the probe's length: ε, or δ
    step: Callable[[int, float], float]  # η, given t and the radius that the bounds allow


def schedule(options: OnePointOptions, d: int, diameter: float, budget: int) -> Schedule:
    D, C, L, T = diameter, options.value_bound, options.lipschitz, budget
    λ, β = options.strong_convexity or options.ridge or 1.0, options.smoothness
    K = d**2 * C**2 * (1 + math.log(T)) / (λ * T)
    if options.schedule == "convex":
        radius = math.sqrt(D * d * C / (2 * L)) * T**-0.25
        return Schedule(radius, lambda t, δ: D * δ / (d * C * math.sqrt(T)))
    radius = {
        "quadratic": math.sqrt(d) if options.ridge else math.inf,
        "strongly-convex": (K / (2 * L)) ** (1 / 3),
        "smooth": (K / (2 * β)) ** (1 / 4),
    }[options.schedule]
    return Schedule(radius, lambda t, δ: 1 / (λ * t))


class OnePoint:
    def __init__(self, encoding: Encoding, setting: Setting, options: OnePointOptions) -> None:
        self._setting, self._box, self._ridge = setting, Box(encoding), options.ridge or 0.0
        d, half, middle = self._box.size, self._box.own_units, self._box.own_middle
        radius, self._step = schedule(options, d, 2 * math.hypot(*half), setting.budget or 1)
        self._on_sphere = options.schedule != "quadratic"
        longest = math.sqrt(d) if self._on_sphere else 1.0  # of one coordinate of s
        room = half * (WIDEST_REACH if options.radius else USUAL_REACH) / longest
        h = np.minimum((options.radius or radius) / math.sqrt(d), room)
        self._low, self._high = middle - half + h * longest, middle + half - h * longest
        self._radius = math.hypot(*h)
        half_step = half / (encoding.levels[self._box.free] - 1)
        self._h = np.maximum(h, half_step)
        start = 0 if setting.baseline is None else self._box.of(setting.baseline)
        self._w = np.clip(middle + half * start, self._low, self._high)
        self._sums = [np.zeros(d), self._w]  # of the first t centres
        self._rows_read = 0

    def suggest(self, history: History, count: int) -> list[Suggestion]:
        self._descend(history)
        box = self._box
        s = self._setting.rng(history.next_number).standard_normal((count, box.size))
        if self._on_sphere:
            s *= math.sqrt(box.size) / np.linalg.norm(s, axis=1, keepdims=True)
        s = np.where(self._on_sphere & ~box.discrete, s, np.sign(s))
        centre = (self._w - box.own_middle) / box.own_units
        probes, _ = box.straddle(centre, self._h * s / box.own_units)
        return [
            Suggestion(probe, "a probe around the centre", memo={"s": direction})
            for probe, direction in zip(probes, s.tolist(), strict=True)
        ]

    def recommend(self, history: History) -> Recommendation:
        self._descend(history)
        box, t = self._box, len(self._sums) - 1
        mean = (self._sums[t] - self._sums[t // 2]) / (t - t // 2)
        point = box.points(((mean - box.own_middle) / box.own_units)[None])[0]
        probes = history.results["value"][len(history.results) // 2 :]
        return Recommendation(point, Estimate(float(np.sum(probes / len(probes)))))

    def path(self, history: History) -> list[tuple[int, Array]]:
        """The centre, by the number of steps taken."""
        self._descend(history)
        box, steps = self._box, range(0, len(self._sums) - 1, 1 + len(self._sums) // 200)
        centres = np.array([self._sums[t + 1] - self._sums[t] for t in steps])
        return list(zip(steps, box.points((centres - box.own_middle) / box.own_units), strict=True))

    def _descend(self, history: History) -> None:
        """One step for each new result, in the order they came."""
        box, new = self._box, slice(self._rows_read, None)
        xs = box.own_middle + box.own_units * box.of(history.results["point"][new])
        numbers, values = history.results["number"][new], history.results["value"][new]
        for number, x, v in zip(numbers.tolist(), xs, values.tolist(), strict=True):
            s = history.memos.get(number, {}).get("s", ())
            if len(s) == box.size:  # else it was added, or is from before an edit
                w, t = self._w, len(self._sums) - 1
                with np.errstate(over="ignore"):
                    g = (v - self._ridge / 2 * (x @ x)) * np.array(s) / self._h + self._ridge * w
                    w = w - self._step(t, self._radius) * g
                self._w = np.minimum(np.maximum(w, self._low), self._high)
                self._sums.append(self._sums[-1] + self._w)
        self._rows_read = len(history.results)
