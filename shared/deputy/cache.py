"""A short-lived cache in which concurrent misses share one load."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(Generic[K, V]):
    def __init__(self, load: Callable[[K], Coroutine[Any, Any, V]], seconds: float) -> None:
        self._load = load
        self._seconds = seconds
        self._entries: dict[K, asyncio.Task[V]] = {}

    async def get(self, key: K) -> V:
        entry = self._entries.get(key)
        if entry is None:
            entry = self._entries[key] = asyncio.create_task(self._fill(key))
        return entry.result() if entry.done() else await asyncio.shield(entry)

    async def _fill(self, key: K) -> V:
        try:
            value = await self._load(key)
        except BaseException:
            del self._entries[key]
            raise
        asyncio.get_running_loop().call_later(self._seconds, self._entries.pop, key)
        return value
