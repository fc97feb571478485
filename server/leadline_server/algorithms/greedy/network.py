"""One wide random hidden layer, and an ensemble of output heads trained on it in closed form."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..encoding import Array
from .prior import Prior

WAVES = 384  # pairs of a cosine and a sine
PRODUCTS = 128
MATERN_FREEDOM = 5  # Student-t weights with these degrees of freedom give Matérn 5/2


class HiddenLayer:
    """Units are scaled so that every output weight starts as a standard normal."""

    def __init__(self, prior: Prior, rng: np.random.Generator, device: str, size: int = 1) -> None:
        self._prior, self.device = prior, device
        waves, products = size * WAVES, size * PRODUCTS
        columns = len(prior.scales)
        tails = np.sqrt(MATERN_FREEDOM / rng.chisquare(MATERN_FREEDOM, waves))
        mixing = rng.standard_normal((columns, waves + 2 * products), np.float32)
        mixing[:, :waves] *= prior.scales[:, None] * tails
        mixing[:, waves:] *= prior.unit_length(np.ones(columns))[:, None]
        self._mixing = self.tensor(mixing)
        self._split = [waves, products, products]
        variances = [
            np.full(2 * waves, np.exp(prior.shared.dense) / waves),
            np.full(products, np.exp(prior.shared.pairs) / products),
            prior.local_variances,
            np.ones(2),
            prior.hint_gains(prior.inputs.hints(np.zeros((1, prior.inputs.size))).size) ** 2,
        ]
        self._gains = self.tensor(np.sqrt(np.concatenate(variances)))
        self.width = len(self._gains)

    def tensor(self, array: Array, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def __call__(self, points: Array) -> Tensor:
        dense, local = self._prior.inputs(points)
        bias = np.ones(len(points), np.float32)
        singles = np.column_stack([self._prior.bowl(local), bias, self._prior.inputs.hints(points)])
        phase, left, right = (self.tensor(dense) @ self._mixing).split(self._split, dim=1)
        units = [phase.cos(), phase.sin(), left * right, *map(self.tensor, (local, singles))]
        return torch.cat(units, dim=1).mul_(self._gains)


@dataclass(frozen=True)
class Network:
    """The first head is the posterior mean of the output weights; each other is a posterior draw.

    Their covariance is `base`, or else the identity, less Rᵀ(LLᵀ)⁻¹R for each (L, R) in `lessons`.
    """

    hidden: HiddenLayer
    heads: Tensor
    base: Tensor | None = None
    lessons: tuple[tuple[Tensor, Tensor], ...] = ()

    @classmethod
    def untrained(cls, hidden: HiddenLayer, rng: np.random.Generator, draws: int) -> "Network":
        heads = rng.standard_normal((hidden.width, 1 + draws), np.float32)
        heads[:, 0] = 0
        return cls(hidden, hidden.tensor(heads))

    def __call__(self, points: Array) -> Array:
        return self.outputs(self.hidden(points))

    def outputs(self, units: Tensor) -> Array:
        return (units @ self.heads).cpu().numpy().astype(float)

    def trained(
        self, units: Tensor, targets: Array, noise: Array, rng: np.random.Generator
    ) -> "Network":
        """Minimise squared error on jittered targets, plus the distance from the present heads."""
        units = units.double()
        reach = self.covariance_with(units)
        kernel = reach @ units.T
        kernel.diagonal().add_(self.hidden.tensor(noise, torch.float64))
        root = torch.linalg.cholesky(kernel)
        jitter = rng.standard_normal((len(targets), self.heads.shape[1])) * np.sqrt(noise)[:, None]
        jitter[:, 0] = 0
        errors = self.hidden.tensor(targets[:, None] + jitter, torch.float64)
        errors -= units @ self.heads.double()
        heads = self.heads + reach.T @ torch.cholesky_solve(errors, root)
        return replace(self, heads=heads.float(), lessons=(*self.lessons, (root, reach)))

    def believing(self, points: Array, noise: float, rng: np.random.Generator) -> "Network":
        """Without its doubt about these points, as if they had come out as predicted."""
        if not len(points):
            return self
        units = self.hidden(points)
        return self.trained(units, self.outputs(units)[:, 0], np.full(len(points), noise), rng)

    def covariance_with(self, units: Tensor) -> Tensor:
        reach = units if self.base is None else units @ self.base
        for root, earlier in self.lessons:
            reach = reach - torch.cholesky_solve(earlier @ units.T, root).T @ earlier
        return reach

    def variance(self, points: Array) -> Array:
        """Exact, where the heads' spread is an estimate."""
        units = self.hidden(points).double()
        return (self.covariance_with(units) * units).sum(dim=1).clamp(min=0).cpu().numpy()

    def consolidated(self) -> "Network":
        """With its lessons folded into `base`, which is changed in place."""
        assert self.base is not None
        for root, reach in self.lessons:
            self.base.addmm_(reach.T, torch.cholesky_solve(reach, root), alpha=-1)
        return replace(self, lessons=())


def trained_in_bulk(
    hidden: HiddenLayer,
    rows: Iterable[tuple[Tensor, Array, Array]],
    rng: np.random.Generator,
    draws: int,
) -> tuple[Network, float]:
    """Train on more rows than units, given as chunks of units, targets and noise.

    What a finite layer cannot fit acts as noise, so the noise is multiplied by the factor with
    the most evidence. That factor is returned too.
    """
    moments = hidden.tensor(np.zeros((hidden.width + 1,) * 2), torch.float64)
    count = 0
    for units, targets, noise in rows:
        both = torch.cat([units.double(), hidden.tensor(targets, torch.float64)[:, None]], dim=1)
        both /= hidden.tensor(np.sqrt(noise), torch.float64)[:, None]
        moments.addmm_(both.T, both)
        count += len(targets)
    strengths, directions = torch.linalg.eigh(moments[:-1, :-1])
    strengths, pulls = strengths.clamp(min=0), directions.T @ moments[:-1, -1]
    factors = hidden.tensor(np.geomspace(0.5, 1e6, 200), torch.float64)
    totals = strengths + factors[:, None]
    unexplained = moments[-1, -1] - (pulls**2 / totals).sum(dim=1)
    misfit = (
        unexplained / factors + totals.log().sum(dim=1) + (count - hidden.width) * factors.log()
    )
    factor = float(factors[misfit.argmin()])
    spread = directions * (factor / (strengths + factor)).sqrt()
    heads = spread @ Network.untrained(hidden, rng, draws).heads.double()
    heads += (directions @ (pulls / (strengths + factor)))[:, None]
    return Network(hidden, heads.float(), spread @ spread.T), factor
