"""How large the bias b of wide probes is, by a fit's evidence and what was believed before it."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from ..encoding import Array

HEEDED, PROVEN = 0.45, 0.75  # shares of the fitted b that the evidence supports
BIAS_SIZES = np.concatenate([[0], np.geomspace(0.03, 1e4, 30)])  # as multiples of b's own variance


class Suspicion(NamedTuple):
    """What is believed of b before a fit."""

    bias: float = 0  # the size of its entries, as last fitted
    retreat: Array | float = 0  # how far the estimate has moved since probes were much wider
    odds_against: float = 1  # there being any, unless q is clear


UNSUSPECTING = Suspicion()


def bias_size(
    b: Array, covariance: Array, suspected: float, odds_against: float
) -> tuple[float, float]:
    """The likely size of b's entries, and the size worth remembering until it is refuted."""
    variances, axes = linalg.eigh(covariance)
    own = float(np.median(variances))
    totals = np.maximum(variances, 1e-12 * own) + own * BIAS_SIZES[:, None]
    support = -np.sum((b @ axes) ** 2 / totals + np.log(totals), axis=1) / 2
    plausible = np.flatnonzero(support > support.max() - 2)[-1]
    ceiling = np.sqrt(own * BIAS_SIZES[plausible])
    support[0] += np.log(len(BIAS_SIZES) * odds_against)
    kept = special.softmax(support) @ (BIAS_SIZES / (1 + BIAS_SIZES))
    likely, standing = float(np.sqrt(own * kept / (1 - kept))), float(min(suspected, ceiling))
    # A hint of bias would cost a true quadratic more than it could save.
    suspected = max(likely, standing) if kept > HEEDED else standing
    return suspected, likely if kept > PROVEN else standing
