"""Ways for concurrent callers to share one piece of work."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Keeps each value for `seconds`."""

    def __init__(self, load: Callable[[K], Coroutine[Any, Any, V]], seconds: float) -> None:
        self._load = load
        self._seconds = seconds
        self._entries: dict[K, asyncio.Task[V]] = {}

    async def get(self, key: K) -> V:
        entry = self._entries.get(key)
        if entry is None:
            entry = self._entries[key] = asyncio.create_task(self._fill(key))
        return entry.result() if entry.done() else await asyncio.shield(entry)

    def forget(self, key: K) -> None:
        if key in self._entries and self._entries[key].done():
            del self._entries[key]

    def forget_where(self, is_stale: Callable[[K], bool]) -> None:
        """One that is still loading goes as soon as it has loaded."""
        for key in filter(is_stale, self._entries):
            self._entries[key].add_done_callback(lambda _, stale=key: self.forget(stale))  # type: ignore[misc]

    async def _fill(self, key: K) -> V:
        try:
            value = await self._load(key)
        except BaseException:
            del self._entries[key]
            raise
        asyncio.get_running_loop().call_later(self._seconds, self.forget, key)
        return value


class Batched(Generic[K, T, V]):
    """One batch at a time for each key. Whoever comes meanwhile joins the next, and shares its fate."""

    def __init__(self, handle: Callable[[K, list[T]], Coroutine[Any, Any, V]]) -> None:
        self._handle = handle
        self._next: dict[K, tuple[asyncio.Task[V], list[T]]] = {}
        self._running: dict[K, asyncio.Task[V]] = {}

    async def join(self, key: K, item: T) -> V:
        if key not in self._next:
            self._next[key] = asyncio.create_task(self._in_turn(key)), []
        task, items = self._next[key]
        items.append(item)
        return await asyncio.shield(task)

    async def _in_turn(self, key: K) -> V:
        if key in self._running:
            await asyncio.wait([self._running[key]])
        self._running[key], items = self._next.pop(key)
        try:
            return await self._handle(key, items)
        finally:
            del self._running[key]
