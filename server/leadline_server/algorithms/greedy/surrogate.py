"""Fits a network to a study's rows, at a cost that stops growing with their number.

A small study gets a fresh hidden layer for each fit. In a large one the layer, prior and warp are
frozen for an epoch, and each new row only updates the heads. Either way, a fit depends on the rows,
the seed and the memo alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..encoding import Array, Encoding
from ..history import Memo
from ..interface import Setting
from .evidence import Sample, WideLimit, learn
from .inputs import Inputs
from .network import HiddenLayer, Network, trained_in_bulk
from .prior import Prior
from .warp import Gaps, Warp

DRAWS = 32
SMALL = 320  # rows; also how many the prior is learned from in a large study
EPOCH_GROWTH = 1.25
BLOCK = 64
CHUNK = 4096
THOROUGH = 40  # evaluations of the marginal likelihood
OUTLIER = 2.5  # standard deviations


class Data(NamedTuple):
    points: Array
    values: Array
    sems: Array
    noisy: bool = False  # only then is a surprising value taken for an outlier

    def rows(self, which: slice | Array) -> "Data":
        return Data(self.points[which], self.values[which], self.sems[which], self.noisy)


@dataclass(frozen=True)
class Fit:
    prior: Prior
    gaps: Gaps
    warp: Warp
    network: Network
    memo: Memo | None = None
    held_out: tuple[Array, Array] | None = None  # targets, and predictions made without them
    noise_factor: float = 1.0

    def noise(self, data: Data) -> Array:
        known = self.gaps.of_difference(data.sems) ** 2
        return self.noise_factor * self.prior.noise(self.warp, self.gaps.of(data.values), known)[1]

    def noise_at(self, target: float, sem: float) -> float:
        """The variance of a new measurement whose expected value is `target`."""
        gap = np.maximum(self.warp.inverse(np.array([target])), 0)
        known = self.gaps.of_difference(np.array([sem])) ** 2
        return self.noise_factor * float(self.prior.noise(self.warp, gap, known)[1][0])

    def lesson(self, data: Data) -> tuple[Tensor, Array, Array]:
        """The units, targets and noise of rows that the network has not seen."""
        units = self.network.hidden(data.points)
        targets, noise = self.warp(self.gaps.of(data.values)), self.noise(data)
        if data.noisy:
            outputs = self.network.outputs(units)
            noise = noise * _distrust(targets - outputs[:, 0], noise + outputs[:, 1:].var(axis=1))
        return units, targets, noise


class Surrogate:
    def __init__(self, encoding: Encoding, setting: Setting, warped: bool = True) -> None:
        self._encoding, self._setting, self._warped = encoding, setting, warped
        self._epoch: tuple[int, bool] | None = None
        self._frozen: Fit
        self._taught = 0

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self._encoding)

    def fit(
        self, data: Data, memo: Memo | None, rng: np.random.Generator, thorough: bool = False
    ) -> Fit:
        """`memo` is that of an earlier fit, whose prior is the start for this one."""
        if len(data.values) > SMALL:
            return self._large_fit(data, rng)
        return self._small_fit(data, Gaps(data.values), memo, rng, thorough)

    def _small_fit(
        self,
        data: Data,
        gaps: Gaps,
        memo: Memo | None,
        rng: np.random.Generator,
        thorough: bool,
        device: str | None = None,
    ) -> Fit:
        prior, learned_at = Prior.initial(self.inputs, self._warped), -THOROUGH
        if memo and len(memo["prior"]) == len(prior.numbers):
            prior, learned_at = (
                Prior(self.inputs, np.array(memo["prior"]), self._warped),
                memo["rows"],
            )
        count = len(data.values)
        dense, local = (view.astype(float) for view in self.inputs(data.points))
        sample = Sample(dense, local, gaps.of(data.values), gaps.of_difference(data.sems) ** 2)
        if data.noisy and memo and 1:
            sample = _doubting_outliers(prior, sample)
        news = abs(count - learned_at)
        if (thorough or news >= max(2, count // 40)) and not gaps.flat:
            effort = THOROUGH if thorough else min(THOROUGH, 8 * max(1, news // 4))
            prior, learned_at = learn(prior, sample, effort), count
        held_out = None
        if thorough:
            if data.noisy:
                sample = _doubting_outliers(prior, sample)
                prior = learn(prior, sample, THOROUGH // 4)
            limit = WideLimit(prior, sample)
            held_out = limit.warp.targets, limit.warp.targets - limit.held_out()[0]
        warp = prior.warp(sample.gaps)
        noise = prior.noise(warp, sample.gaps, sample.known_noise)[1] * sample.distrust
        size = 4 if thorough and not device else 1
        hidden = HiddenLayer(prior, rng, device or "cpu", size)
        network = Network.untrained(hidden, rng, DRAWS * size)
        network = network.trained(hidden(data.points), warp.targets, noise, rng)
        return Fit(
            prior,
            gaps,
            warp,
            network,
            {"prior": prior.numbers.tolist(), "rows": learned_at},
            held_out,
        )

    def _large_fit(self, data: Data, rng: np.random.Generator) -> Fit:
        count, start = len(data.values), SMALL
        while (following := int(start * EPOCH_GROWTH)) <= count:
            start = following
        if self._epoch != (start, data.noisy):
            self._epoch = None
            self._frozen, self._taught = self._begin_epoch(data.rows(slice(start))), start
            self._epoch = start, data.noisy
        # Whole blocks, each with its own seed, so that the result is the same after a restart.
        while self._taught + BLOCK <= count:
            block = data.rows(slice(self._taught, self._taught + BLOCK))
            taught = self._teach(block, self._setting.rng(self._taught, 2))
            self._frozen = replace(taught, network=taught.network.consolidated())
            self._taught += BLOCK
        return self._teach(data.rows(slice(self._taught, None)), rng)

    def _teach(self, data: Data, rng: np.random.Generator) -> Fit:
        fit = self._frozen
        if not len(data.values):
            return fit
        return replace(fit, network=fit.network.trained(*fit.lesson(data), rng))

    def _begin_epoch(self, data: Data) -> Fit:
        count = len(data.values)
        rng = self._setting.rng(count, 3)
        recent = SMALL // 3  # picked by age and not by value, which would hide noise
        earlier = rng.choice(count - recent, SMALL - recent, replace=False)
        chosen = np.concatenate([earlier, np.arange(count - recent, count)])
        subset = data.rows(chosen)
        pilot = self._small_fit(subset, Gaps(data.values), None, rng, True, self._setting.device)
        chunks = (data.rows(slice(start, start + CHUNK)) for start in range(0, count, CHUNK))
        network, factor = trained_in_bulk(
            pilot.network.hidden, map(pilot.lesson, chunks), rng, DRAWS
        )
        held_out = pilot.held_out
        if count > 2 * SMALL:
            unseen = data.rows(np.setdiff1d(np.arange(count), chosen)[-CHUNK:])
            held_out = pilot.warp(pilot.gaps.of(unseen.values)), pilot.network(unseen.points)[:, 0]
        return replace(pilot, network=network, memo=None, held_out=held_out, noise_factor=factor)


def _doubting_outliers(prior: Prior, sample: Sample) -> Sample:
    for _ in range(2):  # an outlier makes its neighbours look odd too, until it is doubted
        sample = replace(sample, distrust=_distrust(*WideLimit(prior, sample).held_out()))
        if np.all(sample.distrust == 1):
            break
    return sample


def _distrust(errors: Array, variances: Array) -> Array:
    """What to multiply each row's noise by, so that no single row can drag the fit far."""
    return np.asarray(np.maximum(1, errors**2 / (OUTLIER**2 * variances)))
