"""One environment's rows. Every query is confined to it, and every write is remembered as a Change."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deputy.faults import Fault, Json, bad_argument
from deputy.mongo import Database, Session
from deputy_toolrunner.tables import Identity, Table

_ROW = {"_id": False, "env": False}
_BOOKKEEPING = ("createTime", "updateTime", "lastLogin")


@dataclass(frozen=True)
class Change:
    table: Table
    before: Json | None
    after: Json | None

    @property
    def row(self) -> Json:
        return self.after or self.before or {}

    @cached_property
    def fields(self) -> list[str]:
        """Those whose value differs. Null and empty count as the same."""
        before, after = self.before or {}, self.after or {}
        names = [name for name in (*self.table.fields, *self.table.private) if name not in _BOOKKEEPING]
        return [name for name in names if (before.get(name) or None) != (after.get(name) or None)]


def net_changes(changes: Iterable[Change]) -> list[Change]:
    """One change for each row, from before the first to after the last."""
    merged: dict[tuple[Table, Identity], Change] = {}
    for change in changes:
        key = change.table, change.table.identity(change.row)
        merged[key] = Change(change.table, merged.get(key, change).before, change.after)
    return [change for change in merged.values() if change.row]


class Directory:
    def __init__(self, database: Database, environment: str, session: Session | None = None) -> None:
        self.database = database
        self.environment = environment
        self.session = session
        self.changes: list[Change] = []

    async def find(self, table: Table, where: Json, **options: Any) -> list[Json]:
        cursor = self.database[table.name].find(self._scoped(where), _ROW, session=self.session, **options)
        return await cursor.to_list(None)

    async def first(self, table: Table, **where: Any) -> Json | None:
        return await self.database[table.name].find_one(self._scoped(where), _ROW, session=self.session)

    async def count(self, table: Table, where: Json) -> int:
        return await self.database[table.name].count_documents(self._scoped(where), session=self.session)

    async def ids(self, table: Table, where: Json) -> list[Any]:
        return await self.database[table.name].distinct("id", self._scoped(where), session=self.session)

    async def insert(self, table: Table, values: Json) -> Json:
        now = int(time.time())
        row = table.view(values) | values | {"createTime": now, "updateTime": now}
        await self._check_unique(table, row, None)
        if table.numbered:
            row["id"] = await self._next_id(table)
        await self.database[table.name].insert_one(self._scoped(row), session=self.session)
        self.changes.append(Change(table, None, row))
        return row

    async def update(self, table: Table, row: Json, values: Json) -> Json:
        for name in table.required:
            if name in values and values[name] is None:
                raise bad_argument(name, "cannot be cleared")
        values = values | {"updateTime": int(time.time())}
        after = row | values
        await self._check_unique(table, after, row)
        await self.note(table, row, values)
        self.changes.append(Change(table, row, after))
        return after

    async def note(self, table: Table, row: Json, values: Json) -> None:
        """Sets fields without counting as a change to the row."""
        where = self._scoped(table.key_of(row))
        await self.database[table.name].update_one(where, {"$set": values}, session=self.session)

    async def delete(self, table: Table, **where: Any) -> int:
        rows = await self.find(table, where, sort=[(name, 1) for name in table.key])
        if rows:
            await self.database[table.name].delete_many(self._scoped(where), session=self.session)
            self.changes += [Change(table, row, None) for row in rows]
        return len(rows)

    async def like(self, table: Table, rows: list[Json]) -> dict[Identity, Json]:
        """The stored rows with the same keys as these, by their identity."""
        found = await self.find(table, _same_keys(table, rows)) if rows else []
        return {table.identity(row): row for row in found}

    async def apply(self, table: Table, changes: list[Change]) -> None:
        """Makes many changes in two steps. Only the database's indexes check them."""
        collection = self.database[table.name]
        if old := [change.before for change in changes if change.before]:
            await collection.delete_many(self._scoped(_same_keys(table, old)), session=self.session)
        if new := [self._scoped(change.after) for change in changes if change.after]:
            await collection.insert_many(new, session=self.session)
        self.changes += changes

    def _scoped(self, where: Json) -> Json:
        return where | {"env": self.environment}

    async def _check_unique(self, table: Table, row: Json, before: Json | None) -> None:
        for names, code in table.unique.items():
            values = {name: row[name] for name in names}
            is_new = before is None or any(before[name] != row[name] for name in names)
            if is_new and await self.first(table, **values):
                clash = ", ".join(f"{name} {value!r}" for name, value in values.items())
                raise Fault(400, code, f"There is already one {table.noun} with {clash}.")

    async def _next_id(self, table: Table) -> int:
        environment = await self.database.environments.find_one_and_update(
            {"_id": self.environment},
            {"$inc": {f"counters.{table.name}": 1}},
            return_document=True,
            session=self.session,
        )
        return int(environment["counters"][table.name])


def _same_keys(table: Table, rows: list[Json]) -> Json:
    *leading, last = table.key
    groups: dict[Identity, list[object]] = {}
    for row in rows:
        groups.setdefault(table.identity(row)[:-1], []).append(row[last])
    return {
        "$or": [
            dict(zip(leading, start, strict=True)) | {last: {"$in": ends}} for start, ends in groups.items()
        ]
    }
