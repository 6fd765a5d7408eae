"""One collection, unsealed in this replica's memory and indexed when it is first searched."""

import asyncio
import time
from bisect import bisect_left, insort
from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from deputy.messages.collections import Item, Search
from deputy.sealing import Key
from deputy_memory.collections.keywords import Keywords, Wanted
from deputy_memory.collections.storage import Head, Rows
from deputy_memory.collections.vectors import Vectors

STATE = "state"  # the one row that is not an item
_SORTED_ANEW = 500  # rows, past which one sort costs less than placing each
Ranking = list[tuple[Item, float]]


class Row(Struct, array_like=True, gc=False):
    item: Item
    model: str = ""
    vector: bytes = b""


def may_read(holds: frozenset[str] | None, readers: tuple[str, ...]) -> bool:
    return holds is None or not readers or not holds.isdisjoint(readers)


class Opened:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.used = time.monotonic()
        self.clear()

    def clear(self) -> None:
        self.head, self.state = Head(), b""
        self.slots: dict[str, int] = {}  # by row key
        self.items: dict[int, Item] = {}  # by slot
        self._free: list[int] = []
        self._audiences: dict[tuple[str, ...], int] = {}  # a number for each set of readers
        self._vectors: dict[tuple[str, int], Vectors] = {}  # by model and size
        self._keywords: Keywords | None = None
        self._stale: set[int] = set()  # slots that the keyword index is behind on
        self._in_order: list[int] | None = None

    def apply(self, rows: Rows, key: Key) -> None:
        if len(rows) > _SORTED_ANEW:
            self._in_order = None
        for name, sealed in rows.items():
            if name == STATE:
                self.state = key.open(sealed, bytes) if sealed else b""
            elif sealed:
                if name not in self.slots:
                    self.slots[name] = self._free.pop() if self._free else len(self.items)
                self._put(self.slots[name], key.open(sealed, Row))
            elif name in self.slots:
                self._drop(self.slots.pop(name))

    def oldest_first(self) -> list[int]:
        if self._in_order is None:
            self._in_order = sorted(self.items, key=self._place)
        return self._in_order

    def newest(self, count: int | None, lacking: str | None) -> list[int]:
        """Oldest first. It looks no further back than it must."""
        made = self._made_by(lacking)
        there_are = len(self.items) - sum(len(vectors.slots) for vectors in made)
        if not (count := there_are if count is None else min(count, there_are)):
            return []
        slots = (s for s in reversed(self.oldest_first()) if not any(s in vectors.slots for vectors in made))
        return [*islice(slots, count)][::-1]

    def in_group(self, group: str) -> dict[int, Item]:
        return {slot: item for slot, item in self.items.items() if item.group == group}

    def embedded(self, model: str, among: list[int] | None = None) -> int:
        """How many items have a vector from the model."""
        return sum(
            len(v.slots if among is None else v.slots.intersection(among)) for v in self._made_by(model)
        )

    def vectors_of(self, slots: list[int], model: str) -> dict[str, bytes]:
        return {self.items[s].id: v.get(s) for v in self._made_by(model) for s in v.slots.intersection(slots)}

    async def keywords(self) -> Keywords:
        if self._stale or not self._keywords:
            keywords, dropped = self._keywords or Keywords(), self._stale if self._keywords else ()
            fresh = ((slot, self.items[slot]) for slot in self._stale if slot in self.items)
            added = ((slot, self._audiences[item.readers], item) for slot, item in fresh)
            await asyncio.to_thread(keywords.update, dropped, added)
            self._keywords, self._stale = keywords, set()
        return self._keywords

    def find(self, search: Search, wanted: Wanted, limit: int) -> tuple[Ranking, Ranking]:
        """By keyword and by vector. The second also has each of the first that has a vector."""
        allowed, vectors = self._allowed(search), self._vectors.get((search.model, len(search.vector)))
        words = self._keywords.search(wanted, allowed, limit) if self._keywords and wanted else []
        alike = vectors.search(search.vector, allowed, limit, [slot for slot, _ in words]) if vectors else []
        return self._items(words), self._items(alike)

    def _place(self, slot: int) -> tuple[float, str]:
        return self.items[slot].at, self.items[slot].id

    def _unplace(self, slot: int) -> None:
        if self._in_order is not None and slot in self.items:
            del self._in_order[bisect_left(self._in_order, self._place(slot), key=self._place)]

    def _made_by(self, model: str | None) -> list[Vectors]:
        return [vectors for (name, _), vectors in self._vectors.items() if name == model]

    def _items(self, found: Iterable[tuple[int, float]]) -> Ranking:
        return [(self.items[slot], score) for slot, score in found]

    def _allowed(self, search: Search) -> list[int] | None:
        """None if all are."""
        allowed = [n for readers, n in self._audiences.items() if may_read(search.holds, readers)]
        return None if len(allowed) == len(self._audiences) else allowed

    def _put(self, slot: int, row: Row) -> None:
        if self.items.get(slot) != row.item:  # often only its vector is new
            self._unplace(slot)
            self.items[slot] = row.item
            if self._in_order is not None:
                insort(self._in_order, slot, key=self._place)
            self._stale.add(slot)
        audience = self._audiences.setdefault(row.item.readers, len(self._audiences))
        self._drop_vector(slot)
        if row.vector:
            if (kind := (row.model, len(row.vector))) not in self._vectors:
                self._vectors[kind] = Vectors(len(row.vector) // 4)
            self._vectors[kind].put(slot, audience, row.vector)

    def _drop(self, slot: int) -> None:
        self._unplace(slot)
        del self.items[slot]
        self._free.append(slot)
        self._stale.add(slot)
        self._drop_vector(slot)

    def _drop_vector(self, slot: int) -> None:
        for kind, vectors in [*self._vectors.items()]:
            vectors.drop(slot)
            if not vectors.slots:
                del self._vectors[kind]
