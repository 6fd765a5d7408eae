"""Nodes that search a discussion's memory, or the conversation itself."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from deputy.messages.collections import Item, Search
from deputy.words import terms
from deputy.workflows import notices
from deputy.workflows.config import Folded, Name
from deputy.workflows.discussion import chronicle
from deputy.workflows.discussion.asking import ask
from deputy.workflows.discussion.chunks import BREAK, search_chunks
from deputy.workflows.discussion.part import FACTS, MEMORIES, Part, end_of
from deputy.workflows.discussion.settings import FactSettings, embedding_links
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.library import Shelf
from deputy.workflows.node import Link
from deputy.workflows.nodes.memory import MemoryNode
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Template
from deputy.workflows.transcript import last

Weight = Annotated[float, Field(ge=0)]
_BEST = 10
_NEAR = 5  # words


class VectorMemorySearch(MemoryNode):
    """Outputs the facts that best fit some keywords, which are parted by semicolons."""

    input: Template
    limit: int = Field(5, ge=1)
    searchMode: Annotated[Literal["keyword", "semantic", "hybrid"], Folded] = "keyword"
    semanticQuery: Template = EMPTY
    embeddingEndpointName: Name = ""
    bm25Weights: tuple[Weight, Weight, Weight, Weight, Weight] = (1, 1, 1, 1, 1)
    useRecencyScoring: bool = False
    useEntityExpansion: bool = False
    includeDates: bool = False

    def links(self, shelf: Shelf) -> Iterator[Link]:
        return embedding_links(shelf, self.embeddingEndpointName)

    async def remember(self, scope: Scope, thread: Thread) -> str:
        part, memory, keywords = Part(thread, FACTS), scope.host.memory, scope.render(self.input)
        held, phrases = await part.read(), [term for piece in keywords.split(";") if (term := piece.strip())]
        title, summary, entities, key_phrases, text = self.bm25Weights

        async def search(phrases: list[str], vector: tuple[bytes, str] = (b"", "")) -> dict[str, Item]:
            """By their text, since a fact may have been learned twice."""
            weights, limit = (title, summary + text, entities, key_phrases), self.limit + held.hidden
            question = Search(
                [part.collection], limit, "", phrases, *vector, None, weights, self.useRecencyScoring
            )
            hits = [hit.item for hit in await memory.ask(question) if end_of(hit.item) <= held.end]
            return {item.text: item for item in hits[: self.limit]}

        if not held.items:
            return notices.NO_MATCHES
        vector = await self._vector(scope, keywords)
        found = await search([], vector) if self.searchMode == "semantic" else {}
        found = found or await search(phrases, vector)
        hits = [*found.values()]
        if self.useEntityExpansion and (names := _entities(hits, phrases)):
            more = [item for text, item in (await search(names)).items() if text not in found]
            reserved = min(len(more), max(1, self.limit // 3), self.limit - 1)
            hits = [*hits[: self.limit - reserved], *more][: self.limit]
        return "\n\n---\n\n".join(map(self._shown, hits)) or notices.NO_MATCHES

    async def _vector(self, scope: Scope, keywords: str) -> tuple[bytes, str]:
        if self.searchMode == "keyword":
            return b"", ""
        name = self.embeddingEndpointName or FactSettings.of(scope).embeddingEndpointName
        query = scope.render(self.semanticQuery) or keywords.replace(";", " ")
        return await scope.host.memory.vector(query, (scope.shelf, name) if name else None)

    def _shown(self, fact: Item) -> str:
        day = datetime.fromtimestamp(fact.at).astimezone()
        return f"[{day:%Y-%m-%d}] {fact.text}" if self.includeDates else fact.text


def _entities(hits: list[Item], phrases: list[str]) -> list[str]:
    asked = {phrase.casefold() for phrase in phrases}
    return [name for hit in hits[:_BEST] for name in hit.entities if name.casefold() not in asked]


class ConversationalKeywordSearchPerformerTool(MemoryNode):
    """Outputs the parts of the conversation, or the notes, that have some keywords."""

    keywords: Template
    searchTarget: Literal["CurrentConversation", "RecentMemories"] = "CurrentConversation"
    lookbackStartTurn: int = 0

    async def run(self, scope: Scope) -> object:
        if self.searchTarget == "RecentMemories":
            return await super().run(scope)
        entries, wanted = scope.context.conversation, self._wanted(scope)
        chunks = search_chunks(last(entries, self.lookbackStartTurn) or entries[:-1])
        scores = {chunk: score for chunk in chunks if (score := _score(terms(chunk), wanted))}
        return BREAK.join(sorted(scores, key=lambda chunk: -scores[chunk])[:_BEST])

    async def remember(self, scope: Scope, thread: Thread) -> str:
        notes, wanted = (await Part(thread, MEMORIES).read(None)).items, self._wanted(scope)
        found = [note for note in notes[:-3] or notes if not wanted.isdisjoint(terms(note.text))]
        return chronicle.joined(found[:_BEST], "\n\n") or notices.NO_MATCHES

    def _wanted(self, scope: Scope) -> set[str]:
        """Speakers' names are in every part, so they tell nothing."""
        recent = "\n".join(entry.content for entry in last(scope.context.conversation, 10))
        return {*terms(scope.render(self.keywords))} - {*terms(" ".join(re.findall(r"\b(\w+):", recent)))}


class MemoryKeywordSearchPerformerTool(ConversationalKeywordSearchPerformerTool):
    """Another name for ConversationalKeywordSearchPerformerTool."""


def _score(words: list[str], wanted: set[str]) -> int:
    """A point for each keyword, and one for each other keyword soon after it."""
    return sum(
        1 + sum(other in wanted and other != word for other in words[at + 1 : at + 1 + _NEAR])
        for at, word in enumerate(words)
        if word in wanted
    )


class SlowButQualityRAG(MemoryNode, ModelNode):
    """Asks a model about each piece of a text, with the markers of a memory prompt."""

    inert = (*ModelNode.inert, "ragType")

    ragTarget: Template

    async def remember(self, scope: Scope, thread: Thread) -> str:
        markers = await chronicle.markers_for(thread, "", self)
        pieces = filter(str.strip, scope.render(self.ragTarget).split(BREAK))
        return "".join([await ask(scope, self, markers | {"[TextChunk]": piece}) for piece in pieces])

    async def without_discussion(self, scope: Scope) -> str:
        return ""
