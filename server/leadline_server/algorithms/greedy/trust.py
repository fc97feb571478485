"""How far to go by each study of a warm start.

A source that is no guide would get weights near zero anyway. But their doubt would still draw
trials to where it expects extremes, and its idea of which parameters matter would linger. So both
are shrunk by the chance that it is a guide at all.
"""

import numpy as np
from scipy import special

from ..encoding import Array
from .evidence import Sample, WideLimit
from .prior import FULL_TRUST, Prior

LOG_ODDS = 1.2  # that a source is a guide, before any result


def trusting(prior: Prior, sample: Sample) -> Prior:
    if not prior.inputs.earlier or not sample.gaps.any():
        return prior
    means, covariance = WideLimit(prior.trusting(FULL_TRUST), sample).hint_weights()
    sizes = sample.hints.std(axis=0) + 1e-6
    sources = np.arange(len(means)).reshape(len(prior.inputs.earlier.priors()), -1)
    evidence = [
        _log_evidence(means[own], covariance[np.ix_(own, own)], sizes[own]) for own in sources
    ]
    return prior.trusting(special.expit(np.add(evidence, LOG_ODDS)))


def _log_evidence(means: Array, covariance: Array, sizes: Array) -> float:
    """For weights that are positive on the whole, against none: the Savage-Dickey ratio."""
    variances, axes = np.linalg.eigh(covariance)
    variances = variances.clip(min=1e-9)
    any_weights = np.sum(np.log(variances) + (means @ axes) ** 2 / variances) / 2
    positive = special.log_ndtr(sizes @ means / np.sqrt((sizes @ axes) ** 2 @ variances))
    return float(any_weights + np.log(2) + positive)
