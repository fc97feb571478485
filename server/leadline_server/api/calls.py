"""What routes share: ways to run a use case on a thread, so that no study holds up another."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from ..domain import limits
from ..domain.trial import Ask, Suggestions
from ..service import suggest
from ..service.context import Context, StudyRef

P = ParamSpec("P")
T = TypeVar("T")
THREADS = 32  # for suggestions, and as many for analyses; quick calls have their own
MOST_SHARING = 64  # trials from one fit, unless a single ask is for more


class StrictQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PageQuery(StrictQuery):
    after: int = Field(default=-1, ge=-1, le=limits.COUNT)
    limit: int = Field(default=1000, ge=1, le=limits.PAGE)
    since: int = Field(default=0, ge=0, le=limits.EXACT_INTEGER)


def ref(request: Request, name: str) -> StudyRef:
    return StudyRef(name, request.headers.get("leadline-study-id"))


async def run(
    request: Request, use_case: Callable[Concatenate[Context, P], T], *args: P.args, **kw: P.kwargs
) -> T:
    return await to_thread.run_sync(lambda: use_case(request.app.state.context, *args, **kw))


class Line(asyncio.Lock):
    """Callers wait here for their study's turn, where waiting takes no thread."""

    def __init__(self) -> None:
        super().__init__()
        self.asks: list[tuple[Ask, asyncio.Future[Suggestions]]] = []

    def next_batch(self) -> list[tuple[Ask, asyncio.Future[Suggestions]]]:
        size, total = 1, self.asks[0][0].count
        while size < len(self.asks) and (total := total + self.asks[size][0].count) <= MOST_SHARING:
            size += 1
        batch, self.asks = self.asks[:size], self.asks[size:]
        return batch


class Lines:
    """For calls that may fit a model. Each study has at most one thread for each kind."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lines: WeakValueDictionary[object, Line] = WeakValueDictionary()
        self._suggesting, self._analysing = CapacityLimiter(THREADS), CapacityLimiter(THREADS)

    async def analyse(self, use_case: Callable[..., T], study: StudyRef, *args: object) -> T:
        async with self._lines.setdefault(study.name, Line()):
            return await to_thread.run_sync(
                use_case, self._context, study, *args, limiter=self._analysing
            )

    async def suggest(self, study: StudyRef, ask: Ask) -> Suggestions:
        """Whoever's turn it is serves those behind too, from the same fit."""
        line = self._lines.setdefault(study, Line())
        mine: asyncio.Future[Suggestions] = asyncio.Future()
        line.asks.append((ask, mine))
        async with line:
            while not mine.done():
                asks, futures = zip(*line.next_batch(), strict=True)
                try:
                    answers = await to_thread.run_sync(
                        suggest.suggest, self._context, study, list(asks), limiter=self._suggesting
                    )
                    for future, answer in zip(futures, answers, strict=True):
                        future.set_result(answer)
                except Exception as error:
                    for future in futures:
                        future.set_exception(error)
        return mine.result()


def lines(request: Request) -> Lines:
    return request.app.state.lines  # type: ignore[no-any-return]
