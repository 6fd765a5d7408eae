"""About knowledge indexes: to the memory service, which keeps them, and to the orchestrator, which embeds."""

from msgspec import Struct
from msgspec.structs import replace

from deputy.identity import Caller
from deputy.messages.base import Question, new_id
from deputy.messages.collections import Collection
from deputy.messages.runs import OWN, Request, RunRequested
from deputy.sealing import Key

EMBED = f"{OWN}embed"
Holds = frozenset[str] | None  # a username and APP/PERMISSION pairs; none for one who may read everything
Access = tuple[str, ...] | None  # who may read, in the same spelling; none for everyone


class Labels(Struct, frozen=True, omit_defaults=True):
    access: Access = None
    topics: tuple[str, ...] = ()
    description: str = ""


class Relabel(Struct, frozen=True):
    """A label that is not named stays as it was."""

    labels: Labels
    named: frozenset[str]

    def over(self, before: Labels) -> Labels:
        return Labels(
            *(getattr(self.labels if n in self.named else before, n) for n in Labels.__struct_fields__)
        )


class Index(Struct, frozen=True):
    name: str
    description: str
    access: Access
    topics: tuple[str, ...]


class Document(Struct):
    name: str
    size: int
    updateTime: int
    access: Access
    topics: tuple[str, ...]
    passages: int = 0
    embedded: int = 0  # passages that have a vector from the current model


class Passage(Struct, frozen=True, array_like=True):
    text: str
    headings: tuple[str, ...]
    page: int | None


class Found(Struct, frozen=True, omit_defaults=True):
    source: str  # as it is cited
    snippet: str
    sourceId: str
    document: str
    score: float
    heading: str = ""
    page: int | None = None


class PutIndex(Question[Index], frozen=True):
    subject = "ask.memory.knowledge.put_index"

    environment: str
    id: str
    index: str
    change: Relabel


class DeleteIndex(Question[None], frozen=True):
    subject = "ask.memory.knowledge.delete_index"

    environment: str
    id: str
    index: str


class ListIndexes(Question[list[Index]], frozen=True):
    subject = "ask.memory.knowledge.indexes"

    environment: str
    holds: Holds


class PutDocument(Question[Document], frozen=True):
    subject = "ask.memory.knowledge.put_document"

    environment: str
    id: str
    index: str
    name: str
    size: int
    passages: list[Passage]
    change: Relabel
    model: str | None  # the embedding model: empty if there is none, and none if that is not known


class DeleteDocument(Question[None], frozen=True):
    subject = "ask.memory.knowledge.delete_document"

    environment: str
    id: str
    index: str
    name: str


class ListDocuments(Question[list[Document]], frozen=True):
    subject = "ask.memory.knowledge.documents"

    environment: str
    holds: Holds
    index: str
    model: str


class SearchKnowledge(Question[list[Found]], frozen=True):
    subject = "ask.memory.knowledge.search"

    environment: str
    holds: Holds
    indexes: list[str]  # all that can be read, if empty
    limit: int
    text: str
    vector: bytes
    model: str
    topics: list[str]  # to favour


class EmbedQuery(Question[tuple[bytes, str]], frozen=True):
    """The vector, empty if the model fails or there is no text, and the model, empty if none is set."""

    subject = "ask.orchestrator.embed_query"

    id: str
    caller: Caller
    ip: str
    text: str = ""


def embedding_run(passages: Collection, shared: Key) -> RunRequested:
    """It is the environment's own work, not that of whoever happened to set it off."""
    nobody = replace(Caller.anonymous(passages.scope.environment), user=passages.scope.user)
    return RunRequested(new_id(), EMBED, nobody, "", shared.seal(Request(options=passages.name.encode())))
