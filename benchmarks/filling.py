"""Makes a large study quickly: real suggestions, with their results stored a batch at a time."""

from collections.abc import Callable
from contextlib import closing

from leadline_server.domain.study import NewStudy
from leadline_server.domain.trial import Ask
from leadline_server.service import studies, suggest
from leadline_server.service.context import Context, StudyRef
from leadline_server.storage import trials
from leadline_server.storage.migrate import open_database


def fill(db: str, study: dict, count: int, objective: Callable[[dict], float]) -> None:
    with closing(open_database(db)) as database:
        context, ref, done = Context(database), StudyRef(study["name"]), 0
        studies.create(context, NewStudy(**study))
        while done < count:
            ask = Ask(count=min(1000, max(10, done // 10), count - done), worker=f"w{done % 7}")
            numbers = [trial.number for trial in suggest.suggest(context, ref, [ask])[0].trials]
            with context.changing(ref) as change:
                for trial in trials.some(change.db, change.study.id, numbers):
                    value = objective(trial["params"])
                    change.update(trial, state="complete", value=value, finished_at=change.now)
            done += len(numbers)
