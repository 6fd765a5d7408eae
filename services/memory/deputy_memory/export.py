"""The memory service's part of a user's export."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidTag
from msgspec import Raw
from msgspec.structs import asdict, replace

from deputy.chat import ChatMessage
from deputy.exporting import Records, portion, rows_after
from deputy.faults import Json
from deputy.messages.collections import Collection, Contents, Read
from deputy.messages.privacy import ExportUser, Portion
from deputy.messages.runs import Trace
from deputy.mongo import Blobs, Database
from deputy.sealing import Key, Keyring
from deputy_memory.collections.service import Collections
from deputy_memory.rows import owned

_KEYED = {"keyed": True}  # in place of what belongs to another API key


async def export(database: Database, collections: Collections, keys: Keyring, request: ExportUser) -> Portion:
    held = _Held(database, collections, request, await keys.get(request.scope))
    return await portion([held.conversations, held.messages, held.traces, held.memories], request.place)


@dataclass
class _Held:
    database: Database
    collections: Collections
    request: ExportUser
    key: Key

    async def conversations(self, after: int | None) -> Records:
        async for row in rows_after(self.database.conversations, owned(self.request.scope), "id", after):
            facts = {name: row[name] for name in ("id", "app", "agent", "created", "updated")}
            if sealed := row.get("metadata"):
                facts["metadata"] = Raw(self.key.open(sealed, bytes))
            yield row["id"], {"type": "conversation", "title": self.key.open(row["title"], str)} | facts

    async def messages(self, after: int | None) -> Records:
        async for row in rows_after(self.database.messages, owned(self.request.scope), "id", after):
            sealed = row["content"] or await Blobs(self.database, row["env"]).get(row["_id"])
            facts = {name: row[name] for name in ("id", "conversation", "run", "at")}
            yield row["id"], {"type": "message"} | facts | self._content(sealed, ChatMessage)

    async def traces(self, after: str | None) -> Records:
        async for row in rows_after(self.database.traces, owned(self.request.scope), "_id", after, batch=200):
            facts = {name: row[name] for name in ("conversation", "run")}
            yield row["_id"], {"type": "trace"} | facts | self._content(row["content"], Trace)

    async def memories(self, after: list[str] | None) -> Records:
        """A position is a store and a name, and then an item's id."""
        after = after or []
        for collection in sorted(await self.collections.of(self.request.scope), key=_position):
            if (position := _position(collection)) < after[:2]:
                continue
            contents = await self._read(collection)
            names = {"collection": collection.name, "store": collection.store}
            if position > after:
                state = {"state": contents.state} if contents else _KEYED
                yield position, {"type": "collection"} | names | state
            for item in sorted(contents.items if contents else (), key=lambda item: item.id):
                if (own := [*position, item.id]) > after:
                    yield own, {"type": "item"} | names | asdict(item)

    async def _read(self, collection: Collection) -> Contents | None:
        for secret in (b"", self.request.secret):
            with suppress(InvalidTag):
                return await self.collections.read(Read(replace(collection, secret=secret)))
        return None

    def _content(self, sealed: bytes, shape: Any) -> Json:
        content = self.key.open_with(self.request.secret, sealed, shape)
        return {"content": content} if content else _KEYED


def _position(collection: Collection) -> list[str]:
    return [collection.store, collection.name]
