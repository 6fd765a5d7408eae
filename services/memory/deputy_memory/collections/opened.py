"""One collection, unsealed in this replica's memory and indexed when it is first searched."""

import asyncio
import time
from collections.abc import Iterable

from msgspec import Struct

from deputy.messages.collections import Item, Search
from deputy.sealing import Key
from deputy_memory.collections.keywords import Keywords
from deputy_memory.collections.storage import Head, Rows
from deputy_memory.collections.vectors import Vectors

STATE = "state"  # the one row that is not an item
Ranking = list[tuple[Item, float]]


class Row(Struct, array_like=True, gc=False):
    item: Item
    model: str = ""
    vector: bytes = b""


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
        for name, sealed in rows.items():
            if name == STATE:
                self.state = key.open(sealed, bytes) if sealed else b""
                continue
            if (slot := self.slots.pop(name, None)) is not None:
                self._drop(slot)
            if sealed:
                self.slots[name] = self._add(key.open(sealed, Row))
            self._in_order = None

    def oldest_first(self, lacking: str | None = None) -> list[int]:
        if self._in_order is None:
            self._in_order = sorted(self.items, key=lambda slot: (self.items[slot].at, self.items[slot].id))
        if lacking is None:
            return self._in_order
        made = [vectors for (model, _), vectors in self._vectors.items() if model == lacking]
        return [slot for slot in self._in_order if not any(vectors.has(slot) for vectors in made)]

    @property
    def needs_indexing(self) -> bool:
        return bool(self._stale)

    def index(self) -> None:
        dropped = self._stale if self._keywords else ()
        added = (
            (s, self._audiences[self.items[s].readers], self.items[s]) for s in self._stale if s in self.items
        )
        keywords = self._keywords or Keywords()
        keywords.update(dropped, added)
        self._keywords, self._stale = keywords, set()

    def by_keyword(self, search: Search, limit: int) -> Ranking:
        return self._items(
            self._keywords.search(search, self._allowed(search), limit) if self._keywords else ()
        )

    def by_vector(self, search: Search, limit: int) -> Ranking:
        vectors = self._vectors.get((search.model, len(search.vector)))
        return self._items(vectors.search(search.vector, self._allowed(search), limit) if vectors else ())

    def _items(self, found: Iterable[tuple[int, float]]) -> Ranking:
        return [(self.items[slot], score) for slot, score in found]

    def _allowed(self, search: Search) -> list[int] | None:
        """None if all are."""
        if (holds := search.holds) is None:
            return None
        allowed = [
            n for readers, n in self._audiences.items() if not readers or not holds.isdisjoint(readers)
        ]
        return None if len(allowed) == len(self._audiences) else allowed

    def _add(self, row: Row) -> int:
        slot = self._free.pop() if self._free else len(self.items)
        audience = self._audiences.setdefault(row.item.readers, len(self._audiences))
        self.items[slot] = row.item
        self._stale.add(slot)
        if row.vector:
            if (kind := (row.model, len(row.vector))) not in self._vectors:
                self._vectors[kind] = Vectors(len(row.vector) // 4)
            self._vectors[kind].put(slot, audience, row.vector)
        return slot

    def _drop(self, slot: int) -> None:
        del self.items[slot]
        self._free.append(slot)
        self._stale.add(slot)
        for vectors in self._vectors.values():
            vectors.drop(slot)
