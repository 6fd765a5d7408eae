"""Reads, writes and searches collections. Each request first catches up with what other replicas wrote."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import islice

from deputy.faults import Fault
from deputy.identity import Scope
from deputy.messages.base import new_id
from deputy.messages.collections import Collection, Contents, Forget, Hit, Read, Search, Store, Write
from deputy.messages.privacy import UserErased
from deputy.sealing import Key, Keyring
from deputy_memory.collections import ranking
from deputy_memory.collections.keywords import as_one, full_match, wanted_by
from deputy_memory.collections.opened import STATE, Opened, Row
from deputy_memory.collections.storage import Head, Rows, Storage

IDLE_SECONDS = 600  # far less than a deleted row's mark lasts
MAX_OPEN_ITEMS = 500_000
MAX_ROW_BYTES = 8 << 20
MAX_ROWS = 25_000  # in one write, which must fit one transaction
_REMEMBERED_WRITES = 20
_MANY = 500  # rows, past which the work leaves the event loop


class Collections:
    def __init__(self, stores: dict[Store, Storage], keys: Keyring) -> None:
        self.stores = stores
        self._keys = keys
        self._opened: dict[Collection, Opened] = {}

    async def read(self, request: Read) -> Contents:
        async with self.current(request.collection) as opened:
            if request.ids is not None:
                key = await self._key(request.collection)
                names = (key.digest(id.encode()) for id in request.ids)
                slots = [opened.slots[name] for name in names if name in opened.slots]
            else:
                slots = opened.newest(request.newest, request.lacking)
            items = [opened.items[slot] for slot in slots]
            return Contents(opened.head.version, opened.state, items, len(opened.items))

    async def write(self, request: Write) -> bool:
        return await self.change(request.collection, request.id, lambda _: request)

    async def change(self, collection: Collection, id: str, decide: Callable[[Opened], Write]) -> bool:
        """`decide` is asked again if another replica writes first."""
        storage, key = self._storage(collection), await self._key(collection)
        while True:
            async with self.current(collection) as opened:
                before = opened.head
                if id in before.writes:
                    return True
                if (write := decide(opened)).expects not in (None, before.version):
                    return False
                rows = _rows(write, opened, key)
                writes = (*before.writes[-_REMEMBERED_WRITES:], id)
                after = Head(before.epoch or new_id(), before.version + 1, writes)
                if await storage.commit(collection.scope, collection.name, before, after, rows):
                    await _apply(opened, after, rows, key)
                    return True

    async def search(self, search: Search) -> list[Hit]:
        by_keyword: list[Hit] = []
        by_vector: list[Hit] = []
        limit, wanted = ranking.candidates(search), wanted_by(search)
        collections = sorted({*search.collections}, key=lambda c: c.name)  # locks are taken in one order
        async with AsyncExitStack() as held:
            opened = [await held.enter_async_context(self.current(collection)) for collection in collections]
            indexes = [await one.keywords() for one in opened if wanted and one.items]
            asked = iter(as_one(wanted, indexes))
            for collection, one in zip(collections, opened, strict=True):
                if one.items:
                    words, alike = one.find(search, next(asked, []), limit)
                    by_keyword += [Hit(*found, collection.name) for found in words]
                    by_vector += [Hit(*found, collection.name) for found in alike]
            # Phrases are alternatives, so one is a full match.
            full = full_match(wanted, indexes) if by_vector and not search.phrases else 0
        return ranking.ranked(search, by_keyword, by_vector, full)

    async def forget(self, request: Forget) -> None:
        for collection in await self.of(request.scope, request.name, request.store):
            await self.stores[collection.store].delete(collection.scope, collection.name)
        self._close(lambda each: each.scope == request.scope and _is_under(each.name, request.name))

    def hear_erasure(self, notice: UserErased) -> None:
        self._close(lambda each: notice.covers(each.scope))

    def _close(self, is_gone: Callable[[Collection], bool]) -> None:
        for collection in [*filter(is_gone, self._opened)]:
            del self._opened[collection]

    async def of(self, scope: Scope, under: str = "", only: Store | None = None) -> list[Collection]:
        return [
            Collection(scope, name, store)
            for store, storage in self.stores.items()
            if only in (None, store)
            for name in await storage.names(scope, under)
            if _is_under(name, under)
        ]

    async def close_idle(self) -> None:
        held = 0
        for collection, opened in sorted(self._opened.items(), key=lambda entry: -entry[1].used):
            if time.monotonic() - opened.used > IDLE_SECONDS or held > MAX_OPEN_ITEMS:
                del self._opened[collection]
            held += len(opened.items) + (100 if opened.items else 1)  # an index has a cost of its own

    @asynccontextmanager
    async def current(self, collection: Collection) -> AsyncIterator[Opened]:
        if not (opened := self._opened.get(collection)):
            opened = self._opened[collection] = Opened()
        storage, opened.used = self._storage(collection), time.monotonic()
        async with opened.lock:
            head = await storage.head(collection.scope, collection.name)
            if head.epoch != opened.head.epoch or head.version < opened.head.version:
                opened.clear()
            if head.version > opened.head.version:
                rows = await storage.rows(collection.scope, collection.name, opened.head.version)
                await _apply(opened, head, rows, await self._key(collection))
            yield opened

    def _storage(self, collection: Collection) -> Storage:
        if not (storage := self.stores.get(collection.store)):
            raise Fault(422, "ERR_NO_REDIS", "This memory is kept in Redis. Set DEPUTY_REDIS_URL.")
        return storage

    async def _key(self, collection: Collection) -> Key:
        key = await self._keys.get(collection.scope)
        return key.narrowed(collection.name.encode() + b"\0" + collection.secret)


def _is_under(name: str, other: str) -> bool:
    return not other or f"{name}/".startswith(f"{other}/")


async def _apply(opened: Opened, head: Head, rows: Rows, key: Key) -> None:
    if len(rows) > _MANY:
        await asyncio.to_thread(opened.apply, rows, key)
    else:
        opened.apply(rows, key)
    opened.head = head


def _rows(write: Write, opened: Opened, key: Key) -> Rows:
    def name(id: str) -> str:
        return key.digest(id.encode())

    groups, put = set(write.drop_groups), {item.id: item for item in write.put}
    dropped = {*write.drop, *(i.id for i in (opened.items.values() if groups else ()) if i.group in groups)}
    if write.keep is not None and len(opened.items) + len(put) > write.keep:
        touched = dropped | put.keys()
        total = len(opened.items) - sum(name(id) in opened.slots for id in touched) + len(put)
        staying = (id for s in opened.oldest_first() if (id := opened.items[s].id) not in touched)
        dropped.update(islice(staying, max(0, total - write.keep)))
    for id in write.vectors.keys() - put.keys() - dropped:
        if (slot := opened.slots.get(name(id))) is not None:
            put[id] = opened.items[slot]
    rows: Rows = {gone: None for id in dropped if (gone := name(id)) in opened.slots}
    rows |= {
        name(id): key.seal(Row(item, write.model, write.vectors.get(id, b""))) for id, item in put.items()
    }
    if write.state is not None:
        rows[STATE] = key.seal(write.state)
    if len(put) > MAX_ROWS or any(len(row or b"") > MAX_ROW_BYTES for row in rows.values()):
        limit = f"Memory takes {MAX_ROWS:,} entries at once, of {MAX_ROW_BYTES >> 20} MB each."
        raise Fault(413, "ERR_TOO_LARGE", limit)
    return rows
