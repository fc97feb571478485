"""Results that are vastly worse than the rest, as the loss of a run that diverged is.

Even on a logarithmic scale, they make all the others look alike.
"""

import numpy as np

from ..encoding import Array
from .detours import OPENING
from .fit import SMALL, Data

VASTLY = 100
MARGIN = 0.2  # of the other results' range
FEWEST_SOUND = 4  # results, for an answer from them alone


@np.errstate(over="ignore")
def dividing_line(values: Array) -> float:
    """Above it, a value has diverged. Later rows cannot move it: a large fit takes each once."""
    if len(values) < 2:
        return np.inf
    ranked, (best, second) = np.sort(values[:SMALL]), np.sort(values[:OPENING])[:2]
    sizes = np.maximum(np.abs(ranked), abs(ranked[0]))
    # Later results may crowd around an optimum of zero, so the opening's must be among the usual.
    lines = ranked + sizes * np.where(ranked >= second, VASTLY, VASTLY**3)
    usual = (sizes > 0) & (ranked >= (best or second))
    return float(lines[usual & (np.append(ranked[1:], np.inf) > lines)].min(initial=np.inf))


def levelled(data: Data, line: float) -> Data:
    """For the search, which must learn to keep away: a little worse than the worst of the rest."""
    if not (diverged := data.values > line).any():
        return data
    rest = data.values[:SMALL][~diverged[:SMALL]]
    level = rest.max() + MARGIN * (np.ptp(rest) or abs(rest[0]))
    return data._replace(
        values=np.where(diverged, level, data.values), sems=np.where(diverged, np.nan, data.sems)
    )


def left_out(data: Data, line: float) -> Data:
    """For an answer, whose value they would drag towards any level that they were given."""
    if not (diverged := data.values > line).any() or data.finished[~diverged].sum() < FEWEST_SOUND:
        return data
    return data.rows(~diverged)._replace(omitted=data.omitted)
