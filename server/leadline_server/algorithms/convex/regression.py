"""A quadratic fitted to pairs by least squares.

With z the distance from an origin near the optimum, and r = mean(z²), the model is

    g·z + ½ zᵀHz + (b·z) r + q r²

The last two terms only watch for misfit. Wide probes of a lopsided objective bias the slope by b·r,
so b is kept as far as the evidence supports it. A clear q shows that the objective is not a
quadratic, which makes such a bias likelier. As probes shrink, the estimate moves along b, so its
path shows b's direction long before narrow probes could.
"""

from typing import Self

import numpy as np
from scipy import linalg, special

from ..encoding import Array
from .bias import UNSUSPECTING, Suspicion, bias_size
from .cleaning import about_means, about_medians, blocks_of, without_outliers
from .pairs import Pairs

MOST_COUPLED = 41  # with more parameters, H is taken to be diagonal
CHUNK = 2048
COUPLING = 0.1  # what the squares of a row of H's correlations are expected to sum to
LEAST_SCATTER = 0.05  # of H's diagonal, as a variance relative to its mean
LEAN_MEAN, LEAN_VARIANCE = 0.65, 0.4  # of b along that direction, in units of its length
STRAY = 0.05  # the variance of b's entries apart from that, in units of their size
LOPSIDEDNESS = 0.17  # the most scatter that is put down to cubic terms, as a share of the rise
CLEAR = 4.0  # standard deviations, or one fewer in haste


class Regression:
    """Values are divided by `unit`, so that nothing depends on the objective's scale."""

    def __init__(
        self, pairs: Pairs, origin: Array, curved: Array, suspicion: Suspicion = UNSUSPECTING
    ) -> None:
        self.pairs, self.origin, self._curved = pairs, origin, curved
        self.count = len(pairs.odd)
        # Over two values z² is linear in z, so in r it would make b a twin of g and H.
        self._in_r = curved if curved.any() else ~curved
        self.d = d = len(origin)
        self.paired = bool(np.isnan(pairs.even[0]))
        probes = self.count - pairs.resting.sum()
        self.full = d <= MOST_COUPLED
        i, j = np.triu_indices(d) if self.full else np.diag_indices(d)
        kept = (i != j) | curved[i]  # two values cannot show a curve
        self._i, self._j = i[kept], j[kept]
        self.terms = d + len(self._i)  # of the quadratic
        self._diagonal = d + np.flatnonzero(self._i == self._j)  # of H, among the terms
        self.unit = float(np.quantile(np.abs(pairs.odd), 0.9) or np.abs(pairs.odd).max() or 1)
        if not self.paired:  # at the very optimum, with no noise, every difference is nothing
            means = np.abs(about_medians(pairs.even, blocks_of(pairs.stage)))
            self.unit = max(self.unit, float(np.median(means)))
        self.extent = np.abs(pairs.points - origin).max(axis=0)
        self.reach = np.sqrt(np.mean((pairs.plus - pairs.minus) ** 2, axis=0)) / 2 + 1e-9
        # With too few pairs to know the noise, anything would pass for misfit.
        self.judgeable = judgeable = probes >= self.terms + d + 26
        theta, covariance = self._least_squares(pairs, judgeable)
        self._with_misfit = theta, covariance
        clear = CLEAR - suspicion.haste
        self.bent = bool(judgeable and theta[-1] ** 2 > clear**2 * covariance[-1, -1])
        self.bias = self.proven_bias = suspicion.bias / self.unit
        if judgeable:
            b = slice(self.terms, -1)
            suspected = max(self.bias, self._bias_from_scatter(theta))
            self.bias, self.proven_bias = bias_size(
                theta[b], covariance[b, b], suspected, self.bent, suspicion.haste
            )
        self.theta, self.covariance = self._without_misfit(theta, covariance, suspicion.retreat)

    def refitted(self, pairs: Pairs) -> Self:
        return type(self)(pairs, self.origin, self._curved)

    def _symmetric(self, entries: Array) -> Array:
        matrix = np.zeros((self.d, self.d))
        matrix[self._i, self._j] = matrix[self._j, self._i] = entries
        return matrix

    def _curves(self, theta: Array) -> Array:
        return np.abs(self._symmetric(theta[self.d : self.terms]).diagonal())

    def features(self, points: Array) -> Array:
        z = points - self.origin
        r = np.mean(z[:, self._in_r] ** 2, axis=1, keepdims=True)
        halved = np.where(self._i == self._j, 0.5, 1)
        return np.hstack([z, z[:, self._i] * z[:, self._j] * halved, z * r, r * r])

    def _halved(self, pairs: Pairs, sign: int) -> Array:
        """The features of half of each pair's difference (-1), or of its mean (+1)."""
        return (self.features(pairs.plus) + sign * self.features(pairs.minus)) / 2

    def means(self, pairs: Pairs) -> Array:
        """Each pair's mean by the quadratic, less a level that all share."""
        return self._halved(pairs, 1)[:, : self.terms] @ self.theta

    def misses(self, pairs: Pairs, theta: Array) -> Array:
        """By how much these first terms miss half of each pair's difference."""
        changes = self._halved(pairs, -1)[:, : len(theta)]
        return without_outliers(pairs.odd, self.unit) - changes @ theta

    def _moments(self, pairs: Pairs, sign: int) -> tuple[Array, int]:
        """Sums of products of features and values, and the rows they are worth."""
        blocks = blocks_of(pairs.stage)
        values = about_medians(pairs.even, blocks) if sign > 0 else pairs.odd
        values, moments = without_outliers(values, self.unit), np.zeros(())
        for start in range(0, len(values), CHUNK):
            rows = slice(start, start + CHUNK)
            both = np.column_stack([self._halved(pairs.rows(rows), sign), values[rows]])
            both = about_means(both, blocks[rows]) if sign > 0 else both
            moments = moments + both.T @ both
        return moments, len(values) - (sign > 0) * blocks[-1]

    def _least_squares(self, pairs: Pairs, with_misfit: bool) -> tuple[Array, Array]:
        """Misfit shows up as noise, and far more in means than in differences: each has its own."""
        kinds = [self._moments(pairs, sign) for sign in ([-1] if self.paired else [-1, 1])]
        moments, rows_left = map(np.array, zip(*kinds, strict=True))
        width = self.terms + self.d + 1
        variances = moments[:, -1, -1] / np.maximum(rows_left, 1) + 1e-12
        # A weak prior, for terms that the probes cannot tell apart: none moves a result by much
        # more than all of them do together.
        vague = self.features(self.origin + self.reach[None])[0] ** 2 / (1e4 * variances.max())
        vague[self.terms :] *= 1 if with_misfit else 1e10
        belief = np.zeros((width, width))
        for turn in range(6):
            total = np.tensordot(1 / variances, moments, 1)
            precision = total[:-1, :-1] + np.diag(total.diagonal()[:-1] * 1e-11 + vague)
            if self.full and not turn:  # later, the noise is too low for a diagonal fit to go by
                belief = self._belief(precision, total[:-1, -1])
            covariance = linalg.cho_solve(linalg.cho_factor(precision + belief), np.eye(width))
            theta = covariance @ total[:-1, -1]
            self._likeness = belief[np.ix_(self._diagonal, self._diagonal)]
            # A prior that the results contradict is loosened: by MacKay's factor, squared, since
            # the misfit that it causes passes for noise and hides how wrong it is.
            learned = max(float(np.sum(belief.diagonal() > 0) - np.vdot(belief, covariance)), 1)
            belief /= max(1, theta @ belief @ theta / learned) ** 2
            errors = moments @ np.append(theta, -1) @ np.append(theta, -1)
            used = np.tensordot(moments[:, :-1, :-1], covariance, 2) / variances
            variances = np.maximum(errors, 0) / np.maximum(rows_left - used, 1) + 1e-12
        self.noise = float(np.sqrt(variances[0]))  # of half a difference
        freedom = np.maximum(rows_left - used, 1)[[-1, 0]]
        # The chance that noise alone makes means scatter this much more than differences.
        self._means_fit = float(special.fdtrc(*freedom, variances[-1] / variances[0]))
        return theta, covariance

    def _belief(self, precision: Array, pull: Array) -> Array:
        """A prior's precision, from a fit with a diagonal H, which lets few pairs fit a whole one.

        In a convex bowl the diagonal bounds the other entries. Its own entries are drawn together
        as far as they seem alike.
        """
        own = self._i == self._j
        diagonal, count = self._diagonal, own.sum()
        kept = np.concatenate([np.arange(self.d), diagonal])
        covariance = np.linalg.inv(precision[np.ix_(kept, kept)])[self.d :]
        curves, doubts = covariance @ pull[kept], covariance[:, self.d :].diagonal()
        sizes, belief = np.full(self.d, np.inf), np.zeros(precision.shape)
        sizes[self._i[own]] = np.sqrt(curves**2 + doubts)
        entries = np.arange(self.d, self.terms)
        belief[entries, entries] = ~own * self.d / (COUPLING * sizes[self._i] * sizes[self._j])
        if count > 2:
            scatter = max(curves.var(ddof=1) - doubts.mean(), 0)
            scatter += LEAST_SCATTER * (curves.mean() ** 2 + doubts.mean() / count)
            belief[np.ix_(diagonal, diagonal)] = (np.eye(count) - 1 / count) / scatter
        return belief

    def _bias_from_scatter(self, theta: Array) -> float:
        """Cubic terms make wide probes scatter more than narrow ones, long before b shows."""
        late = self.pairs.probing.rows(slice(-CHUNK, None))  # noise may differ at rest
        scatter = self.misses(late, theta) ** 2
        squares = (late.plus - late.minus) ** 2 / 4
        width = squares[:, self._in_r].mean(axis=1) ** 3
        narrow = width < width.mean() / 8
        if not (self.full and 0 < narrow.sum() < len(narrow)):
            return 0.0
        wide, quiet = scatter[~narrow].mean(), scatter[narrow].mean()
        if wide <= quiet * special.fdtri((~narrow).sum(), narrow.sum(), 0.9999):
            return 0.0
        # Noise that grows with the width scatters too, and would narrow the probes without end.
        rises = squares[~narrow] @ self._curves(theta) / 2
        cubic = min(wide - quiet, np.mean((LOPSIDEDNESS * rises) ** 2))
        return 1.2 * float(np.sqrt(cubic / (self.d * width[~narrow].mean())))

    def _without_misfit(
        self, theta: Array, covariance: Array, retreat: Array | float
    ) -> tuple[Array, Array]:
        """The quadratic's terms, given that b is of about the size `bias` and q is nothing."""
        keep, misfit = slice(self.terms), slice(self.terms, None)
        lean = self._curves(theta) * retreat
        lean = np.append(lean, 0) * self.bias * np.sqrt(self.d / (lean @ lean or 1))
        allowed = np.diag(np.append(np.full(self.d, self.bias**2), 0))
        allowed = (
            STRAY * allowed + LEAN_VARIANCE * np.outer(lean, lean) if lean.any() else allowed / 3
        )
        gain = np.linalg.solve(covariance[misfit, misfit] + allowed, covariance[misfit, keep]).T
        narrowed = covariance[keep, keep] - gain @ covariance[misfit, keep]
        return theta[keep] - gain @ (theta[misfit] - LEAN_MEAN * lean), narrowed
