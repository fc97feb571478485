"""The tried points that may be the best."""

import numpy as np

from ..encoding import Array
from ..history import History
from .network import Network
from .surrogate import SMALL, Data


def results_of(history: History) -> Data:
    results = history.results
    return Data(results["point"], results["value"], results["sem"], history.noise.seen)


def contenders(history: History, network: Network) -> Array:
    """Rows of `history.results`, one for each point, from the best fitted value down."""
    results = history.results
    rows = np.flatnonzero(results["inside"])
    if len(rows) > SMALL:
        lowest = rows[np.argpartition(results["value"][rows], SMALL // 2)[: SMALL // 2]]
        rows = np.union1d(lowest, rows[-SMALL // 4 :])
    rows = np.sort(rows[np.unique(results["identity"][rows], return_index=True)[1]])
    if not len(rows):
        return rows
    return rows[np.argsort(network(results["point"][rows])[:, 0], kind="stable")]


def typical_sem(history: History) -> float:
    """What the next result is likely to report; NaN if the last one reported none."""
    sems = history.results["sem"][-32:]
    return np.nan if np.isnan(sems[-1]) else float(np.nanmedian(sems))
