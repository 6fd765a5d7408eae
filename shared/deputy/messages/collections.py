"""To the memory service, about collections: the one store behind every kind of memory and knowledge."""

from typing import Literal

from msgspec import Struct

from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages.base import Message, Question
from deputy.sealing import Key

Store = Literal["database", "redis"]
Category = Literal["preference", "knowledge", "decision", "pattern"]
CATEGORIES: tuple[Category, ...] = ("preference", "knowledge", "decision", "pattern")
USER_NOTES = "notes"


class Collection(Struct, frozen=True, omit_defaults=True):
    """Items and one value of state. All but its name is sealed, so a name holds no one's words."""

    scope: Scope
    name: str
    store: Store = "database"
    secret: bytes = b""  # a second key, which the caller holds and Deputy does not keep


def labelled(key: Key, kind: str, label: str, secret: bytes = b"") -> str:
    """The name that a user's collections about `label` are under."""
    return f"{kind}/{key.digest(label.encode() + secret)}"


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    text: str
    at: float  # orders the collection
    title: str = ""
    entities: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    group: str = ""  # items that are replaced together, such as a file's
    readers: tuple[str, ...] = ()  # a searcher must hold one of these, if there are any
    about: Json = {}  # its owner's own, and not searched

    @property
    def embedded_text(self) -> str:
        return f"{self.title}\n{self.text}".strip()


class Contents(Struct, frozen=True):
    version: int  # 0 if nothing was ever written
    state: bytes
    items: list[Item]  # oldest first
    total: int


class Read(Question[Contents], frozen=True):
    subject = "ask.memory.read"

    collection: Collection
    newest: int | None = None  # how many items; all by default
    lacking: str | None = None  # only those with no vector from this model
    ids: list[str] | None = None  # these items instead, as far as there are any


class Write(Question[bool], frozen=True):
    """All or nothing. False if the collection is no longer at the version that it `expects`."""

    subject = "ask.memory.write"

    collection: Collection
    id: str  # a repeat does nothing
    put: list[Item] = []
    drop: list[str] = []
    drop_groups: list[str] = []
    state: bytes | None = None
    vectors: dict[str, bytes] = {}  # by item id: little-endian 32-bit floats
    model: str = ""  # which made them
    expects: int | None = None
    keep: int | None = None  # the oldest items past this many are dropped


class Hit(Struct, frozen=True):
    item: Item
    score: float
    collection: str


class Search(Question[list[Hit]], frozen=True):
    """By keyword, by vector, or with both given, by both."""

    subject = "ask.memory.search"

    collections: list[Collection]
    limit: int
    text: str = ""  # any of its words
    phrases: list[str] = []  # any of these, each whole
    vector: bytes = b""
    model: str = ""
    holds: frozenset[str] | None = frozenset()  # what the searcher holds; none for one who may read all
    weights: tuple[float, float, float, float] = (1, 1, 1, 1)  # title, text, entities, phrases
    prefers_recent: bool = False


class Forget(Question[None], frozen=True):
    """Deletes each of the scope's collections that has this name, or is under it."""

    subject = "ask.memory.forget"

    scope: Scope
    name: str
    store: Store | None = None  # the only one to look in


class Note(Struct, frozen=True, omit_defaults=True):
    category: Category | None = None
    content: str | None = None
    id: int | None = None  # of the note to change


class ChangeNotes(Question[list[Item]], frozen=True):
    """Notes are short facts about a user. Answered with those that were saved."""

    subject = "ask.memory.notes"

    collection: Collection
    id: str
    source: Literal["manual", "auto"]
    save: list[Note] = []
    retire: list[int] = []
    conversation: int | None = None  # where they came from
    run: str | None = None


class NotesChanged(Message, frozen=True):
    subject = "tell.notes"

    collection: Collection
