"""Short facts about a user, and the rules that keep them few, clean and the user's own."""

import time
import unicodedata
from collections.abc import Iterator

from msgspec.structs import replace

from deputy.bus import Bus
from deputy.faults import Fault
from deputy.messages.collections import ChangeNotes, Item, Note, NotesChanged, Write
from deputy.mongo import Database, take_numbers
from deputy.redaction import MASK, without_secrets
from deputy_memory.collections.opened import Opened
from deputy_memory.collections.service import Collections

MAX_NOTES = 200
MAX_CHARACTERS = 1000


async def change_notes(
    database: Database, collections: Collections, bus: Bus, request: ChangeNotes
) -> list[Item]:
    collection, saved = request.collection, list[Item]()
    numbers = await take_numbers(database, collection.scope.environment, "notes", len(request.save))

    def decide(opened: Opened) -> Write:
        before = {opened.items[slot].id: opened.items[slot] for slot in opened.oldest_first()}
        draft = _Notes(request, dict(before), iter(numbers))
        saved[:] = draft.changed()
        put = [item for id, item in draft.notes.items() if before.get(id) != item]
        return Write(collection, request.id, put, [*before.keys() - draft.notes.keys()])

    await collections.change(collection, request.id, decide)
    await bus.tell(NotesChanged(replace(collection, secret=b"")))
    async with collections.current(collection) as opened:  # if it was asked twice, the other may have won
        return [item for item in opened.items.values() if item.about["write"] == request.id] or saved


class _Notes:
    def __init__(self, request: ChangeNotes, notes: dict[str, Item], numbers: Iterator[int]) -> None:
        self.notes = notes
        self._request = request
        self._numbers = numbers
        self._is_manual = request.source == "manual"

    def changed(self) -> list[Item]:
        """A person is told what cannot be done. A model's mistake is passed over."""
        saved = []
        for id in map(str, self._request.retire):
            if self._is_manual or (id in self.notes and self.notes[id].group == "auto"):
                del self.notes[self._existing(id).id]
        for note in self._request.save:
            try:
                saved.append(self._save(note))
            except Fault:
                if self._is_manual:
                    raise
        return saved

    def _existing(self, id: str) -> Item:
        if id not in self.notes:
            raise Fault(404, "ERR_MEMORY_NOT_FOUND", "You have no such memory.")
        return self.notes[id]

    def _save(self, note: Note) -> Item:
        request, now = self._request, time.time()
        old = None if note.id is None else self._existing(str(note.id))
        text = _checked(old.text if old and note.content is None else note.content or "")
        gist = _gist(text)
        twin = next(
            (item for item in self.notes.values() if item is not old and _gist(item.text) == gist), None
        )
        if twin and not self._is_manual:
            return twin
        if twin and old:
            del self.notes[twin.id]
        origin = {"conversation": request.conversation, "run": request.run}
        item = old or twin or Item(self._make_room(), "", now, about=origin)
        about = {"category": note.category or item.about["category"], "updated": now, "write": request.id}
        self.notes[item.id] = replace(item, text=text, group=request.source, about=item.about | about)
        return self.notes[item.id]

    def _make_room(self) -> str:
        """Gives the new note's id."""
        if len(self.notes) >= MAX_NOTES:
            if not (oldest := next((id for id, item in self.notes.items() if item.group == "auto"), None)):
                raise Fault(400, "ERR_TOO_MANY_MEMORIES", f"You have {MAX_NOTES} memories. Delete one first.")
            del self.notes[oldest]
        return str(next(self._numbers))


def _gist(text: str) -> str:
    """Signs count: C# is not C++, nor UTC+8 UTC-8."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。")


def _checked(content: str) -> str:
    if not (text := content.strip()):
        raise Fault(400, "ERR_CONTENT_REQUIRED", "content: is required", field="content")
    if len(text) > MAX_CHARACTERS:
        raise Fault(
            400, "ERR_CONTENT_TOO_LONG", f"content: is over {MAX_CHARACTERS} characters", field="content"
        )
    if MASK in without_secrets(text):
        message = "content: seems to hold a password or a key, and memories are shown to models"
        raise Fault(400, "ERR_CONTENT_SECRET", message, field="content")
    return text
