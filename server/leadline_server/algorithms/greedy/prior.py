"""The variances that the network's weights start from, and the noise and warp that go with them."""

from collections import namedtuple
from functools import cached_property

import numpy as np

from ..encoding import Array
from .inputs import Inputs
from .warp import Warp

LEAST_NOISE = 1e-6


def beliefs():
    return {
        # name: (mean, standard deviation, a typical step)
        "scale": (0.0, 0.7, 0.25),
        "local": (np.log(0.3), 1.5, 0.6),
        "dense": (np.log(0.7), 1.0, 0.35),
        "pairs": (-3.0, 2.0, 0.8),
        "bowl": (-1.0, 2.0, 1.2),
        "slope": (0.0, 1.0, 0.6),
        "curve": (0.0, 1.0, 0.6),
        "waves": (0.0, 1.0, 0.6),
        "decay": (0.0, 0.5, 0.25),
        "rough": (-4, 3.0, 0.5),
        "noise": (-14, 0.01, 0.5),
        "knee": (0.0, 0.01, 0.3),
        "power": (0.0, 0.01, 0.12),
    }


Shared = namedtuple("Shared", list(beliefs()))
SHARED = len(Shared._fields)


class Prior:
    """`numbers` are the shared ones, then each input's own log scale, then its own log variance."""

    def __init__(self, inputs: Inputs, numbers: Array, warped: bool = True) -> None:
        self.inputs, self.numbers, self.warped = inputs, numbers, warped
        self.shared = Shared(*numbers[:SHARED].tolist())
        self.own_scale, self.own_local = numbers[SHARED:].reshape(2, -1)

    @classmethod
    def initial(cls, inputs: Inputs, warped: bool = True) -> "Prior":
        return cls(inputs, belief_table(inputs.size)[0], warped)

    @cached_property
    def scales(self) -> Array:
        typical = 1 / (0.4 * np.sqrt(self.inputs.active_count))
        return typical * np.exp(self.shared.scale + self.own_scale)[self.inputs.dense_owner]

    @cached_property
    def shares(self) -> Array:
        """Each dense column's part in the squared length of u."""
        return self.scales**2 / np.sum(self.scales**2)

    @cached_property
    def local_variances(self) -> Array:
        inputs, shared = self.inputs, self.shared
        own = shared.local + self.own_local + 1.0 * self.own_scale
        kind = shared.slope * inputs.is_slope + shared.curve * inputs.is_curve
        kind += shared.waves * inputs.is_harmonic - 2.5 * np.exp(shared.decay) * inputs.log_harmonic
        return np.exp(own[inputs.local_owner] + kind) / inputs.active_count

    def unit_length(self, dense: Array) -> Array:
        return dense * np.sqrt(12 * self.shares).astype(dense.dtype)

    @cached_property
    def depths(self) -> Array:
        """Each numeric input's part in the bowl."""
        whole = np.exp(self.shared.bowl / 2) * np.sqrt(self.inputs.active_count)
        return np.asarray(whole * self.shares[: len(self.inputs.numeric)])

    def bowl(self, local: Array) -> Array:
        """One unit that curves along all numeric inputs, so that they share what is learned."""
        count = len(self.depths)
        return np.asarray(local[:, count : 2 * count] @ self.depths.astype(local.dtype))

    def warp(self, gaps: Array) -> Warp:
        return Warp(gaps, np.exp(self.shared.knee), self.shared.power if self.warped else 1.0)

    def noise(self, warp: Warp, gaps: Array, known: Array) -> tuple[Array, Array]:
        """Each row's variance on the warped scale: the part that was learned, and the whole."""
        stretch = warp.slope(gaps) ** 2
        reference = warp.slope(np.array(0.5)) ** 2
        learned = np.where(np.isnan(known), np.exp(self.shared.noise) * stretch / reference, 0)
        reported = np.where(np.isnan(known), 0, known * stretch)
        return learned, learned + reported + np.exp(self.shared.rough) + LEAST_NOISE


def belief_table(size: int) -> Array:
    own = [(0.0, 0.6, min(0.5, 0.6 * 0.8))] * size + [(0.0, 1.0, min(1.0, 1.0 * 0.8))] * size
    table = np.array([*beliefs().values(), *own]).T
    table[2] = np.minimum(table[2], table[1])
    return table
