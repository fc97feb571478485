"""What a trial at a point is worth, on a log scale, judged by the network's heads."""

import numpy as np
from scipy.special import erfcx

from ..encoding import Array
from .network import Network
from .search import Score

THRIFT = 0.7  # 0 would buy information at any price; 2 would mind regret alone


def improvement(
    network: Network, leader: Array, noise: float, boldness: float, hush: float
) -> Score:
    """Expected improvement on the leader, whose outputs are given.

    Each head is compared with its own value there, so doubt about the overall level cancels.
    `hush` is how much to shun points whose result noise would drown.
    """

    def score(points: Array) -> Array:
        outputs = network(points)
        gains = leader - outputs
        spread = boldness * np.sqrt(_variance(gains) + 1e-14)
        audible = 1 - np.sqrt(noise / (noise + _variance(outputs))) + 1e-12
        return np.log(spread) + _log_improvement(gains[:, 0] / spread) + hush * np.log(audible)

    return score


def information(network: Network, promising: Array, noise: float) -> Score:
    """What a result would tell about which head's minimiser is right, over its expected regret.

    Under noise the leader's neighbours are too alike to tell apart. This prefers points a little
    way off, whose results pin down the slopes.
    """
    units = network.hidden(promising)
    outputs = network.outputs(units)
    leader = outputs[outputs[:, 0].argmin()]
    slack = np.mean(leader[1:] - outputs[:, 1:].min(axis=0)) + 1e-6  # the leader's own regret
    minimisers = units[outputs[:, 1:].argmin(axis=0)].double()
    contrasts = network.covariance_with(minimisers - minimisers.mean(dim=0)).float().T

    def score(points: Array) -> Array:
        units = network.hidden(points)
        outputs = network.outputs(units)
        told = (units @ contrasts).square().mean(dim=1).cpu().numpy() / (_variance(outputs) + noise)
        return np.log(told + 1e-20) - THRIFT * np.log(
            np.maximum(outputs[:, 0] - leader[0], 0) + slack
        )

    return score


def _variance(outputs: Array) -> Array:
    return np.mean((outputs[:, 1:] - outputs[:, :1]) ** 2, axis=1)


def _log_improvement(z: Array) -> Array:
    """log E max(z + N(0, 1), 0), accurate far into the lower tail."""
    size = np.minimum(np.abs(z), 1e4)
    mills = size * np.sqrt(np.pi / 2) * erfcx(size / np.sqrt(2))
    tail = np.log(np.maximum(1 - mills, 1e-12)) - size**2 / 2 - np.log(2 * np.pi) / 2
    return np.logaddexp(tail, np.log(z, out=np.full(len(z), -np.inf), where=z > 0))
