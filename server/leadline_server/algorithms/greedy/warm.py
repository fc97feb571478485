"""What earlier studies have to say about this one's points.

Each gets a network of its own, whose output makes more hidden units in this study's network. The
results then decide their weights, so its scale does not matter. Some see only how bad a bad point
was, which carries over better than the order of the good ones.
What it learned of which parameters matter, and how smoothly, is where this study's prior starts.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...domain.fields import Params
from ...domain.parameters import ChoiceParameter, is_number
from ...domain.warm import Source
from ..encoding import Array, Encoding
from ..interface import Setting
from .divergence import levelled, line_among
from .fit import Data
from .surrogate import Surrogate

LANDMARKS = 257
FILLINGS = 8
KNOTS = np.array([0.4, 1, 2])  # above the study's best, at which the later units start to rise
BELIEFS = np.array([0.8, 1.5, 2, 1.5])  # the spreads of the units' weights, before any result


class Earlier:
    """Fitted in its own space. Parameters that only it has stay at their best."""

    def __init__(self, source: Source, encoding: Encoding, seed: int) -> None:
        self._ours, self._theirs = encoding, Encoding(source.space)
        points, values = self._theirs.encode(source.params), np.array(source.values)
        data = Data(points, values, np.full(len(values), np.nan), np.ones(len(values), bool))
        ruled_out = np.isin(np.arange(len(points)), source.ruled_out)
        data = levelled(data, line_among(values, ~ruled_out))
        rng = np.random.default_rng([seed, 6])
        fit = Surrogate(self._theirs, Setting(seed)).settled_fit(data, rng)
        self._network = fit.network
        fitted = self._network(points)[:, 0]
        order = np.lexsort((fitted, ruled_out))
        leader = order[0]
        self._leader, self._lowest = points[leader], fitted[leader]
        self._is_choice = [isinstance(each, ChoiceParameter) for each in encoding.parameters]
        self._shared = [
            (encoding.names.index(name), column, self._landmarks(name))
            for column, name in enumerate(self._theirs.names)
            if name in encoding.names
        ]
        own = np.zeros((2, encoding.size))
        for ours, column, _ in self._shared:
            own[:, ours] = fit.prior.own_scale[column], fit.prior.own_local[column]
        self.prior = np.concatenate([fit.prior.shared, *own])
        allowed = [source.params[row] for row in order if not ruled_out[row]]
        self.favourite = self._best_here(allowed, rng) if allowed else None

    def __call__(self, points: Array) -> Array:
        numbers = np.where(self._is_choice, self._ours.level(points), self._ours.numbers(points))
        theirs = np.tile(self._leader, (len(points), 1))
        for ours, column, landmarks in self._shared:
            theirs[:, column] = np.interp(numbers[:, ours], *landmarks)
        means = self._network(theirs)[:, :1]
        return BELIEFS * np.hstack([means, np.maximum(means - self._lowest - KNOTS, 0)])

    def _best_here(self, ranked: list[Params], rng: np.random.Generator) -> Array:
        """The first or, if this space lacks a choice of it, the best that can be made of any."""
        points = self._ours.encode(ranked)
        lost = np.isnan(points) & [
            [name in params for name in self._ours.names] for params in ranked
        ]
        if not lost[0].any():
            return self._ours.nearest(points[:1])[0]
        filled = np.where(lost, rng.random((FILLINGS, *points.shape)), points)
        candidates = self._ours.nearest(np.concatenate(filled))
        return candidates[self(candidates)[:, 0].argmin()]

    def _landmarks(self, name: str) -> tuple[Array, Array]:
        """Some of a parameter's numbers here, in order, and its coordinates for them there."""
        ours, theirs = self._ours.space.root[name], self._theirs.space.root[name]
        column = self._theirs.names.index(name)
        if isinstance(ours, ChoiceParameter):
            numbers, settings = list(range(ours.levels)), ours.choices
        else:
            axis = np.linspace(0, 1, LANDMARKS)
            known = getattr(theirs, "choices", None) or self._theirs.values_along(column, axis)
            numbers = settings = sorted(filter(is_number, known)) or [ours.low]
        places = self._theirs.encode([{name: setting} for setting in settings])[:, column]
        return np.array(numbers, float), places.clip(0, 1)


class WarmStart:
    def __init__(self, sources: Sequence[Source], encoding: Encoding, seed: int) -> None:
        self._sources, self._encoding, self._seed = sources, encoding, seed

    @cached_property
    def _earlier(self) -> list[Earlier]:
        return [Earlier(source, self._encoding, self._seed) for source in self._sources]

    def units(self, points: Array) -> Array:
        units = np.hstack([earlier(points) for earlier in self._earlier])
        return (units / np.sqrt(len(self._earlier))).astype(np.float32)

    def priors(self) -> Array:
        return np.array([earlier.prior for earlier in self._earlier])

    def favourites(self) -> dict[str, Array]:
        pairs = zip(self._sources, self._earlier, strict=True)
        return {source.name: it.favourite for source, it in pairs if it.favourite is not None}
