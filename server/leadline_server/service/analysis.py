"""Importances, effects and advice. They are worked out beside the workers, never in their way."""

import numpy as np

from ..algorithms.history import History
from ..algorithms.insight import advice
from ..algorithms.insight.landscape import Landscape
from ..domain.analysis import Advice, Analysis, Effect, Map, Waypoint
from ..domain.best import Best
from ..domain.errors import Conflict, Invalid
from ..domain.fields import brief
from ..domain.study import Progress
from .best import answer_for, reading
from .cache import StudyCache
from .context import Context, StudyRef

FEWEST_RESULTS = 5
NARROWING = "More trials narrow the intervals: about four times as many halve them."


def analysis(context: Context, ref: StudyRef) -> Analysis:
    with reading(context, ref) as (study, cache, history):
        return cache.once("analysis", history, lambda: _analysis(context, study, cache, history))


def two_parameter_map(context: Context, ref: StudyRef, x: str, y: str) -> Map:
    with reading(context, ref) as (study, cache, history):
        names = cache.encoding.names
        for field, name in (("x", x), ("y", y)):
            if name not in names or x == y:
                raise Invalid(f"{field}: name two different parameters out of {brief(names)}")
        landscape = _landscape(answer_for(context, study, cache, history), cache, history)
        if landscape is None:
            raise Conflict("name: this study has no fitted values yet; ask after more results")
        columns = [names.index(y), names.index(x)]
        axes = [landscape.axis(column) for column in columns]
        if len(axes[0]) * len(axes[1]) > 10_000:
            raise Invalid("x: these two have too many choices for one map; pick another")
        points = landscape.grid(columns)
        values = history.sign * landscape.values(points)
        shown = np.where(np.isnan(points[:, columns]).any(axis=1), None, values)  # type: ignore[call-overload]
        ys, xs = (
            cache.encoding.values_along(c, axis) for c, axis in zip(columns, axes, strict=True)
        )
        return Map(x=xs, y=ys, values=shown.reshape(len(ys), len(xs)).tolist())


def _landscape(best: Best, cache: StudyCache, history: History) -> Landscape | None:
    values, too_few = history.results["value"], FEWEST_RESULTS - history.stopped
    if cache.definition.paired or len(values) < max(2, too_few) or values.min() == values.max():
        return None
    anchor = cache.encoding.nearest(history.results["point"][[values.argmin()]])[0]
    if best.recommended:
        anchor = cache.encoding.encode([best.recommended.params])[0]
    return cache.once("landscape", history, lambda: Landscape(history, cache.setting, anchor))


def _analysis(context: Context, study: Progress, cache: StudyCache, history: History) -> Analysis:
    best, encoding = answer_for(context, study, cache, history), cache.encoding
    landscape, path = _landscape(best, cache, history), _path(cache, history)
    evident = bool(best.gain and best.gain.evident)
    notes = [*advice.on_failures(history), *advice.on_divergence(history, landscape)]
    if best.recommended and (evident or (path and not best.gain)):
        point = encoding.encode([best.recommended.params])[0]
        notes[:0] = advice.on_bounds(encoding, point, landscape.importances if landscape else None)
    if path:
        notes.insert(0, Advice(topic="progress", text=NARROWING))
    elif best.front:
        notes.insert(0, advice.on_front(history, [point.trial for point in best.front]))
    elif len(history.results) and not best.recommended:
        text = "No trial meets the constraints yet. Run more, or loosen them."
        notes.insert(0, Advice(topic="progress", text=text))
    elif best.recommended:
        notes.insert(0, advice.on_progress(history, landscape, evident, best.noise or 0))
    if landscape is None:
        return Analysis(advice=notes, path=path)
    ranked = np.argsort(-landscape.importances, kind="stable").tolist()
    return Analysis(
        advice=notes,
        importances={encoding.names[c]: float(landscape.importances[c]) for c in ranked},
        effects={encoding.names[c]: _effect(landscape, c, history.sign) for c in ranked},
        path=path,
    )


def _effect(landscape: Landscape, column: int, sign: float) -> Effect:
    values, *ends = (sign * landscape.effect(column)).T
    low, high = np.sort(ends, axis=0).tolist()
    settings = landscape.encoding.values_along(column, landscape.axis(column))
    return Effect(settings=settings, values=values.tolist(), low=low, high=high)


def _path(cache: StudyCache, history: History) -> list[Waypoint]:
    path = cache.adviser.path(history) if hasattr(cache.adviser, "path") else []
    return [Waypoint(trial=number, params=cache.encoding.decode(point)) for number, point in path]
