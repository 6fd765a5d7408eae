"""Notes are part of every turn and seldom change, so they are kept until the memory service says so."""

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.messages.collections import Collection, Item, NotesChanged, Read
from deputy.words import tokens

TRUST_SECONDS = 30  # in case a notice is lost
RECALL_SECONDS = 3  # that a reply waits for the memory service


class NoteCache(Cache[Collection, tuple[list[Item], int]]):
    """The notes, and their size in tokens."""

    def __init__(self, bus: Bus) -> None:
        async def load(collection: Collection) -> tuple[list[Item], int]:
            notes = (await bus.ask(Read(collection), patience=RECALL_SECONDS)).items
            return notes, sum(tokens(note.text) for note in notes)

        super().__init__(load, TRUST_SECONDS)

    def hear(self, notice: NotesChanged) -> None:
        changed = notice.collection.scope, notice.collection.name
        self.forget_where(lambda collection: (collection.scope, collection.name) == changed)
