"""`/wolf/ai-chat/memory` and `memories`: what the assistant knows of the caller."""

from dataclasses import dataclass

from deputy.bus import Bus
from deputy.faults import Fault, Json
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.messages.collections import (
    CATEGORIES,
    USER_NOTES,
    Category,
    ChangeNotes,
    Collection,
    Item,
    Note,
    Read,
)
from deputy.messages.memory import GetTitles
from deputy.sealing import Key
from deputy.shapes import Named

MEMORY = Named(
    "Memory",
    {
        **dict.fromkeys(("id", "userID", "status", "createTime", "updateTime"), int),
        "sessionID": int | None,
        "sessionTitle?": str,
        "category": Category,
        "content": str,
        "source": str,
    },
)


@dataclass
class Memories:
    bus: Bus
    caller: Caller
    key: Key

    @property
    def _collection(self) -> Collection:
        return Collection(self.caller.scope, USER_NOTES)

    async def page(self, category: str | None, skip: int, limit: int) -> Json:
        stored = (await self.bus.ask(Read(self._collection))).items
        notes = [note for note in stored if not category or note.about["category"] == category]
        shown = [*map(self._view, notes[skip : skip + limit])]
        titles = await self.bus.ask(GetTitles(self.caller.scope, [row["sessionID"] or 0 for row in shown]))
        for row in shown:
            if title := titles.get(row["sessionID"]):
                row["sessionTitle"] = self.key.open(title, str)
        return {"memories": shown, "total": len(notes)}

    async def add(self, category: str | None, content: str | None) -> Json:
        return await self._save(Note(_category(category), content))

    async def edit(self, id: int | None, category: str | None, content: str | None) -> Json:
        return await self._save(
            Note(None if category is None else _category(category), content, _required(id))
        )

    async def delete(self, id: int | None) -> Json:
        await self.bus.ask(ChangeNotes(self._collection, new_id(), "manual", retire=[_required(id)]))
        return {"count": 1}

    async def _save(self, note: Note) -> Json:
        [saved] = await self.bus.ask(ChangeNotes(self._collection, new_id(), "manual", [note]))
        return {"memory": self._view(saved)}

    def _view(self, note: Item) -> Json:
        return {
            "id": int(note.id),
            "userID": self.caller.user,
            "sessionID": note.about["conversation"],
            "category": note.about["category"],
            "content": note.text,
            "source": note.group,
            "status": 1,
            "createTime": int(note.at),
            "updateTime": int(note.about["updated"]),
        }


def _category(given: str | None) -> Category:
    if given not in CATEGORIES:
        message = f"category: must be one of {', '.join(CATEGORIES)}"
        raise Fault(400, "ERR_INVALID_CATEGORY", message, field="category")
    return given


def _required(id: int | None) -> int:
    if not id:
        raise Fault(400, "ERR_MEMORY_ID_REQUIRED", "id: is required", field="id")
    return id
