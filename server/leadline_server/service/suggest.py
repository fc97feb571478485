"""Hands out trials. Asks that come together share one fit, made outside the write transaction."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice, repeat

from ..algorithms.interface import Suggestion
from ..algorithms.threads import one_core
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


def suggest(context: Context, ref: StudyRef, asks: list[Ask]) -> list[Suggestions]:
    while True:
        with context.database.read() as db:
            seen = find(db, ref)
            cache = context.caches.get(db, seen)
        with cache.lock:
            if answers := _try_once(context, seen, asks, cache):
                return answers


def _try_once(
    context: Context, seen: Progress, asks: list[Ask], cache: StudyCache
) -> list[Suggestions] | None:
    """None if the study changed in a way that outdates the suggestions."""
    if not seen.places:
        with context.database.read() as db:
            if not trials.keyed(db, seen.id, "suggest", [ask.key for ask in asks if ask.key]):
                return [_answer(seen, [])] * len(asks)
    asked = sum({ask.key or index: ask.count for index, ask in enumerate(asks)}.values())
    suggestions = []
    if wanted := max(0, min(asked, seen.places) - seen.queued):
        with context.database.read() as db:
            cache.catch_up(db, seen)
        suggestions = _suggestions(cache, wanted)

    with context.changing(StudyRef(seen.name, seen.public_id)) as change:
        study, exhausted = change.study, len(suggestions) < wanted
        outdated = study.edition != cache.edition or study.queued < seen.queued
        outdated |= bool(wanted) and study.next_number != cache.history.next_number
        if outdated or (exhausted and study.revision != seen.revision):
            return None
        if wanted and exhausted != study.exhausted:
            study.exhausted = exhausted
            change.touch()
        unused = iter(suggestions)
        return [_answer(study, _hand_out(change, ask, cache, unused)) for ask in asks]


@one_core()
def _suggestions(cache: StudyCache, count: int) -> list[Suggestion]:
    history = cache.history
    try:
        return cache.algorithm.suggest(history, count)
    except Exception as error:
        log.exception("The fit failed, so random points are suggested")
        points = random_untried(history, cache.setting.rng(history.next_number), set())
        reason = f"random, because the fit failed ({type(error).__name__})"
        rivals = points if cache.definition.paired else repeat(None)
        pairs = islice(zip(points, rivals, strict=False), count)
        return [Suggestion(point, reason, versus=rival) for point, rival in pairs]


def _hand_out(
    change: Change, ask: Ask, cache: StudyCache, suggestions: Iterator[Suggestion]
) -> list[TrialRow]:
    db, study, definition = change.db, change.study, cache.definition
    seconds = definition.heartbeat_timeout if ask.heartbeat else definition.trial_timeout
    seconds = ask.timeout or seconds
    started = {"state": "running", "worker": ask.worker, "started_at": change.now}
    started |= change.lease(seconds)

    def start(trial: TrialRow) -> TrialRow:
        return change.update(trial, **started, attempt=trial["attempt"] + 1)

    if ask.key and (held := trials.keyed(db, study.id, "suggest", [ask.key]).get(ask.key)):
        return _again(change, ask.key, held, start)
    count = min(ask.count, study.places)
    rows = [start(trial) for trial in trials.queued(db, study.id, count)] if study.queued else []
    new = [
        started
        | {"attempt": 1, "reason": s.reason, "memo": s.memo}
        | {"params": cache.params_at(db, study, s.point, s.repeats)}
        | {"versus": None if s.versus is None else cache.encoding.decode(s.versus)}
        for s in islice(suggestions, count - len(rows))
    ]
    rows += change.add(cache.seed, new)
    if rows and study.started_at is None:
        study.started_at = change.now
    if ask.key and rows:
        trials.use_keys(
            db, study.id, "suggest", {ask.key: {row["number"]: row["attempt"] for row in rows}}
        )
    return rows


def _again(
    change: Change, key: str, held: trials.Keyed, start: Callable[[TrialRow], TrialRow]
) -> list[TrialRow]:
    """A key's own trials, and its own attempts: another worker may have a later one by now."""
    db, study, rows, now_held = change.db, change.study, [], dict(held)
    for trial in trials.some(db, study.id, list(held)):
        if trial["state"] != "queued":
            rows.append(trial | {"attempt": held[trial["number"]]})
        elif study.places:
            rows.append(start(trial))
            now_held[trial["number"]] = rows[-1]["attempt"]
    if now_held != held:
        trials.forget_key(db, study.id, "suggest", key)
        trials.use_keys(db, study.id, "suggest", {key: now_held})
    return rows


def _answer(study: Progress, rows: list[TrialRow]) -> Suggestions:
    # An answer that holds work is active, even if it took the last place.
    working = any(row["state"] == "running" for row in rows)
    status, reason = ("active", None) if working else study.status()
    return Suggestions(status=status, status_reason=reason, trials=[view(row) for row in rows])
