"""Plain advice on a study."""

from collections.abc import Iterator

import numpy as np

from ...domain.analysis import Advice
from ...domain.fields import brief
from ..encoding import Array, Encoding
from ..history import History
from ..splits import clearest_split
from .landscape import Landscape

NEAR_BOUND = 0.05
MATTERS = 0.005  # an importance
NOTABLE = 0.03  # of the gain since the first trials


def on_progress(
    history: History, landscape: Landscape | None, evident: bool, noise: float
) -> Advice:
    """Judged by fitted values, so that a lucky trial is not taken for progress."""
    count = len(history.results)
    if count >= 5 and len(np.unique(history.results["value"])) == 1:
        text = "Every result is the same. Check that the job uses the parameters it is given."
        return Advice(topic="progress", text=text)
    if landscape is None or count < min(60, 12 + 2 * history.encoding.size):
        text = "More trials are likely to help: there are too few results to go by."
        return Advice(topic="progress", text=text)
    if not evident:
        text = (
            "More trials may not help: no setting stands out from the noise. Widen "
            "the ranges, or measure more precisely."
        )
        return Advice(topic="progress", text=text)
    fitted = landscape.gaps(landscape.fit.network(landscape.data.points)[:, 0])
    first, earlier, best = (
        fitted[: max(1, int(share * len(fitted)))].min() for share in (0.1, 2 / 3, 1)
    )
    gained = float(landscape.fit.gaps.difference(earlier - best))
    if gained > noise / 4 and earlier - best > max(
        NOTABLE * (first - best), 0.001 * (np.median(fitted[:8]) - best)
    ):
        text = (
            "More trials are likely to help: the last third of the trials still "
            f"gained about {gained:.3g}."
        )
    else:
        text = (
            "More trials are unlikely to help much: the last third of the trials "
            "gained next to nothing."
        )
    return Advice(topic="progress", text=text)


def on_front(history: History, trials: list[int | None]) -> Advice:
    late = history.results["number"][2 * len(history.results) // 3 :]
    new = len(set(late.tolist()).intersection(trials))
    verdict = "likely to add to the front" if new else "unlikely to help much"
    text = f"More trials are {verdict}: the last third gave {new} of its {len(trials)} points."
    return Advice(topic="progress", text=text)


def on_bounds(encoding: Encoding, point: Array, importances: Array | None) -> Iterator[Advice]:
    levels = encoding.level(point)
    at_low = np.where(encoding.discrete, levels == 0, point < NEAR_BOUND)
    at_high = np.where(encoding.discrete, levels == encoding.levels - 1, point > 1 - NEAR_BOUND)
    pressed = (at_low | at_high) & ~encoding.categorical & (encoding.levels > 2)
    weights = np.ones(encoding.size) if importances is None else importances
    ranked = [
        column for column in np.argsort(-weights) if pressed[column] and weights[column] > MATTERS
    ]
    for column in ranked[:3]:
        name, side = encoding.names[column], "lower" if at_low[column] else "upper"
        [bound] = encoding.values_along(column, np.array([0.0 if at_low[column] else 1.0]))
        text = f"{name} presses against its {side} bound of {_shown(bound)}. Try moving it."
        yield Advice(topic="bound", text=text)


def on_failures(history: History) -> Iterator[Advice]:
    failed = history.ended["failed"]
    if not failed.any():
        return
    text = (
        f"{failed.sum()} of {len(failed)} trials failed, with no clear pattern in their settings."
    )
    if failed.all():
        text = "Every trial has failed, so look at the job itself: the messages are in the table."
    if where := _where(history.encoding, history.ended["point"], failed):
        text = f"Trials fail where {where}."
    yield Advice(topic="failures", text=text)


def on_divergence(history: History, landscape: Landscape | None) -> Iterator[Advice]:
    values = history.results["value"]
    if landscape is None or len(values) < 8:
        return
    diverged = values > landscape.diverged_above
    if diverged.any():
        where = _where(history.encoding, history.results["point"], diverged)
        text = (
            f"Trials diverge where {where}."
            if where
            else f"{diverged.sum()} of {len(values)} results are vastly worse than the rest."
        )
        yield Advice(topic="failures", text=text)


def _where(encoding: Encoding, points: Array, marked: Array) -> str | None:
    if marked.sum() < 3 or not (split := clearest_split(encoding, points[-5000:], marked[-5000:])):
        return None
    name = encoding.names[split.column]
    condition = f"{name} {split.relation} {_shown(encoding.decode(split.edge)[name])}"
    return f"{condition}: {split.here:.0%} there, and {split.elsewhere:.0%} elsewhere"


def _shown(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else brief(value, 40)
