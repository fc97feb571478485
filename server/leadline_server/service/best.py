"""Which settings to use, and how sure that is."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from ..algorithms.encoding import Encoding
from ..algorithms.greedy.answer import luckiest
from ..algorithms.history import History
from ..algorithms.interface import Estimate, NothingFeasible, Recommendation
from ..algorithms.threads import one_core
from ..domain.best import Best, Expected, FrontPoint, Gain, Interval, Observed, Recommended
from ..domain.study import Progress
from .cache import StudyCache
from .context import Context, StudyRef, find
from .trials import find_trial

log = logging.getLogger("leadline")


def best(context: Context, ref: StudyRef) -> Best:
    with reading(context, ref) as (study, cache, history):
        return answer_for(context, study, cache, history)


@contextmanager
def reading(context: Context, ref: StudyRef) -> Iterator[tuple[Progress, StudyCache, History]]:
    with context.database.read() as db:
        study = find(db, ref)
        cache = context.caches.get(db, study)
    with cache.reading_lock:
        with cache.lock, context.database.read() as db:
            study = find(db, StudyRef(ref.name, study.public_id))
            history = cache.snapshot(db, study)
        with one_core():
            yield study, cache, history


def answer_for(context: Context, study: Progress, cache: StudyCache, history: History) -> Best:
    return cache.once("best", history, lambda: _answer(context, study, cache, history))


def _answer(context: Context, study: Progress, cache: StudyCache, history: History) -> Best:
    results = history.results
    if not len(results):
        return Best(summary="No trial has a result yet.")
    try:
        advice = _advice(cache, history)
    except NothingFeasible:
        return Best(summary=_why_none_is_feasible(cache, history))
    row = history.luckiest_row
    with context.database.read() as db:
        trial = find_trial(db, study, int(results["number"][row]))
        recommended = Recommended(**_described(db, study, cache, history, advice))
        front = [
            FrontPoint(**_described(db, study, cache, history, each), chance=each.chance)
            for each in advice.front
        ]
    observed = {field: trial[field] for field in ("params", "value", "metrics")}
    gain = _gain(advice.gain, advice.over_baseline)
    sentences = [_front_summary(len(front)) if front else _summary(gain)]
    if gain and gain.over == "typical" and cache.definition.baseline:
        sentences.append("The baseline has no result that can be compared.")
    sentences += _against_the_baseline(cache, history)
    if advice.diverged:
        sentences.append(
            f"{advice.diverged} of {len(results)} results are vastly worse than the rest; the"
            " value is that of a run that does not diverge."
        )
    if not results["inside"][row] and not cache.definition.paired:
        sentences.append("The best observed trial is outside the space as it is now.")
    return Best(
        recommended=recommended,
        # A difference has no best.
        observed=None if cache.definition.paired else Observed(**observed, trial=trial["number"]),
        noise=advice.noise,
        gain=gain,
        front=front,
        summary=" ".join([*sentences, *_unmeasured(history)]),
    )


def _advice(cache: StudyCache, history: History) -> Recommendation:
    try:
        return cache.adviser.recommend(history)
    except NothingFeasible:
        raise
    except Exception:
        log.exception("The fit failed, so the best observed trial is recommended")
        return luckiest(history)


def _described(
    db: Connection, study: Progress, cache: StudyCache, history: History, advice: Recommendation
) -> dict[str, Any]:
    measured = [
        *history.objectives,
        *(x for x, _ in history.limits if x.metric not in (cache.definition.objectives or ())),
    ]
    return dict(_expected(advice.estimate, history.sign)) | {
        "params": cache.params_at(db, study, advice.point, advice.trial),
        "trial": advice.trial,
        "param_intervals": _param_intervals(advice, cache.encoding),
        "metrics": {
            each.metric: _expected(advice.metrics[each.label], each.sign)
            for each in measured
            if each.label in advice.metrics
        },
    }


def _expected(estimate: Estimate, sign: float) -> Expected:
    interval = estimate.interval and _signed(estimate.interval, sign)
    return Expected(value=sign * estimate.value + 0.0, interval=interval)


def _why_none_is_feasible(cache: StudyCache, history: History) -> str:
    sentences = ["No trial is known to meet the constraints yet.", *_unmeasured(history)]
    for constraint, (metric, most) in zip(cache.definition.on_metrics, history.limits, strict=True):
        if len(metric.results) and (closest := metric.results["value"].min()) > most:
            sentences.append(f"The closest to {constraint.text} is {metric.sign * closest:.4g}.")
    return " ".join(sentences)


def _against_the_baseline(cache: StudyCache, history: History) -> Iterator[str]:
    baseline = cache.setting.baseline
    if not history.results["inside"][history.rows_at(baseline)].all():
        yield "The baseline is outside the space as it is now."
    for constraint, (metric, most) in zip(cache.definition.on_metrics, history.limits, strict=True):
        values = metric.results["value"][metric.rows_at(baseline)]
        if len(values) and values.min() > most:
            yield f"The baseline breaks {constraint.text}."


def _unmeasured(history: History) -> list[str]:
    total = len(history.results)
    missing = {metric.metric: total - len(metric.results) for metric, _ in history.limits}
    return [
        f"{count} of {total} results lack the metric {name}, and cannot be recommended."
        for name, count in missing.items()
        if count
    ]


def _front_summary(size: int) -> str:
    if size == 1:
        return "One trial is expected to be the best in every objective."
    return f"{size} points are on the front. The recommended one is the most balanced."


def _param_intervals(advice: Recommendation, encoding: Encoding) -> dict[str, Any] | None:
    if advice.bounds is None:
        return None
    low, high = map(encoding.decode, advice.bounds)
    return {name: (low[name], high[name]) for name in low}


def _signed(interval: Interval, sign: float) -> Interval:
    low, high = sorted(sign * end + 0.0 for end in interval)
    return low, high


def _gain(gain: Estimate | None, over_baseline: bool) -> Gain | None:
    if gain is None or gain.interval is None:
        return None
    return Gain(
        over="baseline" if over_baseline else "typical",
        value=gain.value,
        interval=gain.interval,
        evident=gain.interval[0] > 0,
    )


def _summary(gain: Gain | None) -> str:
    if gain is None:
        return "There is no estimate of how much these settings gain."
    reference = "the baseline" if gain.over == "baseline" else "a typical point"
    if not gain.evident:
        return f"No evidence that any setting is better than {reference}."
    low, high = gain.interval
    return f"Better than {reference} by {gain.value:.4g} (90% interval {low:.4g} to {high:.4g})."
