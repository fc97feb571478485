"""What the network sees of a point."""

import numpy as np

from ..encoding import Array, Encoding
from ..interface import Hints

MOST_HARMONICS = 8
HARMONIC_UNITS = 400  # shared among all inputs, so that a wide space stays cheap
REACH = 15  # widths of a range; a result from farther outside it counts as at that distance


class Inputs:
    """Two views of a point: `dense` for units that mix inputs, `local` for units of one input."""

    def __init__(self, encoding: Encoding, hints: Hints | None = None) -> None:
        self.earlier = hints
        self.size = encoding.size
        self.numeric = np.flatnonzero(~encoding.categorical)
        categorical = np.flatnonzero(encoding.categorical)
        levels = encoding.levels[categorical].astype(int)
        self._category = np.repeat(categorical, levels)
        self._cell_count = np.repeat(levels, levels)
        self._cell = np.concatenate([[], *map(np.arange, levels)])
        count = len(self.numeric)
        harmonics = min(MOST_HARMONICS, HARMONIC_UNITS // max(count, 1))
        self._frequencies = np.pi * np.arange(1, harmonics + 1, dtype=np.float32)[:, None]

        # The parameter that each column belongs to, and for local columns what kind each is.
        self.dense_owner = np.concatenate([self.numeric, self._category])
        self.local_owner = np.concatenate([np.tile(self.numeric, 2 + harmonics), self._category])
        kind = np.concatenate([np.repeat(np.arange(2 + harmonics), count), -np.ones(levels.sum())])
        self.is_slope, self.is_curve = kind == 0, kind == 1
        self.log_harmonic = np.log(np.maximum(kind - 1, 1))
        self.is_harmonic = kind > 1
        typical = encoding.sample(np.random.default_rng(0), 256)
        self.active_count = max(
            1.0, float((~np.isnan(typical[:, encoding.levels > 1])).sum(axis=1).mean())
        )

    def __call__(self, points: Array) -> tuple[Array, Array]:
        cells = np.floor(points[:, self._category] * self._cell_count)
        one_hot = (cells == self._cell).astype(np.float32)
        numbers = points[:, self.numeric].clip(-REACH, 1 + REACH).astype(np.float32)
        active = ~np.isnan(numbers)
        numbers = np.where(active, numbers, np.float32(0.5))
        centred = 2 * numbers - 1
        waves = np.cos(numbers[:, None, :] * self._frequencies) * active[:, None, :]
        curves = (1.5 * centred**2 - 0.5) * active
        dense = np.concatenate([centred, one_hot], axis=1) / 2
        local = np.concatenate([centred, curves, waves.reshape(len(points), -1), one_hot], axis=1)
        return dense, local

    def hints(self, points: Array) -> Array:
        """A few units for each study of a warm start."""
        return (
            self.earlier.units(points) if self.earlier else np.empty((len(points), 0), np.float32)
        )
