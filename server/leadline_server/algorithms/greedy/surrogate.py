"""Fits a network to a study's rows, at a cost that stops growing with their number.

A small study gets a fresh hidden layer for each fit. In a large one the layer, prior and warp are
frozen for an epoch, and each new row only updates the heads. Either way, a fit depends on the rows,
the seed and the memo alone.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..encoding import Encoding
from ..history import Memo
from ..interface import Setting
from .evidence import Sample, WideLimit, learn
from .fit import SMALL, Data, Fit, HeldOut, distrust
from .inputs import Inputs
from .network import HiddenLayer, trained_in_bulk
from .prior import Prior
from .trust import trusting
from .warp import Gaps

DRAWS = 32
EPOCH_GROWTH = 1.25
BLOCK = 64
CHUNK = 2048
QUICK, THOROUGH = 8, 40  # evaluations of the marginal likelihood
CAREFUL_SIZE = 4  # times as many units and heads, for an answer


def epoch_of(count: int) -> tuple[int, int]:
    """The row counts at which a large study's epoch starts and ends."""
    start = SMALL
    while (following := int(start * EPOCH_GROWTH)) <= count:
        start = following
    return start, following


class Surrogate:
    def __init__(
        self, encoding: Encoding, setting: Setting, warped: bool = True, free_warp: bool = False
    ) -> None:
        self._encoding, self._setting = encoding, setting
        self._warped, self._free_warp = warped, free_warp
        self._epoch: tuple[int, bool, int] | None = None
        self._frozen: Fit
        self._taught = 0

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs(self._encoding, self._setting.hints if self._warped else None)

    @cached_property
    def plain_layer(self) -> HiddenLayer:
        """A hidden layer that depends on no result."""
        return HiddenLayer(Prior(self._inputs), self._setting.rng(9), "cpu")

    def fit(self, data: Data, memo: Memo | None, rng: np.random.Generator) -> Fit:
        """`memo` is that of an earlier fit, whose prior is the start for this one."""
        count = len(data.values)
        if count > SMALL:
            return self._large_fit(data, rng)
        prior, learned_at = self._remembered(memo)
        gaps, news = data.gaps(), abs(count - learned_at)
        sample = self._sample(data, gaps, prior if memo else None)
        prior = trusting(prior, sample)
        if news >= max(2, count // 40) and not gaps.flat:
            prior, learned_at = (
                learn(prior, sample, min(THOROUGH, QUICK * max(1, news // 4))),
                count,
            )
        fit = Fit.trained(prior, gaps, sample, data, HiddenLayer(prior, rng, "cpu"), DRAWS, rng)
        return replace(fit, memo={"prior": prior.numbers.tolist(), "rows": learned_at})

    def careful_fit(self, data: Data, memo: Memo | None, rng: np.random.Generator) -> Fit:
        """A slower fit, which also predicts rows without their own values."""
        if len(data.values) > SMALL:
            return self._large_fit(data, rng).with_held_out(data.rows(slice(-CHUNK, None)))
        gaps = data.gaps()
        prior, sample = self._settled(self._remembered(memo)[0], data, gaps)
        hidden = HiddenLayer(prior, rng, "cpu", CAREFUL_SIZE)
        fit = Fit.trained(prior, gaps, sample, data, hidden, CAREFUL_SIZE * DRAWS, rng)
        predicted = fit.warp.targets - WideLimit(prior, sample).held_out()[0]
        return replace(fit, held_out=HeldOut(sample.gaps, predicted, data.finished, data.points))

    def settled_fit(self, data: Data, rng: np.random.Generator) -> Fit:
        """Of a few rows that will not change."""
        gaps = data.gaps()
        prior, sample = self._settled(self._remembered(None)[0], data, gaps)
        return Fit.trained(prior, gaps, sample, data, HiddenLayer(prior, rng, "cpu"), DRAWS, rng)

    def _remembered(self, memo: Memo | None) -> tuple[Prior, int]:
        """A prior, and how many rows it was learned from."""
        initial = Prior(self._inputs, warped=self._warped)
        if not memo or len(memo["prior"]) != len(initial.numbers):
            return initial, 0
        return initial.with_numbers(np.array(memo["prior"])), memo["rows"]

    def _sample(self, data: Data, gaps: Gaps, judge: Prior | None) -> Sample:
        """The rows to learn from, with less trust in those that `judge` takes for outliers."""
        dense, local = (view.astype(float) for view in self._inputs(data.points))
        hints = self._inputs.hints(data.points).astype(float)
        sample = Sample(dense, local, hints, gaps.of(data.values), gaps.of_difference(data.sems))
        if judge is None or not data.noisy:
            return sample
        # Twice, because an outlier makes its neighbours look odd until it is doubted.
        for _ in range(2):
            doubts = distrust(*WideLimit(judge, sample).held_out())
            sample = replace(sample, distrust=doubts)
            if doubts.max() == 1:
                break
        return sample

    def _settled(self, prior: Prior, data: Data, gaps: Gaps) -> tuple[Prior, Sample]:
        sample = self._sample(data, gaps, None)
        # Any warp that is steep enough at a common value would look likely.
        if self._free_warp and np.unique_counts(data.values).counts.max() <= len(data.values) / 4:
            prior = prior.with_free_warp()
        if not gaps.flat:
            prior = learn(trusting(prior, sample), sample, THOROUGH)
            sample = self._sample(data, gaps, prior)
            prior = learn(trusting(prior, sample), sample, QUICK)
        return prior, sample

    def _large_fit(self, data: Data, rng: np.random.Generator) -> Fit:
        count = len(data.values)
        start = epoch_of(count)[0]
        epoch, self._epoch = self._epoch, None  # until the fit below is whole
        if epoch != (start, data.noisy, data.omitted):
            self._frozen, self._taught = self._begin_epoch(data.rows(slice(start))), start
        # Whole blocks, each with its own seed, so that the result is the same after a restart.
        while self._taught + BLOCK <= count:
            block = data.rows(slice(self._taught, self._taught + BLOCK))
            taught = self._frozen.taught(block, self._setting.rng(self._taught, 2))
            self._frozen = replace(taught, network=taught.network.consolidated())
            self._taught += BLOCK
        self._epoch = start, data.noisy, data.omitted
        return self._frozen.taught(data.rows(slice(self._taught, None)), rng)

    def _begin_epoch(self, data: Data) -> Fit:
        count, gaps = len(data.values), data.gaps()
        rng, recent = self._setting.rng(count, 3), SMALL // 3
        # Picked by age and not by value, which would hide noise.
        earlier = rng.choice(count - recent, SMALL - recent, replace=False)
        subset = data.rows(np.concatenate([earlier, np.arange(count - recent, count)]))
        prior, sample = self._settled(self._remembered(None)[0], subset, gaps)
        hidden = HiddenLayer(prior, rng, self._setting.device)
        pilot = Fit.trained(prior, gaps, sample, subset, hidden, DRAWS, rng)
        chunks = (data.rows(slice(start, start + CHUNK)) for start in range(0, count, CHUNK))
        network, factor = trained_in_bulk(hidden, map(pilot.lesson, chunks), rng, DRAWS)
        return replace(pilot, network=network, noise_factor=factor)
