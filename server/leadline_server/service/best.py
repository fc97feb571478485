"""Which settings to use, and how sure that is."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..algorithms.encoding import Encoding
from ..algorithms.history import History
from ..algorithms.interface import Estimate, Recommendation
from ..domain.best import Best, Gain, Interval, Observed, Recommended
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
        yield study, cache, history


def answer_for(context: Context, study: Progress, cache: StudyCache, history: History) -> Best:
    return cache.once("best", history, lambda: _answer(context, study, cache, history))


def _answer(context: Context, study: Progress, cache: StudyCache, history: History) -> Best:
    results, sign = history.results, cache.definition.sign
    if not len(results):
        return Best(summary="No trial has a result yet.")
    luckiest = int(results["value"].argmin())
    number = int(results["number"][luckiest])
    try:
        advice = cache.adviser.recommend(history)
    except Exception:
        log.exception("The fit failed, so the best observed trial is recommended")
        estimate = Estimate(float(results["value"][luckiest]))
        advice = Recommendation(results["point"][luckiest], estimate, number)
    with context.database.read() as db:
        trial = find_trial(db, study, number)
        observed = Observed(params=trial["params"], value=trial["value"], trial=number)
        recommended = Recommended(
            params=cache.params_at(db, study, advice.point, advice.trial),
            value=sign * advice.estimate.value + 0.0,
            interval=advice.estimate.interval and _signed(advice.estimate.interval, sign),
            trial=advice.trial,
            param_intervals=_param_intervals(advice, cache.encoding),
        )
    gain = _gain(advice.gain, advice.over_baseline)
    caveats = []
    if gain and gain.over == "typical" and cache.definition.baseline:
        caveats.append("The baseline has no result to compare with.")
    if not results["inside"][luckiest] and not cache.definition.paired:
        caveats.append("The best observed trial is from before the space changed, and outside it.")
    return Best(
        recommended=recommended,
        observed=None if cache.definition.paired else observed,  # a difference has no best
        noise=advice.noise,
        gain=gain,
        summary=" ".join([_summary(gain), *caveats]),
    )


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
