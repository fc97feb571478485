"""Which results still help the fit, after an edit has left some far outside the space."""

import numpy as np

from ..encoding import Array
from .detours import OPENING
from .fit import Data

NEAREST = 16


def are_far(points: Array) -> Array:
    """Outside some range by more than its width."""
    return np.asarray((np.abs(points - 0.5) > 1.5).any(axis=1))


def relevant(data: Data) -> Data:
    """Without the rows that are far outside, and whose values are unlike any nearby.

    They would set the fit's scale, on which what is left of the space looks flat.
    """
    far = np.flatnonzero(are_far(data.points))
    values = data.values / 4  # so that no difference overflows
    near = np.delete(values, far)
    known = len(near) >= OPENING
    if known and (values[far] > near.max()).all():
        useless = far
    else:
        beyond = np.nan_to_num(data.points[far] - data.points[far].clip(0, 1))
        farther = far[np.argsort(np.linalg.norm(beyond, axis=1), kind="stable")[NEAREST:]]
        useless = farther[values[farther] > np.delete(values, farther).max(initial=-np.inf)]
    if known:
        useless = np.union1d(useless, far[values[far] < near.min() - np.ptp(near)])
    if not len(useless):
        return data
    return data.rows(np.delete(np.arange(len(data.values)), useless))._replace(omitted=len(useless))
