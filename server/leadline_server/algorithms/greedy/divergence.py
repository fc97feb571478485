"""Results that are vastly worse than the rest, as the loss of a run that diverged is.

Even on a logarithmic scale, they make all the others look alike.
"""

import numpy as np

from ..encoding import Array, means_over_repeats
from ..history import History
from ..splits import clearest_split
from .detours import OPENING
from .fit import SMALL, Data

VASTLY = 100
ALIKE = 20
MARGIN = 0.2  # of the other results' range
SOON = 20  # results
FEWEST_SOUND = 4  # results, for an answer from them alone


def dividing_line(history: History, data: Data) -> float:
    """Above it, a value has diverged. Early rows place it, since a large fit takes each once."""
    if not history.is_first_objective or len(data.values) < 2:
        return np.inf
    results = history.results["value"][:SMALL]
    if not len(usable := results[history.eligible[:SMALL]]):
        return np.inf
    line = _first_jump(data.values, usable.min())
    sound = results <= line
    usual = len(data.values) >= SOON and np.mean(data.values > line) > 0.5
    lucky = usual and not _follow_a_pattern(history, sound)
    like_a_loss = history.noise.coarse and sound.sum() >= FEWEST_SOUND  # which belongs in the mean
    others = (other.results["value"][:SMALL] for other in history.others)
    a_price = any(values.min() < values[sound].min() for values in others)
    return np.inf if lucky or like_a_loss or a_price else line


def _follow_a_pattern(history: History, sound: Array) -> bool:
    points = history.results["point"][:SMALL]
    return sound.sum() >= FEWEST_SOUND and bool(clearest_split(history.encoding, points, sound))


@np.errstate(over="ignore")
def _first_jump(values: Array, best_usable: float) -> float:
    ranked, (best, second) = np.sort(values[:SMALL]), np.sort(values[:OPENING])[:2]
    sizes = np.maximum(np.abs(ranked), abs(ranked[0]))
    # Later results may crowd around an optimum of zero. So the sound ones must include the
    # opening's, or else be many and alike in size.
    alike = (np.arange(len(ranked)) >= SOON // 2) & (sizes < ALIKE * abs(ranked[0]))
    lines = ranked + sizes * np.where(alike | (ranked >= second), VASTLY, VASTLY**3)
    possible = (alike | (ranked >= (best or second))) & (sizes > 0) & (ranked >= best_usable)
    return float(lines[possible & (np.append(ranked[1:], np.inf) > lines)].min(initial=np.inf))


def mostly_diverged(history: History, line: float) -> Array:
    """For each result, whether at least half of those at its point have diverged."""
    diverged = history.results["value"] > line
    if not diverged.any():
        return diverged
    return means_over_repeats(history.results["identity"], diverged) >= 0.5


def levelled(data: Data, line: float) -> Data:
    """Each counts as a little worse than the worst of the rest."""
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
