"""Several objectives: which trials are on the Pareto front, and what a trial would add to it."""

import moocore
import numpy as np
from scipy.special import expit

from ..encoding import Array
from ..history import History
from .contenders import MOST, distinct
from .fit import Fit
from .network import Network
from .search import Score

CELLS = {2: 128, 3: 36, 4: 16}  # along each objective
AHEAD, BEHIND = 1.0, 2.5  # in standard deviations of the warped results


def near_front(history: History, most: int = MOST) -> tuple[Array, Array]:
    """Rows of `history.results` and their points. A large study gives its observed front."""
    rows = np.arange(len(history.results))
    if len(rows) > most:
        values = np.column_stack([each.results["value"] for each in history.objectives])
        left, front = rows[history.results["feasible"]], rows[:0]
        for _ in range(3):
            on_it = moocore.is_nondominated(values[left]) if len(left) else left
            front, left = np.append(front, left[on_it]), np.delete(left, on_it)
            if len(front) >= most / 2:
                break
        rows = np.union1d(np.sort(front)[:: len(front) // most + 1], rows[-MOST // 4 :])
    return distinct(history, rows)


def fitted(networks: list[Network], points: Array) -> Array:
    """By point, head and objective. A network that was fitted to more rows may have fewer heads."""
    heads = min(network.heads.shape[1] for network in networks)
    return np.stack([network(points)[:, :heads] for network in networks], axis=-1)


def added_volume(
    fits: list[Fit], networks: list[Network], front: Array, rng: np.random.Generator
) -> Score:
    """The expected gain in hypervolume: how likely a point is to reach each cell not yet reached.

    The cells lie between somewhat better than the best of the front and somewhat past its worst.
    """
    count, best, worst = CELLS[len(networks)], front.min(axis=0), front.max(axis=0)
    near, far = best - AHEAD, np.maximum(worst + 0.1 * (worst - best), best + BEHIND)
    places = (np.arange(count)[:, None] + rng.random((count, len(best)))) / count
    centres = (near + places * (far - near)).T
    reached = np.zeros((count + 1,) * len(best), bool)
    reached[tuple(map(np.searchsorted, centres, front.T))] = True
    for axis in range(len(best)):
        reached = np.logical_or.accumulate(reached, axis)
    open_cells = ~reached[(slice(count),) * len(best)] * 1.0
    # Halfway between the warped scale, which favours the ends, and the objective's own.
    widths = [
        fit.warp.slope(fit.warp.inverse(along)) ** -0.5
        for fit, along in zip(fits, centres, strict=True)
    ]

    def score(points: Array) -> Array:
        outputs = fitted(networks, points)
        spreads = np.sqrt(np.mean((outputs[:, 1:] - outputs[:, :1]) ** 2, axis=1)) + 1e-6
        # A logistic curve is close to the normal's, and its tail still ranks hopeless points.
        first, *others = (
            expit(1.7 * (along - outputs[:, :1, axis]) / spreads[:, axis, None]) * widths[axis]
            for axis, along in enumerate(centres)
        )
        volume = first @ open_cells.reshape(count, -1)
        for chances in others:
            volume = (chances[:, None, :] @ volume.reshape(len(points), count, -1))[:, 0]
        return np.log(volume[:, 0] + 1e-300)

    return score
