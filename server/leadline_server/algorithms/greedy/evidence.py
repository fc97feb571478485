"""Learns the prior from the marginal likelihood of the network's wide limit.

That limit is a Gaussian process with the kernel

    K = A matern(|p - p'|) + C (u . u')² + b b' + l . l' + 1 + noise

    p  (n, D)  the dense inputs times their scales     u  (n, D)  p, shrunk to a length near 1
    b  (n,)    the bowl: |u|² over numeric inputs      l  (n, U)  the units of one input each
"""

import contextlib
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from ..encoding import Array
from .prior import (
    HARMONIC_DECAY,
    OWN_FREEDOM,
    OWN_SPREADS,
    SHARED,
    SPREAD,
    STEP,
    Prior,
    Shared,
)

NUDGE = 1e-5  # for the warp's two derivatives, which are taken numerically
FARTHEST_BELIEF = 9


@dataclass(frozen=True)
class Sample:
    """Rows to learn from."""

    dense: Array
    local: Array
    hints: Array
    gaps: Array
    sems: Array  # in the units of the gaps; NaN where none was reported
    distrust: Array | float = 1.0  # multiplies each row's noise


class WideLimit:
    def __init__(self, prior: Prior, sample: Sample) -> None:
        self._prior, self._sample = prior, sample
        self._p = p = sample.dense * prior.scales
        self._u = u = prior.unit_length(sample.dense)
        lengths = (p * p).sum(axis=1)
        r = np.sqrt(np.maximum(5 * (lengths[:, None] + lengths - 2 * (p @ p.T)), 0))
        decay = np.exp(prior.shared.dense - r)
        self._falloff = (1 + r) * decay
        self._matern = self._falloff + r * r * decay / 3
        products = u @ u.T
        self._pairs = np.exp(prior.shared.pairs) * products
        self._bowl = prior.bowl(sample.local)
        self._local = sample.local * np.sqrt(prior.local_variances)
        self.warp = prior.warp(sample.gaps)
        self._noise = prior.noise(self.warp, sample.gaps, sample.sems)

        kernel = self._matern + self._pairs * products + self._local @ self._local.T
        kernel += self._bowl[:, None] * self._bowl + 1
        self._hints = sample.hints * prior.hint_gains(sample.hints.shape[1])
        if sample.hints.size:
            kernel += self._hints @ self._hints.T
        kernel.flat[:: len(kernel) + 1] += self._noise * sample.distrust
        root, failed = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the kernel is not positive definite")
        half_log_determinant = np.log(root.diagonal()).sum()
        inverse_root = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        self._inverse = inverse_root.T @ inverse_root
        self._alpha = self._inverse @ self.warp.targets
        self._stretch = np.log(self.warp.slope(sample.gaps)).sum()
        self.loss = float(
            self._alpha @ self.warp.targets / 2 + half_log_determinant - self._stretch
        )

    def held_out(self) -> tuple[Array, Array]:
        """Each row's error when it is predicted from the others, and that error's variance."""
        variance = 1 / self._inverse.diagonal()
        return self._alpha * variance, variance - self._noise * (self._sample.distrust - 1)

    def hint_weights(self) -> tuple[Array, Array]:
        """The mean and covariance of the weights of a warm start's units."""
        hints = self._hints
        return self._alpha @ hints, np.eye(hints.shape[1]) - hints.T @ self._inverse @ hints

    def gradient(self) -> Array:
        """Of the loss, in the prior's numbers. `by_x` is the derivative in the logarithm of x."""
        prior, inputs, p, u = self._prior, self._prior.inputs, self._p, self._u
        g = (self._inverse - self._alpha[:, None] * self._alpha) / 2  # in each entry of K
        by_row = g.diagonal() * self._sample.distrust
        pull = g * self._falloff
        by_scale = -10 / 3 * (pull.sum(axis=1) @ (p * p) - ((pull @ p) * p).sum(axis=0))
        by_share = 2 * (((g * self._pairs) @ u) * u).sum(axis=0)
        by_pairs = by_share.sum() / 2
        in_bowl = 2 * g @ self._bowl
        by_depth = in_bowl @ self._sample.local[:, inputs.is_curve] * prior.depths
        by_share[: len(by_depth)] += by_depth
        by_scale += 2 * (by_share - prior.shares * by_share.sum())
        by_local = ((g @ self._local) * self._local).sum(axis=0)
        by_shared = Shared(
            scale=by_scale.sum(),
            local=by_local.sum(),
            dense=np.vdot(g, self._matern),
            pairs=by_pairs,
            bowl=by_depth.sum() / 2,
            slope=by_local @ inputs.is_slope,
            curve=by_local @ inputs.is_curve,
            waves=by_local @ inputs.is_harmonic,
            decay=-HARMONIC_DECAY * np.exp(prior.shared.decay) * by_local @ inputs.log_harmonic,
            noise=np.exp(prior.shared.noise) * by_row.sum(),
            knee=self._by_warp(by_row, NUDGE, 0),
            power=self._by_warp(by_row, 0, NUDGE),
        )
        by_own_local = np.bincount(inputs.local_owner, by_local, inputs.size)
        by_own_scale = np.bincount(inputs.dense_owner, by_scale, inputs.size)
        return np.concatenate([by_shared, by_own_scale + by_own_local, by_own_local])

    def _by_warp(self, by_row: Array, knee: float, power: float) -> float:
        prior, gaps = self._prior, self._sample.gaps
        if not prior.warp_freedom:
            return 0.0
        moved = prior.warp(gaps, knee, power)
        change = self._alpha @ (moved.targets - self.warp.targets)
        change += by_row @ (prior.noise(moved, gaps, self._sample.sems) - self._noise)
        change -= np.log(moved.slope(gaps)).sum() - self._stretch
        return float(change / NUDGE)


def learn(start: Prior, sample: Sample, evaluations: int) -> Prior:
    """The most probable prior that L-BFGS meets, rounded so that it can be stored exactly."""
    mean, spread = start.expected, start.spread_out(SPREAD, OWN_SPREADS)
    step = start.spread_out(STEP, OWN_SPREADS)
    step[SHARED:] *= 0.8
    freedom = np.where(np.arange(len(mean)) < SHARED, 1e6, OWN_FREEDOM)
    met: list[tuple[float, Array]] = []

    def objective(steps: Array) -> tuple[float, Array]:
        if len(met) == evaluations:
            raise StopIteration
        offsets = np.clip(start.numbers + steps * step - mean, -FARTHEST_BELIEF, FARTHEST_BELIEF)
        limit = WideLimit(start.with_numbers(mean + offsets), sample)
        surprise = offsets / spread
        loss = limit.loss + np.sum((freedom + 1) / 2 * np.log1p(surprise**2 / freedom))
        pull = (freedom + 1) * surprise / (freedom + surprise**2) / spread
        met.append((loss, mean + offsets))
        return loss, (limit.gradient() + pull) * step

    with contextlib.suppress(StopIteration, np.linalg.LinAlgError):
        minimize(objective, np.zeros(len(mean)), jac=True, method="L-BFGS-B")
    numbers = min(met, key=lambda point: point[0])[1] if met else mean
    return start.with_numbers(numbers.round(3))
