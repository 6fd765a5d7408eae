"""One request's place in its discussion."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from deputy.messages.collections import Collection, Read
from deputy.workflows.discussion.alignment import PROOF, Alignment, align
from deputy.workflows.discussion.log import PAGE, Head, Log, digest_of, lines_in
from deputy.workflows.remembering import Collections
from deputy.workflows.transcript import Entry

KIND = "discussion"


class Reach(NamedTuple):
    """What something was learned from: the first `end` messages, while the last of them has this mark."""

    end: int
    mark: str


class Passage(NamedTuple):
    entry: Entry
    reach: Reach


class Thread:
    def __init__(self, store: Collections, id: str, conversation: Sequence[Entry], now: float) -> None:
        self.store, self.id, self.now = store, id, now
        self.is_timed = False  # a workflow in this run shows timestamps
        self.times: dict[int, float] = {}  # by the `id` of an entry, since two may be equal
        self._spoken = [entry for entry in conversation if not entry.is_system]
        self._log = Log(0, Head(), 0, [])
        self._places: dict[int, int] = {}  # among the log's lines, by index in `_spoken`
        self._joining = asyncio.Lock()
        self._has_joined = False

    def collection(self, part: str) -> Collection:
        return self.store.collection(KIND, self.id, part)

    @property
    def began(self) -> float:
        return self._log.head.began

    @property
    def room(self) -> int | None:
        """How many messages the client sends, if it has begun to leave some out."""
        return len(self._spoken) if self._log.start + len(self._log.lines) > len(self._spoken) else None

    async def join(self) -> None:
        """Finds the request in the log and adds what is new, once in a run."""
        async with self._joining:
            while not self._has_joined:
                self._has_joined = await self._try_to_join()

    def shares(self, reach: Reach) -> bool | None:
        """Whether the request follows on from those messages. None if they are too far back to tell."""
        lines, at = self._log.lines, reach.end - 1 - self._log.start
        return None if at < 0 else at < len(lines) and lines[at].mark == reach.mark

    async def stands(self, reach: Reach, pages: dict[int, list[str]]) -> bool:
        """Whether the log still has those messages. `pages` saves asking twice."""
        number, at = divmod(reach.end - 1, PAGE)
        if number not in pages:
            found = await self.store.ask(Read(self.collection("log"), ids=[str(number)]))
            pages[number] = [line.mark for page in found.items for line in lines_in(page)]
        return pages[number][at : at + 1] == [reach.mark]

    def passages(self, conversation: Sequence[Entry], after: int, held_back: int) -> list[Passage]:
        """The request's messages past `after`. One that a client or a node slipped in goes with the next."""
        own, added, waiting = {*map(id, self._spoken)}, dict[int, list[Entry]](), list[Entry]()
        for entry in conversation:
            if id(entry) in own:
                added[id(entry)], waiting = waiting, []
            elif not entry.is_system:
                waiting.append(entry)
        passages, waiting = list[Passage](), []
        for index, entry in enumerate(self._spoken[: max(0, len(self._spoken) - held_back)]):
            waiting += [*added.get(id(entry), ()), entry]
            if (at := self._places.get(index)) is not None:
                if (end := self._log.start + at + 1) > after:
                    text = "\n".join(part.content for part in waiting)
                    passages.append(Passage(Entry(entry.role, text), Reach(end, self._log.lines[at].mark)))
                waiting = []
        return passages if len(self._spoken) >= PROOF else []

    async def _try_to_join(self) -> bool:
        entries = self._spoken[:-1] if self._spoken and self._spoken[-1].is_cue else self._spoken
        digests = [*map(digest_of, entries)]
        log, found = await self._aligned(digests, len(digests) // PAGE + 3)
        index, at = next(iter(found.places.items()), (1, 0))
        if (
            log.start and (at < index or not found.kept) and len(digests) >= PROOF
        ):  # it may begin further back
            log, found = await self._aligned(digests, None)
        times = self._times(entries, log, found)
        places = {index: at for index, at in found.places.items() if index < found.fresh}
        is_overtaken = found.kept < len(log.lines) and self.now < log.head.asked
        if entries and found.is_certain and not is_overtaken:
            added = zip(digests[found.fresh :], times[found.fresh :], strict=True)
            if not await self.store.ask(log.go_on(self.collection("log"), found.kept, added, self.now)):
                return False
            places |= {index: at for at, index in enumerate(range(found.fresh, len(entries)), found.kept)}
        else:
            del log.lines[found.kept :]
        self._log, self._places = log, places
        self.times = dict(zip(map(id, entries), times, strict=True))
        return True

    async def _aligned(self, digests: list[str], pages: int | None) -> tuple[Log, Alignment]:
        log = Log.of(await self.store.ask(Read(self.collection("log"), pages)))
        known = [line.digest for line in log.lines]
        return log, await asyncio.to_thread(align, known, digests, from_start=not log.start)

    def _times(self, entries: list[Entry], log: Log, found: Alignment) -> list[float]:
        """A reply dates from the request before this one. Others that are new come just before the next."""
        known = {index: log.lines[at].time for index, at in found.places.items()}
        if known and (new := max(known) + 1) < len(entries) and entries[new].role == "assistant":
            known[new] = log.head.asked
        times = [self.now + 1]
        for index in reversed(range(len(entries))):
            times.append(known.get(index, times[-1] - 1))
        return times[:0:-1]
