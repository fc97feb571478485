"""Which results still help the fit, after an edit has left some far outside the space."""

import numpy as np

from ..encoding import Array
from .detours import OPENING
from .fit import Data

NEAREST = 16


def relevant(data: Data, baseline: Array | None) -> Data:
    """Without the rows that are both far outside and worse than any nearby.

    They would set the fit's scale, on which what is left of the space looks flat.
    """
    far = np.flatnonzero((np.abs(data.points - 0.5) > 1.5).any(axis=1))  # by over a range's width
    near = np.delete(data.values, far)
    if len(near) < OPENING or (data.values[far] <= near.max()).any():  # not yet outclassed
        beyond = np.nan_to_num(data.points[far] - data.points[far].clip(0, 1))
        far = far[np.argsort(np.linalg.norm(beyond, axis=1), kind="stable")[NEAREST:]]
    useless = far[data.values[far] > np.delete(data.values, far).max(initial=-np.inf)]
    if baseline is not None:  # the gain is measured from it
        useless = useless[~np.isclose(data.points[useless], baseline, equal_nan=True).all(axis=1)]
    if not len(useless):
        return data
    return data.rows(np.delete(np.arange(len(data.values)), useless))._replace(omitted=len(useless))
