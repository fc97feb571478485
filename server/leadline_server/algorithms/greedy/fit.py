"""A trained network, with what it takes to move between its scale and the objective's."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..encoding import Array
from ..history import History, Memo
from .evidence import Sample
from .network import HiddenLayer, Network
from .prior import Prior
from .warp import Gaps, Warp

SMALL = 320  # rows; also how many the prior is learned from in a large study
OUTLIER = 2.5  # standard deviations


class Data(NamedTuple):
    points: Array
    values: Array
    sems: Array
    finished: Array  # the other values are forecasts
    noisy: bool = False  # only then is a surprising value taken for an outlier
    read: int = 0  # how many ended trials these rows come from
    omitted: int = 0  # rows left out; when this changes, the others have moved

    @classmethod
    def of(cls, history: History) -> "Data":
        results, count = history.results, len(history.results)
        noisy = cls.presumes_noise(history, count)
        return cls(results["point"], results["value"], results["sem"], np.ones(count, bool), noisy)

    @staticmethod
    def presumes_noise(history: History, rows: int) -> bool:
        """A large study does, so that finding some does not call for a new epoch."""
        noise = history.noise
        return bool((noise.seen or (rows > SMALL and not noise.absent)) and not noise.coarse)

    def gaps(self) -> Gaps:
        """By the results alone, where they can tell: most stopped trials are far from the best."""
        results = Gaps(self.values[self.finished]) if self.finished.any() else None
        return results if results and not results.flat else Gaps(self.values)

    def rows(self, which: slice | Array) -> "Data":
        points, values, sems, finished = (column[which] for column in self[:4])
        return Data(points, values, sems, finished, self.noisy)

    def then(self, later: "Data") -> "Data":
        columns = map(np.concatenate, zip(self[:4], later[:4], strict=True))
        return Data._make([*columns, *later[4:]])


class HeldOut(NamedTuple):
    gaps: Array
    predicted: Array  # the targets, each predicted without its own row
    finished: Array
    points: Array


@dataclass(frozen=True)
class Fit:
    prior: Prior
    gaps: Gaps
    warp: Warp
    network: Network
    memo: Memo | None = None
    held_out: HeldOut | None = None
    noise_factor: float = 1.0
    diverged_above: float = np.inf  # see `divergence`

    @classmethod
    def trained(
        cls,
        prior: Prior,
        gaps: Gaps,
        sample: Sample,
        data: Data,
        hidden: HiddenLayer,
        draws: int,
        rng: np.random.Generator,
    ) -> "Fit":
        warp = prior.warp(sample.gaps)
        noise = prior.noise(warp, sample.gaps, sample.sems) * sample.distrust
        network = Network.untrained(hidden, rng, draws)
        return cls(
            prior, gaps, warp, network.trained(hidden(data.points), warp.targets, noise, rng)
        )

    def noise(self, gaps: Array, sems: Array) -> Array:
        return self.noise_factor * self.prior.noise(self.warp, gaps, self.gaps.of_difference(sems))

    def noise_at(self, target: float, sems: Array) -> float:
        """The variance of a new result around `target`, if it reports errors as the last did."""
        recent = sems[-32:]
        sem = np.nan if np.isnan(recent[-1]) else np.nanquantile(recent, 0.5, method="lower")
        return float(self.noise(self.warp.inverse(np.array([target])), np.array([sem]))[0])

    def lesson(self, data: Data) -> tuple[Tensor, Array, Array]:
        """The units, targets and noise of rows that the network has not seen."""
        units, gaps = self.network.hidden(data.points), self.gaps.of(data.values)
        targets, noise = self.warp(gaps), self.noise(gaps, data.sems)
        if data.noisy:
            outputs = self.network.outputs(units)
            noise = noise * distrust(targets - outputs[:, 0], noise + outputs[:, 1:].var(axis=1))
        return units, targets, noise

    def taught(self, data: Data, rng: np.random.Generator) -> "Fit":
        if not len(data.values):
            return self
        return replace(self, network=self.network.trained(*self.lesson(data), rng))

    def with_held_out(self, seen: Data) -> "Fit":
        units, targets, noise = self.lesson(seen)
        leverage = np.minimum(self.network.variance(seen.points) / noise, 0.99)
        errors = (targets - self.network.outputs(units)[:, 0]) / (1 - leverage)
        gaps = self.gaps.of(seen.values)
        return replace(self, held_out=HeldOut(gaps, targets - errors, seen.finished, seen.points))


def distrust(errors: Array, variances: Array) -> Array:
    """What to multiply each row's noise by, so that no single row can drag the fit far."""
    return np.maximum(1, errors**2 / (OUTLIER**2 * variances))
