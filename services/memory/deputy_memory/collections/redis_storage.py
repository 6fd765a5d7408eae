"""Collections in Redis, sealed as they are anywhere else. This needs the `redis` extra."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from msgspec import msgpack
from redis.asyncio import Redis
from redis.exceptions import RedisError, WatchError

from deputy.faults import Fault
from deputy.identity import Scope
from deputy_memory.collections.storage import Head, Rows

_PARTS = ("head", "rows", "versions")


class RedisStorage:
    def __init__(self, url: str) -> None:
        self._redis = Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2)

    async def close(self) -> None:
        await self._redis.aclose()

    async def head(self, scope: Scope, name: str) -> Head:
        async with self._reached() as redis:
            return _head(await redis.get(_keys(scope, name)[0]))

    async def rows(self, scope: Scope, name: str, since: int) -> Rows:
        _, rows, versions = _keys(scope, name)
        async with self._reached() as redis:
            keys = await redis.zrangebyscore(versions, since + 1, "+inf")
            return (
                dict(zip(map(bytes.decode, keys), await redis.hmget(rows, keys), strict=True)) if keys else {}
            )

    async def commit(self, scope: Scope, name: str, before: Head, after: Head, rows: Rows) -> bool:
        head, contents, versions = _keys(scope, name)
        async with self._reached() as redis, redis.pipeline() as batch:
            await batch.watch(head)
            if _head(await batch.get(head)) != before:
                return False
            batch.multi()
            batch.set(head, msgpack.encode(after)).sadd(_owner(scope), name)
            for key, row in rows.items():
                batch.hset(contents, key, row) if row else batch.hdel(contents, key)
                batch.zadd(versions, {key: after.version})
            try:
                await batch.execute()
            except WatchError:
                return False
        return True

    async def names(self, scope: Scope, under: str = "") -> list[str]:
        async with self._reached() as redis:
            return sorted(
                n for n in map(bytes.decode, await redis.smembers(_owner(scope))) if n.startswith(under)
            )

    async def delete(self, scope: Scope, name: str) -> None:
        async with self._reached() as redis:
            await redis.pipeline().delete(*_keys(scope, name)).srem(_owner(scope), name).execute()

    async def clear(self, environment: str) -> None:
        async with self._reached() as redis:
            async for key in redis.scan_iter(f"deputy:{{{environment}:*", 1000):
                await redis.unlink(key)

    @asynccontextmanager
    async def _reached(self) -> AsyncIterator[Any]:
        try:
            yield self._redis
        except RedisError as error:
            raise Fault(
                503, "ERR_REDIS", f"Redis failed at DEPUTY_REDIS_URL ({type(error).__name__})."
            ) from None


def _head(stored: bytes | None) -> Head:
    return msgpack.decode(stored, type=Head) if stored else Head()


def _owner(scope: Scope) -> str:
    return f"deputy:{{{scope.environment}:{scope.user}}}"


def _keys(scope: Scope, name: str) -> list[str]:
    return [f"{_owner(scope)}:{part}:{name}" for part in _PARTS]
