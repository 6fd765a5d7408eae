"""Nodes that keep a discussion's memory up to date, and that read it."""

from collections.abc import Iterator
from functools import partial

from deputy.workflows import notices
from deputy.workflows.discussion import chronicle, facts
from deputy.workflows.discussion.asking import delegate
from deputy.workflows.discussion.chunks import BREAK, search_chunks
from deputy.workflows.discussion.compactor import Compactor
from deputy.workflows.discussion.part import DOCUMENT, MEMORIES, Part
from deputy.workflows.discussion.settings import ChronicleSettings, CompactorSettings, FactSettings, Helper
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.library import Shelf
from deputy.workflows.node import Aide, Effectful, Node
from deputy.workflows.scope import Scope
from deputy.workflows.transcript import last

_RECENT = "recentMemoryToolWorkflow"


class MemoryNode(Node, named=""):
    async def run(self, scope: Scope) -> object:
        if not (thread := scope.context.thread):
            return await self.without_discussion(scope)
        return await scope.host.once(scope, partial(self.remember, scope, thread))

    async def remember(self, scope: Scope, thread: Thread) -> str | None:
        raise NotImplementedError

    async def without_discussion(self, scope: Scope) -> str | None:
        return notices.NO_DISCUSSION


class Keeper(MemoryNode, Effectful, named=""):
    """It may change what is remembered, itself or through a workflow."""


async def run_helper(scope: Scope, key: str) -> str:
    return await delegate(scope, Helper.on(scope.shelf, key)[1].workflow, [])


def recent_chunks(scope: Scope, count: int, skipped: int = 0) -> list[str]:
    entries = scope.context.conversation
    return search_chunks(last(entries[: max(0, len(entries) - skipped)], count)[:-1])


class QualityMemory(Keeper):
    """Learns from new messages: searchable facts or chronological notes, as the settings say."""

    def aides(self, shelf: Shelf) -> Iterator[Aide]:
        searchable = FactSettings.on(shelf)
        yield searchable if searchable[1].useVectorForQualityMemory else ChronicleSettings.on(shelf)
        if shelf.profile.recentMemoryToolWorkflow:
            yield Helper.on(shelf, _RECENT)

    async def remember(self, scope: Scope, thread: Thread) -> None:
        is_searchable = FactSettings.of(scope).useVectorForQualityMemory
        await (facts.learn_facts if is_searchable else chronicle.note_new_messages)(scope, thread)

    async def without_discussion(self, scope: Scope) -> str:
        has_helper = scope.shelf.profile.recentMemoryToolWorkflow
        return await run_helper(scope, _RECENT) if has_helper else notices.NO_DISCUSSION


class RecentMemory(Keeper):
    """Notes new messages, then runs the profile's recentMemoryToolWorkflow."""

    def aides(self, shelf: Shelf) -> Iterator[Aide]:
        yield ChronicleSettings.on(shelf)
        yield Helper.on(shelf, _RECENT)

    async def remember(self, scope: Scope, thread: Thread) -> str:
        await chronicle.note_new_messages(scope, thread)
        return await run_helper(scope, _RECENT)

    async def without_discussion(self, scope: Scope) -> str:
        return await run_helper(scope, _RECENT)


class ConversationMemory(Keeper):
    """Runs the profile's conversationMemoryToolWorkflow."""

    def aides(self, shelf: Shelf) -> Iterator[Aide]:
        yield Helper.on(shelf, "conversationMemoryToolWorkflow")

    async def run(self, scope: Scope) -> str:
        return await run_helper(scope, "conversationMemoryToolWorkflow")


class RecentMemorySummarizerTool(MemoryNode):
    """Outputs the latest notes or, with no discussion, recent messages."""

    maxTurnsToPull: int = 0
    maxSummaryChunksFromFile: int = 0
    lookbackStart: int = 0
    customDelimiter: str = BREAK

    async def remember(self, scope: Scope, thread: Thread) -> str:
        count = None if self.maxSummaryChunksFromFile < 0 else self.maxSummaryChunksFromFile or 3
        notes = (await Part(thread, MEMORIES).read(count)).items
        return chronicle.joined(notes[-(count or 0) :], self.customDelimiter) or notices.NO_MEMORIES

    async def without_discussion(self, scope: Scope) -> str:
        chunks = recent_chunks(scope, self.maxTurnsToPull, self.lookbackStart)
        return self.customDelimiter.join(chunks) or notices.NO_MEMORIES


class GetCurrentMemoryFromFile(MemoryNode):
    """Outputs every note."""

    customDelimiter: str = BREAK

    async def remember(self, scope: Scope, thread: Thread) -> str:
        notes = (await Part(thread, MEMORIES).read(None)).items
        return chronicle.joined(notes, self.customDelimiter) or notices.NO_MEMORIES


class GetCurrentStateDocument(MemoryNode):
    """Outputs the state document."""

    async def remember(self, scope: Scope, thread: Thread) -> str:
        return (await Part(thread, DOCUMENT).read()).text or notices.NO_STATE_DOCUMENT


class ContextCompactor(Keeper):
    """Outputs summaries of the messages that are no longer recent."""

    def aides(self, shelf: Shelf) -> Iterator[Aide]:
        yield CompactorSettings.on(shelf)

    async def remember(self, scope: Scope, thread: Thread) -> str:
        if not scope.shelf.profile.contextCompactorSettingsFile:
            return ""
        sections = (await Compactor(scope, thread).summaries()).items()
        return "\n".join(f"<context_compactor_{n}>{text}</context_compactor_{n}>" for n, text in sections)

    async def without_discussion(self, scope: Scope) -> str:
        return ""
