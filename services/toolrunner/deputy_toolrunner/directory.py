"""One environment's rows. Every query is confined to it, and every write is remembered as a Change."""

import time
from dataclasses import dataclass
from typing import Any

from deputy.faults import Fault, Json, bad_argument
from deputy.mongo import Database, Session
from deputy_toolrunner.tables import Table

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

    @property
    def fields(self) -> list[str]:
        """Those whose value differs. Null and empty count as the same."""
        before, after = self.before or {}, self.after or {}
        names = [name for name in (*self.table.fields, *self.table.private) if name not in _BOOKKEEPING]
        return [name for name in names if (before.get(name) or None) != (after.get(name) or None)]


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
