import time

from deputy.faults import Fault, Json
from deputy.identity import Scope
from deputy.messages.memory import OpenConversation, RecallConversation, StoreTurn, TurnEnded
from deputy.mongo import PART_BYTES, Blobs, Database, insert_new, take_numbers


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open(self, request: OpenConversation) -> int:
        [number] = await take_numbers(self._database, request.scope.environment, "conversations", 1)
        now = int(time.time())
        fresh = {"id": number, "title": request.title, "app": request.app, "created": now, "updated": now}
        stored = await self._database.conversations.find_one_and_update(
            _owned(request.scope) | {"run": request.run},
            {"$setOnInsert": fresh},
            upsert=True,
            return_document=True,
        )
        return int(stored["id"])

    async def recall(self, request: RecallConversation) -> list[bytes]:
        owned = _owned(request.scope)
        if not await self._database.conversations.find_one(owned | {"id": request.conversation}):
            raise Fault(404, "SESSION_NOT_FOUND", f"You have no conversation {request.conversation}.")
        where = owned | {"conversation": request.conversation, "run": {"$ne": request.without_run}}
        rows = await self._database.messages.find(where, sort=[("id", -1)], limit=request.limit).to_list(None)
        blobs = Blobs(self._database, request.scope.environment)
        return [row["content"] or await blobs.get(row["_id"]) for row in reversed(rows)]

    async def store_now(self, request: StoreTurn) -> None:
        entry = request.turn.entry
        where = {"env": entry.environment, "user": entry.user, "id": entry.conversation}
        touched = await self._database.conversations.update_one(where, {"$max": {"updated": entry.at}})
        if touched.matched_count:
            await self.store([request.turn])

    async def store(self, turns: list[TurnEnded]) -> None:
        rows = [row for turn in turns for row in _rows(turn)]
        for environment in {row["env"] for row in rows}:
            own = [row for row in rows if row["env"] == environment]
            numbers = await take_numbers(self._database, environment, "messages", len(own))
            for row, number in zip(own, numbers, strict=True):
                row["id"] = number
                if len(row["content"]) > PART_BYTES:
                    await Blobs(self._database, environment).put(row["_id"], row["content"])
                    row["content"] = None
        if rows:
            await insert_new(self._database.messages, rows)


def _owned(scope: Scope) -> Json:
    return {"env": scope.environment, "user": scope.user}


def _rows(turn: TurnEnded) -> list[Json]:
    entry = turn.entry
    shared = {"env": entry.environment, "user": entry.user, "conversation": entry.conversation}
    shared |= {"run": entry.run, "at": entry.at}
    return [
        shared | {"_id": f"{entry.environment}.{entry.run}.{message.step}", "content": message.content}
        for message in turn.messages
    ]
