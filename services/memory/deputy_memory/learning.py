"""Keeps track of how far each conversation has been read for memories, and asks for the rest to be."""

import time

from deputy.bus import Bus
from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages import memory as asked
from deputy.messages.runs import ASSISTANT, LEARN, Request, RunRequested
from deputy.mongo import Database
from deputy.sealing import Keyring
from deputy_memory.conversations import Conversations
from deputy_memory.rows import inside, one, owned

MESSAGES_AT_ONCE = 200
MISREADINGS = 4  # after which a conversation is tried only once a day
REST_SECONDS = 24 * 3600
_UNREAD_INDEX = [
    "env",
    "user",
    "unread",
    "updated",
]  # by another, MongoDB would read all of a user's conversations


class Learning:
    def __init__(self, database: Database, conversations: Conversations, bus: Bus, keys: Keyring) -> None:
        self._database = database
        self._conversations = conversations
        self._bus = bus
        self._keys = keys

    async def open(self, request: asked.OpenConversation) -> asked.Conversation:
        """A new conversation is the sign that the earlier ones are over."""
        caller, opened = request.caller, await self._conversations.open(request)
        if await self._database.conversations.find_one(
            _unread(caller.scope, (opened.id,)), ["_id"], hint=_UNREAD_INDEX
        ):
            sealed = (await self._keys.get(caller.scope)).seal(Request(options=b"%d" % opened.id))
            order = RunRequested(f"{request.request}l", LEARN, caller, request.ip, sealed)
            await self._bus.publish(order, caller.environment, id=order.run)
        return opened

    async def unread(self, request: asked.GetUnread) -> tuple[int, list[asked.StoredMessage]] | None:
        scope = request.scope
        row = await self._database.conversations.find_one(
            _unread(scope, request.but), sort=[("updated", -1)], hint=_UNREAD_INDEX
        )
        if not row:
            return None
        where = inside(scope, row["id"]) | {"id": {"$gt": row.get("learned", 0)}}
        return row["id"], await self._conversations.read(where, sort=[("id", 1)], limit=MESSAGES_AT_ONCE)

    async def mark(self, request: asked.MarkRead) -> None:
        """In an order that leaves a conversation unread if a turn is stored meanwhile."""
        conversations, where = self._database.conversations, one(request.scope, request.conversation)
        if request.message is None:
            await conversations.update_one(
                where, {"$inc": {"misread": 1}, "$set": {"misreadAt": time.time()}}
            )
            return
        done = {"$max": {"learned": request.message}, "$set": {"extracted": int(time.time()), "misread": 0}}
        before = await conversations.find_one_and_update(where, done, return_document=True)
        if before:
            later = inside(request.scope, request.conversation) | {"id": {"$gt": before["learned"]}}
            if not await self._database.messages.find_one(later, ["_id"]):
                await conversations.update_one(
                    where | {"updated": before["updated"]}, {"$unset": {"unread": ""}}
                )


def _unread(scope: Scope, but: tuple[int, ...]) -> Json:
    resting = {"misread": {"$gte": MISREADINGS}, "misreadAt": {"$gt": time.time() - REST_SECONDS}}
    idle = {"unread": True, "agent": ASSISTANT, "turns": [], "id": {"$nin": but}, "$nor": [resting]}
    return owned(scope) | idle
