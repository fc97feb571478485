"""The scale on which results are fitted, where a diverged run does not drown the good ones."""

import numpy as np

from ..encoding import Array

KNEE = 0.37  # where the curve turns from straight to logarithmic
FARTHEST = 1e8  # in typical gaps from the best value


class Gaps:
    """Values as distances above the best, in units of the median distance."""

    def __init__(self, values: Array) -> None:
        # Halved, so that the distance between any two floats is a float.
        self._half_best = float(values.min()) / 2
        half_gaps = values / 2 - self._half_best
        positive = half_gaps[half_gaps > 0]
        middle = len(positive) // 2
        self.flat = not len(positive)
        self._half_unit = 0.5 if self.flat else float(np.partition(positive, middle)[middle])

    def of(self, values: Array) -> Array:
        return self._in_units(values / 2 - self._half_best)

    def of_difference(self, differences: Array) -> Array:
        return self._in_units(differences / 2)

    def value(self, gaps: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.nan_to_num(2 * (self._half_best + gaps * self._half_unit))

    def difference(self, gaps: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.nan_to_num(2 * (gaps * self._half_unit))

    def _in_units(self, halves: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.clip(halves / self._half_unit, -FARTHEST, FARTHEST)


class Warp:
    """A Box-Cox curve, straight below its knee, that leaves the gaps it was made for standard."""

    def __init__(self, gaps: Array, knee: float = KNEE, power: float = 0) -> None:
        self._knee, self._power = knee, power if abs(power) > 1e-7 else 1e-7
        bent = self._bend(gaps)
        self._mean = bent.mean()
        self._spread = np.sqrt(np.mean((bent - self._mean) ** 2)) or 1.0
        self.targets = (bent - self._mean) / self._spread

    def __call__(self, gaps: Array) -> Array:
        return np.asarray((self._bend(gaps) - self._mean) / self._spread)

    def slope(self, gaps: Array) -> Array:
        rise = (1 + np.maximum(gaps, 0) / self._knee) ** (self._power - 1)
        return np.asarray(rise / (self._knee * self._spread))

    def inverse(self, targets: Array) -> Array:
        bent = targets * self._spread + self._mean
        base = np.maximum(self._power * np.maximum(bent, 0), -1 + 1e-12)
        logs = np.minimum(np.log1p(base) / self._power, np.log(FARTHEST))
        return np.asarray(self._knee * (np.expm1(logs) + np.minimum(bent, 0)))

    def _bend(self, gaps: Array) -> Array:
        ratios = gaps / self._knee
        curve = np.expm1(self._power * np.log1p(np.maximum(ratios, 0))) / self._power
        return np.asarray(curve + np.minimum(ratios, 0))
