"""One kind of memory in a discussion. Reading it also retracts what came from messages since edited."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from deputy.messages.base import new_id
from deputy.messages.collections import Contents, Item, Read, Write
from deputy.workflows.discussion.thread import Reach, Thread
from deputy.workflows.remembering import Memory

T = TypeVar("T")
MEMORIES, SUMMARY, FACTS, DOCUMENT, OLD, OLDEST = "memories", "summary", "facts", "document", "old", "oldest"
TRIES = 3  # turns on which a model may give a useless reply to the same work
_STEPS_KEPT = 32


class Progress(Struct, frozen=True):
    steps: list[Reach] = []  # the latest, also those that left no item
    failures: int = 0  # at the next one
    is_midway: bool = False  # through work that was due


class Held(NamedTuple):
    """As far as one request may see."""

    items: list[Item]  # the newest, oldest first
    progress: Progress
    version: int
    hidden: int  # how much more was learned, from messages that this request does not follow on from

    @property
    def end(self) -> int:
        return max([0, *map(end_of, self.items[-1:]), *(step.end for step in self.progress.steps)])

    @property
    def text(self) -> str:
        return self.items[-1].text if self.items else ""

    @property
    def may_fail(self) -> bool:
        return self.progress.failures + 1 < TRIES


def reach_of(item: Item) -> Reach:
    return Reach(*item.about["reach"])


def end_of(item: Item) -> int:
    return reach_of(item).end


def sources_of(item: Item) -> list[Item]:
    """The memories that were condensed into it."""
    return msgspec.convert(item.about.get("sources", []), list[Item])


class Part:
    """Items are added in the order of their messages, so all before one that stands do too."""

    def __init__(self, thread: Thread, name: str) -> None:
        self.thread, self.collection, self._ask = thread, thread.collection(name), thread.store.ask

    async def read(
        self, newest: int | None = 1, enough: Callable[[list[Item]], bool] = lambda _: True
    ) -> Held:
        """At least the `newest` items, and more until there are `enough`."""
        await self.thread.join()
        count = newest
        while True:
            stored = await self._ask(Read(self.collection, count))
            held, retraction = await self._sifted(stored)
            if retraction:
                await self._ask(retraction)
            elif len(stored.items) == stored.total or (
                len(held.items) >= (newest or 0) and enough(held.items)
            ):
                return held
            else:
                count = 4 * len(stored.items)

    async def since(self, end: int) -> list[Item]:
        """What was learned from later messages than the first `end`."""
        items = (await self.read(4, lambda items: end_of(items[0]) <= end)).items
        whole = (
            sources if (sources := sources_of(item)) and end_of(sources[0]) <= end else [item]
            for item in items
        )
        return [item for some in whole for item in some if end_of(item) > end]

    async def write(
        self,
        held: Held,
        reach: Reach,
        put: Sequence[Item] = (),
        drop: Sequence[str] = (),
        *,
        is_midway: bool = False,
    ) -> bool:
        """False if it has changed since `held` was read."""
        steps = sorted({*held.progress.steps, reach})[-_STEPS_KEPT:]
        items = [replace(item, about=item.about | {"reach": reach}) for item in put]
        return not held.hidden and await self._ask(
            self._change(held.version, Progress(steps, 0, is_midway), items, drop)
        )

    async def revise(self, held: Held, reach: Reach, text: str) -> bool:
        """Adds a version of a text. Older ones are kept to go back to, ever more sparsely."""
        number = int(held.items[-1].at) + 1 if held.items else 1
        spare = number - 8 * (number & -number)
        return await self.write(held, reach, [Item(str(number), text, number)], [str(spare)])

    async def fail(self, held: Held) -> None:
        await self._ask(
            self._change(held.version, replace(held.progress, failures=held.progress.failures + 1))
        )

    @asynccontextmanager
    async def tending(
        self, memory: Memory, due: Callable[[], Awaitable[list[T]]], patience: float
    ) -> AsyncIterator[list[T]]:
        """Gives the work that is still `due` once no other run is at it, or none if the wait is too long."""
        if not await due():
            yield []
            return
        async with memory.lease(self.collection, patience) as is_ours:
            yield await due() if is_ours else []

    async def _sifted(self, stored: Contents) -> tuple[Held, Write | None]:
        progress = msgspec.json.decode(stored.state or b"{}", type=Progress)
        items, steps, pages = [*stored.items], [*progress.steps], dict[int, list[str]]()
        gone: set[Reach] = set()
        hidden = 0

        async def is_seen(reach: Reach) -> bool:
            nonlocal hidden
            if shares := self.thread.shares(reach):
                return True
            if not await self.thread.stands(reach, pages):
                gone.add(reach)
                return False
            hidden += shares is not None
            return shares is None

        while steps and not await is_seen(steps[-1]):
            steps.pop()
        while items and not await is_seen(reach_of(items[-1])):
            items += sources_of(items.pop())[:-1]
        held = Held(items, replace(progress, steps=steps), stored.version, hidden)
        if not gone:
            return held, None
        stale = [item for item in stored.items if reach_of(item) in gone]
        freed = [source for item in stale for source in sources_of(item) if reach_of(source) not in gone]
        left = Progress([step for step in progress.steps if step not in gone])
        return held, self._change(stored.version, left, freed, [item.id for item in stale])

    def _change(
        self, version: int, progress: Progress, put: Sequence[Item] = (), drop: Sequence[str] = ()
    ) -> Write:
        state = msgspec.json.encode(progress)
        return Write(self.collection, new_id(), [*put], [*drop], state=state, expects=version)
