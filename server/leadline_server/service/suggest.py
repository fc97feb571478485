"""Hands out trials. The algorithm runs outside the write transaction."""

import logging
from itertools import islice, repeat

from sqlalchemy import Connection

from ..algorithms.interface import Suggestion
from ..algorithms.untried import random_untried
from ..domain.study import Progress
from ..domain.trial import Ask, Suggestions
from ..storage import trials
from ..storage.trials import TrialRow
from .cache import StudyCache
from .change import Change
from .context import Context, StudyRef, find
from .trials import view

log = logging.getLogger("leadline")


def suggest(context: Context, ref: StudyRef, ask: Ask) -> Suggestions:
    while True:
        with context.database.read() as db:
            cache = context.caches.get(db, find(db, ref))
        with cache.lock:
            if answer := _try_once(context, ref, ask, cache):
                return answer


def _try_once(context: Context, ref: StudyRef, ask: Ask, cache: StudyCache) -> Suggestions | None:
    """None if the study changed in a way that outdates the suggestions."""
    with context.database.read() as db:
        seen = find(db, ref)
        if context.caches.get(db, seen) is not cache:
            return None
        if (earlier := _earlier(db, seen, ask)) or not seen.places:
            return _answer(seen, earlier)
        cache.catch_up(db, seen)
    wanted = max(0, min(ask.count, seen.places) - seen.queued)
    suggestions = _suggestions(cache, wanted) if wanted else []

    with context.changing(StudyRef(ref.name, seen.public_id)) as change:
        study = change.study
        if earlier := _earlier(change.db, study, ask):
            return _answer(study, earlier)
        expected = (seen.edition, cache.history.next_number, seen.queued)
        if (study.edition, study.next_number, study.queued) != expected:
            return None
        exhausted = len(suggestions) < wanted
        if exhausted and study.revision != seen.revision:
            return None
        if wanted and exhausted != study.exhausted:
            study.exhausted = exhausted
            change.touch()
        return _answer(study, _hand_out(change, ask, cache, suggestions))


def _suggestions(cache: StudyCache, count: int) -> list[Suggestion]:
    history = cache.history
    try:
        return cache.algorithm.suggest(history, count)
    except Exception as error:
        log.exception("The fit failed, so random points are suggested")
        points = random_untried(history, cache.setting.rng(history.next_number), set())
        reason = f"random, because the fit failed ({type(error).__name__})"
        rivals = points if cache.definition.paired else repeat(None)
        return [
            Suggestion(a, reason, versus=b)
            for a, b in islice(zip(points, rivals, strict=False), count)
        ]


def _hand_out(
    change: Change, ask: Ask, cache: StudyCache, suggestions: list[Suggestion]
) -> list[TrialRow]:
    db, study = change.db, change.study
    count = min(ask.count, study.places)
    started = {"state": "running", "worker": ask.worker, "started_at": change.now}
    waiting = trials.queued(db, study.id, count) if study.queued else []
    rows = [change.update(trial, **started, attempt=trial["attempt"] + 1) for trial in waiting]
    new = [
        started
        | {"attempt": 1, "reason": s.reason, "memo": s.memo}
        | {"params": cache.params_at(db, study, s.point, s.repeats)}
        | {"versus": None if s.versus is None else cache.encoding.decode(s.versus)}
        for s in suggestions[: count - len(rows)]
    ]
    rows += change.add(cache.seed, new)
    if ask.key and rows:
        trials.use_keys(db, study.id, "suggest", {ask.key: [row["number"] for row in rows]})
    return rows


def _earlier(db: Connection, study: Progress, ask: Ask) -> list[TrialRow]:
    used = trials.keyed(db, study.id, "suggest", [ask.key] if ask.key else [])
    return trials.some(db, study.id, *used.values()) if used else []


def _answer(study: Progress, rows: list[TrialRow]) -> Suggestions:
    # An answer that holds work is active, even if it took the last place.
    working = any(row["state"] == "running" for row in rows)
    status, reason = ("active", None) if working else study.status()
    return Suggestions(status=status, status_reason=reason, trials=[view(row) for row in rows])
