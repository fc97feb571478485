"""How large the bias b of wide probes is, by a fit's evidence and what was believed before it.

A long study can wait for proof of a bias. A short one would end before that came, so the more
`haste` it has, from 0 to 1, the less evidence it acts on.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from ..encoding import Array

SHORT_STUDY, LONG_STUDY = 1000, 4000  # pairs
BIAS_SIZES = np.concatenate([[0], np.geomspace(0.03, 1e4, 30)])  # as multiples of b's own variance
ODDS_AGAINST = 200  # any bias, on what seems a quadratic


class Suspicion(NamedTuple):
    bias: float = 0  # the size of b's entries, as last fitted
    retreat: Array | float = 0  # how far the estimate has moved since probes were much wider
    haste: float = 0


UNSUSPECTING = Suspicion()


def haste_within(pairs: float) -> float:
    return float(np.interp(pairs, [SHORT_STUDY, LONG_STUDY], [1, 0]))


def bias_size(
    b: Array, covariance: Array, suspected: float, bent: bool, haste: float
) -> tuple[float, float]:
    """The likely size of b's entries, and the size worth remembering until it is refuted."""
    variances, axes = linalg.eigh(covariance)
    own = float(np.median(variances))
    totals = np.maximum(variances, 1e-12 * own) + own * BIAS_SIZES[:, None]
    support = -np.sum((b @ axes) ** 2 / totals + np.log(totals), axis=1) / 2
    plausible = np.flatnonzero(support > support.max() - 2)[-1]
    ceiling = np.sqrt(own * BIAS_SIZES[plausible])
    support[0] += np.log(len(BIAS_SIZES) * (1 if bent else ODDS_AGAINST ** (1 - haste)))
    kept = special.softmax(support) @ (BIAS_SIZES / (1 + BIAS_SIZES))
    likely, standing = float(np.sqrt(own * kept / (1 - kept))), float(min(suspected, ceiling))
    # A hint of bias would cost a true quadratic more than it could save.
    evidence = kept + 0.15 * haste
    suspected = max(likely, standing) if evidence > 0.6 else standing
    return suspected, likely if evidence > 0.9 else standing
