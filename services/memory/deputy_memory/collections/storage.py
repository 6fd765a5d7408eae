"""Where a collection's sealed rows rest. Each has the version that wrote it, so readers can catch up."""

import re
from datetime import UTC, datetime
from typing import Protocol

import msgspec
from msgspec import Struct

from deputy.faults import Json
from deputy.identity import Scope
from deputy.mongo import Database, Session, transaction

Rows = dict[str, bytes | None]  # none for one that was deleted


class Head(Struct, frozen=True):
    epoch: str = ""  # new each time that a collection of this name begins
    version: int = 0
    writes: tuple[str, ...] = ()  # the latest ones' ids


class Storage(Protocol):
    async def head(self, scope: Scope, name: str) -> Head: ...

    async def rows(self, scope: Scope, name: str, since: int) -> Rows: ...

    async def commit(self, scope: Scope, name: str, before: Head, after: Head, rows: Rows) -> bool:
        """False if the head is no longer `before`."""

    async def names(self, scope: Scope, under: str = "") -> list[str]: ...

    async def delete(self, scope: Scope, name: str) -> None: ...

    async def clear(self, environment: str) -> None: ...


class MongoStorage:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def head(self, scope: Scope, name: str) -> Head:
        return msgspec.convert(await self._database.collections.find_one(_of(scope, name)) or {}, Head)

    async def rows(self, scope: Scope, name: str, since: int) -> Rows:
        newer = _of(scope, name) | {"version": {"$gt": since}}
        found = self._database.items.find(
            newer, {"_id": False, "key": True, "content": True}, batch_size=5000
        )
        return {row["key"]: row["content"] for row in await found.to_list(None)}

    async def commit(self, scope: Scope, name: str, before: Head, after: Head, rows: Rows) -> bool:
        heads, items, where = self._database.collections, self._database.items, _of(scope, name)
        stamp, deleted = where | {"version": after.version}, {"deleted": datetime.now(UTC)}

        async def write(session: Session) -> bool:
            if msgspec.convert(await heads.find_one(where, session=session) or {}, Head) != before:
                return False
            await heads.update_one(where, {"$set": msgspec.to_builtins(after)}, upsert=True, session=session)
            # A first write also clears whatever a deletion that was cut short left behind.
            await items.delete_many(
                where | ({"key": {"$in": [*rows]}} if before.version else {}), session=session
            )
            if rows:
                made = [
                    stamp | {"key": k, "content": row} | ({} if row else deleted) for k, row in rows.items()
                ]
                await items.insert_many(made, session=session)
            return True

        return await transaction(self._database, write)

    async def names(self, scope: Scope, under: str = "") -> list[str]:
        where = _of(scope, {"$regex": f"^{re.escape(under)}"})
        heads, items = self._database.collections, self._database.items
        return sorted({*await heads.distinct("name", where), *await items.distinct("name", where)})

    async def delete(self, scope: Scope, name: str) -> None:
        await self._database.collections.delete_one(_of(scope, name))
        await self._database.items.delete_many(_of(scope, name))

    async def clear(self, environment: str) -> None:
        for rows in (self._database.collections, self._database.items):
            await rows.delete_many({"env": environment})


def _of(scope: Scope, name: str | Json) -> Json:
    return {"env": scope.environment, "user": scope.user, "name": name}
