"""Background tasks that are neither lost to the garbage collector nor silent when they fail."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from typing import Any, Generic, TypeVar

from deputy.faults import Unavailable

T = TypeVar("T")
log = logging.getLogger(__name__)


async def in_order(tasks: Sequence[asyncio.Task[T]]) -> list[T]:
    """Their results, or the failure that running them one by one would have met. None is left running."""
    try:
        return [await task for task in tasks]
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


class Ongoing(Generic[T]):
    """Work that may outlast the question that began it. Whoever asks again joins it."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[T]] = {}

    async def follow(
        self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]], seconds: float
    ) -> T | None:
        """None if it is still going on. Once it has ended, asking begins it anew."""

        def forget(done: asyncio.Task[T]) -> None:
            del self._running[key]
            if not done.cancelled():
                done.exception()  # if nobody is waiting, the next to ask meets it again

        if not (task := self._running.get(key)):
            task = self._running[key] = asyncio.create_task(work())
            task.add_done_callback(forget)
        await asyncio.wait([task], timeout=seconds)
        return task.result() if task.done() else None


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def repeat(self, work: Callable[[], Awaitable[None]], pause: float) -> None:
        async def loop() -> None:
            while True:
                try:
                    await work()
                except Unavailable as outage:
                    log.warning("%s", outage)
                except Exception:
                    log.exception("Repeated work failed")
                await asyncio.sleep(pause)

        self.spawn(loop())

    async def stop(self, grace: float = 0) -> None:
        if self._running and grace:
            await asyncio.wait(self._running, timeout=grace)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)
