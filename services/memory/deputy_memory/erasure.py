"""Deletes all that is stored for a user or an environment, and whatever arrives for them afterwards."""

from dataclasses import dataclass

from deputy.identity import Scope
from deputy.messages.collections import Forget
from deputy.messages.memory import TurnEnded
from deputy.messages.privacy import EraseEnvironment, EraseMemory
from deputy.mongo import Database, erase_environment
from deputy_memory.collections.service import Collections
from deputy_memory.conversations import Conversations
from deputy_memory.rows import delete_messages, owned


@dataclass
class Erasure:
    database: Database
    conversations: Conversations
    collections: Collections

    async def erase(self, request: EraseMemory) -> None:
        own = owned(request.scope)
        await self.database.erasures.update_one(own, {"$set": own}, upsert=True)
        await self._delete_rows(request.scope)
        await self.collections.forget(Forget(request.scope, ""))  # last, since Redis may be down

    async def erase_environment(self, request: EraseEnvironment) -> None:
        own = owned(scope := Scope(request.environment))
        await self.database.erasures.update_one(own, {"$set": {"tombstone": True}}, upsert=True)
        await self._delete_rows(scope)
        for storage in self.collections.stores.values():
            await storage.clear(request.environment)

    async def store(self, turns: list[TurnEnded]) -> None:
        """A turn can wait in the queue for any length of time. Looking afterwards leaves no gap."""
        await self.conversations.store(turns)
        among = {
            "env": {"$in": [*{turn.event.environment for turn in turns}]},
            "user": {"$in": [0, *{turn.event.entries[0].user for turn in turns}]},
        }
        for row in await self.database.erasures.find(among).to_list(None):
            await self._delete_rows(Scope(row["env"], row["user"]))

    async def _delete_rows(self, scope: Scope) -> None:
        database, own = self.database, owned(scope)
        if not scope.user:
            return await erase_environment(database, scope.environment)
        await database.conversations.delete_many(own)  # first: a turn that ends without one cleans up
        await delete_messages(database, own)
        for rows in (database.traces, database.collections, database.items):
            await rows.delete_many(own)
        return None
