"""What earlier studies have to say about this one's points.

Each gets a network of its own, whose output is one more hidden unit in this study's network. The
results then decide that unit's weight, so neither its scale nor its being irrelevant does harm.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...domain.space import Space
from ...domain.warm import Source
from ..encoding import Array, Encoding
from ..interface import Setting
from .fit import Data
from .surrogate import Surrogate

BELIEF = 2.0  # the spread of such a unit's weight, before any result


class Earlier:
    """Fitted over both spaces. Parameters that only the source has stay at their best."""

    def __init__(self, source: Source, encoding: Encoding, seed: int) -> None:
        ours, theirs = encoding.space.root, source.space.root
        extra = {n: p.model_copy(update={"when": {}}) for n, p in theirs.items() if n not in ours}
        joint = Encoding(Space.model_construct(ours | extra))
        self._unknown = np.array([name not in theirs for name in ours])
        points, values = joint.encode(source.params), np.array(source.values)
        data = Data(points, values, np.full(len(values), np.nan), np.ones(len(values), bool))
        rng = np.random.default_rng([seed, 6])
        self._network = Surrogate(joint, Setting(seed)).settled_fit(data, rng).network
        leader = points[self._network(points)[:, 0].argmin()]
        self._extra = leader[encoding.size :]
        self.favourite = encoding.nearest(leader[None, : encoding.size])[0]

    def __call__(self, points: Array) -> Array:
        extra = np.tile(self._extra, (len(points), 1))
        return self._network(np.hstack([np.where(self._unknown, np.nan, points), extra]))


class WarmStart:
    def __init__(self, sources: Sequence[Source], encoding: Encoding, seed: int) -> None:
        self._sources, self._encoding, self._seed = sources, encoding, seed

    @cached_property
    def _earlier(self) -> list[Earlier]:
        return [Earlier(source, self._encoding, self._seed) for source in self._sources]

    def units(self, points: Array) -> Array:
        means = np.column_stack([earlier(points)[:, 0] for earlier in self._earlier])
        return (BELIEF * means / np.sqrt(len(self._earlier))).astype(np.float32)

    def favourites(self) -> dict[str, Array]:
        pairs = zip(self._sources, self._earlier, strict=True)
        return {source.name: earlier.favourite for source, earlier in pairs}
