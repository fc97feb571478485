"""What routes share: ways to run a use case on a thread, so that no study holds up another."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from ..domain import limits
from ..domain.errors import Refusal
from ..service.context import Context, StudyRef

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")
THREADS = 32  # in each of the three pools
MOST_SHARING = 64  # trials in one fit or one transaction, unless a single call has more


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
    """For a call that fits no model."""
    context, pool = request.app.state.context, lines(request).quick
    return await to_thread.run_sync(lambda: use_case(context, *args, **kw), limiter=pool)


class Line(asyncio.Lock):
    """Callers wait here for their study's turn, where waiting takes no thread."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[tuple[Any, int, asyncio.Future[Any]]] = []  # with each item's size

    def next_batch(self) -> tuple[list[Any], list[asyncio.Future[Any]]]:
        totals = accumulate(size for _, size, _ in self.waiting[:MOST_SHARING])
        count = max(1, sum(total <= MOST_SHARING for total in totals))
        batch, self.waiting = self.waiting[:count], self.waiting[count:]
        return [item for item, _, _ in batch], [future for _, _, future in batch]


class Lines:
    """A study takes at most one thread for each kind of work, and fits have pools of their own."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lines: WeakValueDictionary[object, Line] = WeakValueDictionary()
        self.quick, self.suggesting, self.analysing = (CapacityLimiter(THREADS) for _ in range(3))

    async def analyse(self, use_case: Callable[..., T], study: StudyRef, *args: object) -> T:
        async with self._lines.setdefault(study.name, Line()):
            work = partial(use_case, self._context, study, *args)
            return await to_thread.run_sync(work, limiter=self.analysing)

    async def together(
        self,
        pool: CapacityLimiter,
        use_case: Callable[[Context, StudyRef, list[Item]], Sequence[T | Refusal]],
        study: StudyRef,
        item: Item,
        size: int = 1,
    ) -> T:
        """Whoever's turn it is serves those behind too, with the same fit and the same commit."""
        line = self._lines.setdefault((use_case, study), Line())
        mine: asyncio.Future[T | Exception] = asyncio.Future()
        line.waiting.append((item, size, mine))
        async with line:
            while not mine.done():
                items, futures = line.next_batch()
                answers: Sequence[T | Exception]
                try:
                    work = partial(use_case, self._context, study, items)
                    answers = await to_thread.run_sync(work, limiter=pool)
                except Exception as error:
                    answers = [error] * len(items)
                for future, answer in zip(futures, answers, strict=True):
                    future.set_result(answer)
        if isinstance(answer := mine.result(), Exception):
            raise answer
        return answer


def lines(request: Request) -> Lines:
    return request.app.state.lines  # type: ignore[no-any-return]
