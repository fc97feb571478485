"""The tried points that may be the best."""

import numpy as np

from ..encoding import Array
from ..history import History
from .network import Network

MOST = 320


def contenders(history: History, network: Network) -> tuple[Array, Array]:
    """Rows of `history.results` and their points, from the best fitted value down."""
    results = history.results
    rows = np.arange(len(results))
    if len(rows) > MOST:
        values = results["value"]
        values = np.where(results["feasible"], values, np.inf) if history.limits else values
        rows = np.union1d(np.argpartition(values, MOST // 2)[: MOST // 2], rows[-MOST // 4 :])
    rows, points = distinct(history, rows)
    order = np.argsort(network(points)[:, 0], kind="stable")
    return rows[order], points[order]


def distinct(history: History, rows: Array) -> tuple[Array, Array]:
    """A row for each point. One from before an edit of the space is brought inside it."""
    results = history.results
    rows = np.sort(rows[np.unique(results["identity"][rows], return_index=True)[1]])
    points = results["point"][rows]
    if (outside := ~results["inside"][rows]).any():
        points[outside] = history.encoding.nearest(points[outside])
    return rows, points
