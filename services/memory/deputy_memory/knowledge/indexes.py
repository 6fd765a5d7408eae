"""An environment's indexes are the items of one collection. Each names another, which has its passages."""

import msgspec

from deputy.faults import Fault
from deputy.identity import Scope
from deputy.messages.collections import Collection, Forget, Item, Write
from deputy.messages.knowledge import Access, DeleteIndex, Holds, Index, Labels, ListIndexes, PutIndex
from deputy_memory.collections.opened import Opened, may_read
from deputy_memory.collections.service import Collections

MAX_INDEXES = 200
_NOBODY = ("",)  # which no one holds, where an item with no readers is open to all


class Indexes:
    def __init__(self, collections: Collections) -> None:
        self._collections = collections

    async def put(self, request: PutIndex) -> Index:
        def decide(opened: Opened) -> Write:
            before = next((item for item in opened.items.values() if item.id == request.index), None)
            if not before and len(opened.items) >= MAX_INDEXES:
                raise Fault(409, "ERR_TOO_MANY_INDEXES", f"An environment has at most {MAX_INDEXES} indexes.")
            labels = request.change.over(labels_of(before))
            about = {"labels": labels, "passages": before.about["passages"] if before else request.id}
            item = Item(request.index, "", 0, readers=readers_for(labels.access), about=about)
            return Write(catalog, request.id, [item])

        await self._collections.change(catalog := _catalog(request.environment), request.id, decide)
        return _shown((await self.find(request.environment, None, [request.index]))[0])

    async def delete(self, request: DeleteIndex) -> None:
        """The passages go first, so that a crash leaves none that nothing names."""
        async with self._collections.current(catalog := _catalog(request.environment)) as opened:
            if request.id in opened.head.writes:
                return
        [index] = await self.find(request.environment, None, [request.index])
        passages = Forget(catalog.scope, passages_of(request.environment, index).name, "database")
        await self._collections.forget(passages)
        await self._collections.write(Write(catalog, request.id, drop=[index.id]))
        await self._collections.forget(passages)  # any that were added meanwhile

    async def listing(self, request: ListIndexes) -> list[Index]:
        return [*map(_shown, await self.find(request.environment, request.holds, []))]

    async def find(self, environment: str, holds: Holds, names: list[str]) -> list[Item]:
        """All, if none is named. One that may not be read is missing."""
        async with self._collections.current(_catalog(environment)) as opened:
            readable = {item.id: item for item in opened.items.values() if may_read(holds, item.readers)}
        for name in names:
            if name not in readable:
                choices = f" Choose from: {', '.join(sorted(readable))}." if readable else ""
                raise Fault(404, "ERR_INDEX_NOT_FOUND", f"There is no index {name!r}.{choices}")
        return [readable[name] for name in sorted({*names} or readable)]


def passages_of(environment: str, index: Item) -> Collection:
    return Collection(Scope(environment), f"knowledge/{index.about['passages']}")


def labels_of(item: Item | None) -> Labels:
    return msgspec.convert(item.about["labels"], Labels) if item else Labels()


def readers_for(access: Access) -> tuple[str, ...]:
    return () if access is None else tuple(sorted(access)) or _NOBODY


def _catalog(environment: str) -> Collection:
    return Collection(Scope(environment), "knowledge/indexes")


def _shown(index: Item) -> Index:
    labels = labels_of(index)
    return Index(index.id, labels.description, labels.access, labels.topics)
