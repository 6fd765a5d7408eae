"""Stored conversations, their messages, and the order of their turns."""

import time
from typing import Any

import msgspec
from pymongo import UpdateOne

from deputy.cache import Batched
from deputy.chat import Usage
from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages import memory as asked
from deputy.messages.collections import Forget
from deputy.messages.memory import Conversation, StoredMessage, TurnEnded
from deputy.mongo import PART_BYTES, Blobs, Database, insert_new, take_numbers
from deputy_memory.collections.service import Collections
from deputy_memory.rows import delete_messages, inside, one, owned
from deputy_memory.traces import position_of, trace_row

ENDS_KEPT = 20


class Conversations:
    def __init__(self, database: Database, collections: Collections) -> None:
        self._database = database
        self._collections = collections
        self._endings = Batched(self._end_turns)

    async def open(self, request: asked.OpenConversation) -> Conversation:
        [number] = await take_numbers(self._database, request.caller.environment, "conversations", 1)
        now = time.time()
        fresh = {
            "id": number,
            "title": request.title,
            "app": request.app,
            "agent": request.agent,
            "metadata": request.metadata,
            "created": now,
            "updated": now,
            "turns": [],
        }
        stored = await self._database.conversations.find_one_and_update(
            owned(request.caller.scope) | {"request": request.request},
            {"$setOnInsert": fresh},
            upsert=True,
            return_document=True,
        )
        return _conversation(stored)

    async def page(self, request: asked.ListConversations) -> tuple[list[Conversation], int]:
        stored, where = self._database.conversations, owned(request.scope)
        where |= {"agent": request.agent} if request.agent else {}
        where |= {} if request.only is None else {"id": {"$in": request.only}}
        rows = await stored.find(
            where, sort=[("updated", -1)], skip=request.skip, limit=request.limit
        ).to_list(None)
        return [*map(_conversation, rows)], await stored.count_documents(where)

    async def get(
        self, request: asked.GetConversation | asked.ListMessages | asked.AddMessage
    ) -> Conversation:
        return _conversation(
            await self._database.conversations.find_one(one(request.scope, request.conversation))
        )

    async def find(self, request: asked.FindConversation) -> Conversation:
        where = {"env": request.environment, "id": request.conversation}
        return _conversation(await self._database.conversations.find_one(where))

    async def titles(self, request: asked.GetTitles) -> dict[int, bytes]:
        found = self._database.conversations.find(
            owned(request.scope) | {"id": {"$in": request.conversations}}
        )
        return {row["id"]: row["title"] for row in await found.to_list(None)}

    async def change(self, request: asked.ChangeConversation) -> Conversation:
        given = {name: value for name in ("title", "metadata") if (value := getattr(request, name))}
        return await self._change(request.scope, request.conversation, {"$set": given})

    async def delete(self, request: asked.DeleteConversation) -> None:
        """Messages go before and after, so that neither a crash nor a turn that is ending leaves any."""
        await self._delete_messages(request.scope, request.conversation)
        await self._database.conversations.delete_one(one(request.scope, request.conversation))
        await self._delete_messages(request.scope, request.conversation)

    async def messages(self, request: asked.ListMessages) -> tuple[list[StoredMessage], int]:
        await self.get(request)
        where = inside(request.scope, request.conversation) | ({"turn": request.turn} if request.turn else {})
        order = -1 if request.newest_first else 1
        rows = await self.read(where, sort=[("id", order)], skip=request.skip, limit=request.limit)
        return rows, await self._database.messages.count_documents(where)

    async def add(self, request: asked.AddMessage) -> StoredMessage:
        await self.get(request)
        scope, number = request.scope, request.conversation
        where = inside(scope, number) | {"_id": f"{scope.environment}.{request.request}"}
        facts = {"run": request.request, "at": int(time.time()), "content": request.content}
        await self._insert([where | facts])
        await self._after_messages([(scope, number, request.request, {})])
        if not (added := await self.read(where)):
            raise asked.no_such_conversation()
        return added[0]

    async def begin_turn(self, request: asked.BeginTurn) -> list[bytes] | str:
        scope, number = request.scope, request.conversation
        if request.lost:
            await self._change(scope, number, {"$pull": {"turns": request.lost}})
        # A replica that was paused may come to this after the turn has ended, and must not queue it again.
        ended = {"ended": {"$elemMatch": {"run": request.run, "position": {"$gt": request.position}}}}
        row = await self._database.conversations.find_one_and_update(
            one(scope, number) | {"$nor": [ended]},
            {"$addToSet": {"turns": request.run}},
            return_document=True,
        )
        if not row:
            await self.get(asked.GetConversation(scope, number))
        elif (active := _conversation(row).turns[0]) != request.run:
            return active
        where = inside(scope, number) | {"run": {"$ne": request.run}}
        return [
            row.content for row in reversed(await self.read(where, sort=[("id", -1)], limit=request.limit))
        ]

    async def end_turn(self, request: asked.StoreTurn) -> None:
        await self._endings.join(request.turn.event.environment, request.turn)

    async def _end_turns(self, environment: str, turns: list[TurnEnded]) -> None:
        await self.store(turns)
        ends = []
        for turn in turns:
            [entry] = turn.event.entries
            ended = {"$each": [{"run": entry.run, "position": position_of(turn)}], "$slice": -ENDS_KEPT}
            scope = Scope(environment, entry.user)
            ends.append((scope, entry.conversation or 0, entry.run, {"$push": {"ended": ended}}))
        await self._after_messages(ends)

    async def _after_messages(self, ends: list[tuple[Scope, int, str | None, Json]]) -> None:
        """Each is a conversation, the run that added to it, and what else to change."""
        stored, change = (
            self._database.conversations,
            {"$max": {"updated": time.time()}, "$set": {"unread": True}},
        )
        updates = [
            UpdateOne(one(scope, n), change | {"$pull": {"turns": run}} | more)
            for scope, n, run, more in ends
        ]
        if (await stored.bulk_write(updates)).matched_count < len(ends):
            for scope, number, _, _ in ends:
                if not await stored.find_one(one(scope, number), ["_id"]):
                    await self._delete_messages(scope, number)

    async def store(self, turns: list[TurnEnded]) -> None:
        await self._insert([row for turn in turns for row in _rows(turn)])
        if traces := [trace_row(turn) for turn in turns if turn.trace]:
            await insert_new(self._database.traces, traces)

    async def _insert(self, rows: list[Json]) -> None:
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

    async def _change(self, scope: Scope, number: int, change: Json) -> Conversation:
        stored = self._database.conversations
        return _conversation(
            await stored.find_one_and_update(one(scope, number), change, return_document=True)
        )

    async def read(self, where: Json, **options: Any) -> list[StoredMessage]:
        blobs = Blobs(self._database, where["env"])
        return [
            StoredMessage(
                row["id"],
                row["run"],
                row["at"],
                row["content"] or await blobs.get(row["_id"]),
                row.get("turn"),
                Usage(**row["spent"]) if "spent" in row else None,
            )
            for row in await self._database.messages.find(where, **options).to_list(None)
        ]

    async def _delete_messages(self, scope: Scope, number: int) -> None:
        where = inside(scope, number)
        await delete_messages(self._database, where)
        await self._database.traces.delete_many(where)
        await self._collections.forget(Forget(scope, f"conversation/{number}", "database"))


def _conversation(row: Json | None) -> Conversation:
    if row is None:
        raise asked.no_such_conversation()
    return msgspec.convert(row | {name: int(row[name]) for name in ("created", "updated")}, Conversation)


def _rows(turn: TurnEnded) -> list[Json]:
    environment, [entry] = turn.event.environment, turn.event.entries
    shared = inside(Scope(environment, entry.user), entry.conversation) | {"run": entry.run, "at": entry.at}
    shared |= {"turn": turn.turn} if turn.turn else {}
    rows = [
        shared | {"_id": f"{environment}.{entry.run}.{message.step}", "content": message.content}
        for message in turn.messages
    ]
    if rows and entry.conversation and entry.spent:
        rows[-1]["spent"] = msgspec.to_builtins(sum((spend.usage for spend in entry.spent), Usage()))
    return rows
