"""Ends a study that has reached its target, or is unlikely to gain more."""

import logging

from ..algorithms.greedy.prospects import gain_is_unlikely
from ..algorithms.greedy.recommendation import FEWEST_RESULTS
from ..algorithms.history import History
from ..domain.algorithm import NumericOptions
from ..domain.study import Progress
from .best import answer_for, reading
from .cache import StudyCache
from .context import Context, StudyRef, find

log = logging.getLogger("leadline")
FEWEST_GAMES = 20


def review(context: Context, ref: StudyRef) -> None:
    """Call it after results or the definition have changed."""
    with context.database.read() as db:
        study = find(db, ref)
        definition = context.caches.get(db, study).definition
    if study.reached or not definition.has_goal:
        return
    with reading(context, ref) as (study, cache, history):
        why = cache.once("ending", history, lambda: _why(context, study, cache, history))
    if why:
        with context.changing(ref) as change:
            # An edit or a void since then will have its own review.
            if (change.study.edition, change.study.void) == (cache.edition, study.void):
                change.study.reached = why
                change.touch()
                log.info("%s: %s", study.name, why)


def _why(context: Context, study: Progress, cache: StudyCache, history: History) -> str | None:
    target, min_gain = cache.definition.target, cache.definition.min_gain
    if target is not None and _reaches(target, context, study, cache, history):
        return f"the target of {target:g} is reached"
    try:
        if min_gain is not None and gain_is_unlikely(history, cache.setting, min_gain):
            return f"a further gain of {min_gain:g} is unlikely"
    except Exception:
        log.exception("The fit failed, so the study goes on")
    return None


def _reaches(
    target: float, context: Context, study: Progress, cache: StudyCache, history: History
) -> bool:
    values, sign = history.results["value"][history.eligible], history.sign
    if not (values <= sign * target).any():
        return False
    # Under noise a lucky trial is not enough. Past 100 results, a fit for each would cost.
    algorithm, rate = cache.definition.algorithm, history.noise.is_rate(sign * target)
    noisy = rate or history.noise.seen or isinstance(algorithm, NumericOptions)
    # The rule of three: n wins in a row only show that fewer than 3 in n games are lost.
    fewest = max(FEWEST_GAMES, 3 / (sign * target - values.min())) if rate else FEWEST_RESULTS
    if noisy and (len(values) < fewest or len(values) % (1 + len(values) // 100)):
        return False
    if not (found := answer_for(context, study, cache, history).recommended):
        return False
    # Before any noise has shown, `greedy` repeats a result unless its whole interval is that good.
    doubted = algorithm.name == "greedy" and history.unconfirmed is not None
    claims = ((rate or doubted) and found.interval) or [found.value]
    return not (noisy or doubted) or all(sign * claim <= sign * target for claim in claims)
