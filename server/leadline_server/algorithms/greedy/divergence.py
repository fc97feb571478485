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


def dividing_line(study: History, metric: History, data: Data, most: float | None = None) -> float:
    """Above it, a value has diverged. Early rows place it, since a large fit takes each once.

    `metric` is the study itself, another objective of it, or a metric that may reach `most`.
    """
    results = metric.results["value"][:SMALL]
    usable = results[study.eligible[:SMALL]] if most is None else results
    if len(data.values) < 2 or not len(usable):
        return np.inf
    line = _first_jump(data.values, usable.min())
    sound = results <= line
    usual = len(data.values) >= SOON and np.mean(data.values > line) > 0.5
    lucky = usual and not _follow_a_pattern(metric, sound)
    like_a_loss = metric.noise.coarse and sound.sum() >= FEWEST_SOUND  # which belongs in the mean
    if most is None:
        others = (each.results["value"][:SMALL] for each in study.objectives if each is not metric)
        acceptable = any(values.min() < values[sound].min() for values in others)  # as a price
    else:
        acceptable = line <= most
    return np.inf if lucky or like_a_loss or acceptable else line


def line_among(values: Array, usable: Array) -> float:
    """For values in no known order. To be cautious, the worst stand in for the opening."""
    return _first_jump(np.sort(values)[::-1], values[usable].min(initial=np.inf))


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


def levelled(data: Data, line: float, most: float | None = None) -> Data:
    """Each counts as a little worse than the worst of the rest, and well past a limit of `most`."""
    if not (diverged := data.values > line).any():
        return data
    rest = data.values[:SMALL][~diverged[:SMALL]]
    level = rest.max() + MARGIN * (np.ptp(rest) or abs(rest[0]))
    if most is not None and (room := most - rest.min()) > 0:
        # On a logarithmic scale, the limit then lies no nearer to them than to the rest.
        level = max(level, rest.min() + room * max(2, room / (np.ptp(rest) or room)))
    return data._replace(
        values=np.where(diverged, np.minimum(data.values, level), data.values),
        sems=np.where(diverged, np.nan, data.sems),
    )


def left_out(data: Data, line: float) -> Data:
    """For an answer, whose value they would drag towards any level that they were given."""
    if not (diverged := data.values > line).any() or data.finished[~diverged].sum() < FEWEST_SOUND:
        return data
    return data.rows(~diverged)._replace(omitted=data.omitted)
