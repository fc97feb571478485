"""The variances that the network's weights start from, and the noise and warp that go with them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..encoding import Array
from .inputs import Inputs
from .warp import KNEE, Warp

LEAST_NOISE = 1e-6
INHERITED = 0.7  # of what the studies of a warm start learned
HARMONIC_DECAY = 2.5
FULL_TRUST = np.ones(1)


class Shared(NamedTuple):
    """The numbers that all inputs share. All but `power` are logarithms."""

    scale: float  # of the dense inputs
    dense: float  # the variance of the units that mix inputs
    pairs: float  # of the units that multiply two mixtures
    bowl: float
    local: float  # of all the units of one input, which the next three adjust by kind
    slope: float
    curve: float
    waves: float
    decay: float  # of the waves' variance with their frequency
    noise: float
    knee: float
    power: float


SHARED = len(Shared._fields)
# What is believed before any result, and a typical step of the optimiser.
# fmt: off
MEAN =   Shared(0.0,  -0.36, -3.0, -1.0, -1.2, 0.0, 0.0, 0.0, 0.0,  -4.0, 0.0, 0.0)
SPREAD = Shared(0.7,   1.0,   2.0,  2.0,  1.5, 1.0, 1.0, 1.0, 0.5,   3.0, 1.0, 0.5)
STEP =   Shared(0.25,  0.35,  0.8,  1.2,  0.6, 0.6, 0.6, 0.6, 0.25,  0.5, 0.3, 0.12)
# fmt: on
OWN_SPREADS = (0.4, 0.7)  # of an input's own log scale and log variance
OWN_FREEDOM = 2  # heavy tails: inputs are alike, unless the results clearly say otherwise


class Prior:
    """`numbers` are the shared ones, then each input's own log scale, then its own log variance.

    `trust` is in each study of a warm start. It scales that study's units and what it hands down.
    """

    def __init__(
        self,
        inputs: Inputs,
        numbers: Array | None = None,
        warped: bool = True,
        trust: Array = FULL_TRUST,
        free: bool = False,
    ) -> None:
        self.inputs, self.warped, self.trust, self.free = inputs, warped, trust, free
        self.numbers = self.expected if numbers is None else numbers
        self.shared = Shared(*self.numbers[:SHARED].tolist())
        self.own_scale, self.own_local = self.numbers[SHARED:].reshape(2, -1)
        # A learned warp helps the search in a wide space. In a narrow one it fits the bad results
        # at the expense of the good, so there it stays a logarithm unless it is `free`.
        self.warp_freedom = warped * min(1.0, max(float(free), inputs.active_count / 10 - 1.2))

    def with_numbers(self, numbers: Array) -> "Prior":
        return Prior(self.inputs, numbers, self.warped, self.trust, self.free)

    def trusting(self, trust: Array) -> "Prior":
        return Prior(self.inputs, self.numbers, self.warped, trust, self.free)

    def with_free_warp(self) -> "Prior":
        return Prior(self.inputs, self.numbers, self.warped, self.trust, free=True)

    @property
    def expected(self) -> Array:
        """The numbers as believed before any result of this study."""
        usual, hints = self.spread_out(MEAN, (0, 0)), self.inputs.earlier
        if not hints:
            return usual
        return usual + INHERITED * np.mean(self.trust[:, None] * (hints.priors() - usual), axis=0)

    def hint_gains(self, units: int) -> Array:
        return np.repeat(self.trust, units // len(self.trust))

    def spread_out(self, shared: Shared, own: tuple[float, float]) -> Array:
        return np.concatenate([shared, np.repeat(own, self.inputs.size)])

    @cached_property
    def scales(self) -> Array:
        typical = 1 / (0.4 * np.sqrt(self.inputs.active_count))
        return typical * np.exp(self.shared.scale + self.own_scale)[self.inputs.dense_owner]

    @cached_property
    def shares(self) -> Array:
        """How much each dense column matters, summing to 1."""
        return self.scales**2 / np.sum(self.scales**2)

    @cached_property
    def local_variances(self) -> Array:
        inputs, shared = self.inputs, self.shared
        own = shared.local + self.own_local + self.own_scale
        kind = shared.slope * inputs.is_slope + shared.curve * inputs.is_curve
        kind += shared.waves * inputs.is_harmonic
        kind -= HARMONIC_DECAY * np.exp(shared.decay) * inputs.log_harmonic
        return np.exp(own[inputs.local_owner] + kind) / inputs.active_count

    @cached_property
    def depths(self) -> Array:
        """Each numeric input's part in the bowl."""
        whole = np.exp(self.shared.bowl / 2) * np.sqrt(self.inputs.active_count)
        return whole * self.shares[: len(self.inputs.numeric)]

    def unit_length(self, dense: Array) -> Array:
        return dense * np.sqrt(12 * self.shares)

    def bowl(self, local: Array) -> Array:
        """One unit that curves along all numeric inputs, so that they share what is learned."""
        count = len(self.depths)
        return local[:, count : 2 * count] @ self.depths.astype(local.dtype)

    def warp(self, gaps: Array, knee_nudge: float = 0, power_nudge: float = 0) -> Warp:
        # Between two values the network gives a rate, which a curve would make too hopeful.
        if not self.warped or (len(gaps) > 3 and not (gaps * (1 - gaps)).any()):
            return Warp(gaps, power=1)
        freedom = self.warp_freedom
        knee = KNEE ** (1 - freedom) * np.exp(freedom * (self.shared.knee + knee_nudge))
        return Warp(gaps, knee, freedom * (self.shared.power + power_nudge))

    def noise(self, warp: Warp, gaps: Array, sems: Array) -> Array:
        """Each row's variance on the warped scale. A reported standard error adds to it."""
        reported = np.nan_to_num(sems * warp.slope(gaps)) ** 2
        return np.exp(self.shared.noise) + reported + LEAST_NOISE
