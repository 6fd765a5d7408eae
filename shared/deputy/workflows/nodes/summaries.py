"""Nodes for a discussion's rolling summary."""

from collections.abc import Iterator

from pydantic import Field

from deputy.workflows import notices
from deputy.workflows.discussion import chronicle
from deputy.workflows.discussion.asking import ask
from deputy.workflows.discussion.chunks import rule
from deputy.workflows.discussion.part import MEMORIES, SUMMARY, Part, reach_of
from deputy.workflows.discussion.settings import ChronicleSettings, Helper
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.findings import invalid
from deputy.workflows.library import Shelf
from deputy.workflows.node import Aide
from deputy.workflows.nodes.memory import Keeper, MemoryNode, recent_chunks, run_helper
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Template

_HELPER = "chatSummaryToolWorkflow"


class GetCurrentSummaryFromFile(MemoryNode):
    """Outputs the summary as it is."""

    async def remember(self, scope: Scope, thread: Thread) -> str:
        return (await Part(thread, SUMMARY).read()).text or notices.NO_SUMMARY


class FullChatSummary(MemoryNode):
    """Notes new messages and outputs the summary, after the profile's workflow if it has fallen behind."""

    isManualConfig: bool = False

    @property
    def has_effects(self) -> bool:
        return not self.isManualConfig

    def aides(self, shelf: Shelf) -> Iterator[Aide]:
        if not self.isManualConfig:
            yield ChronicleSettings.on(shelf)
            yield Helper.on(shelf, _HELPER)

    async def remember(self, scope: Scope, thread: Thread) -> str:
        if self.isManualConfig:
            return (await Part(thread, SUMMARY).read()).text or notices.NO_SUMMARY
        await chronicle.note_new_messages(scope, thread)
        held = await Part(thread, SUMMARY).read()
        newer = len(await Part(thread, MEMORIES).since(held.end))
        if newer < 2 and (newer or held.text):
            return held.text or notices.NO_SUMMARY
        return await run_helper(scope, _HELPER)

    async def without_discussion(self, scope: Scope) -> None:
        return None


class Summarizer(Keeper, ModelNode, named="chatSummarySummarizer"):
    """Has a model work newer notes into the summary, and outputs it."""

    loopIfMemoriesExceed: int = Field(3, ge=1)
    minMemoriesPerSummary: int = 3

    @property
    def _has_markers(self) -> bool:
        text = self.systemPrompt.source + self.prompt.source
        return "[CHAT_SUMMARY]" in text or "[LATEST_MEMORIES]" in text

    def warnings(self) -> Iterator[tuple[str, str]]:
        if not self._has_markers:
            yield "prompt", "With neither [CHAT_SUMMARY] nor [LATEST_MEMORIES], its reply is not kept."

    async def run(self, scope: Scope) -> object:
        return await (super().run(scope) if self._has_markers else ask(scope, self, {}))

    async def remember(self, scope: Scope, thread: Thread) -> str:
        limits = self.loopIfMemoriesExceed, self.minMemoriesPerSummary
        return await chronicle.summarise(scope, thread, self, *limits) or notices.NO_SUMMARY


class ChatSummaryMemoryGatheringTool(MemoryNode):
    """Outputs the notes that the summary does not cover or, with no discussion, recent messages."""

    maxTurnsToPull: int = 0

    async def remember(self, scope: Scope, thread: Thread) -> str:
        return chronicle.joined(await chronicle.unsummarised(thread), rule(12))

    async def without_discussion(self, scope: Scope) -> str:
        return rule(12).join(recent_chunks(scope, self.maxTurnsToPull))


class WriteCurrentSummaryToFileAndReturnIt(Keeper):
    """Keeps its input as the summary of all notes so far, and outputs it."""

    input: Template

    async def remember(self, scope: Scope, thread: Thread) -> str:
        text, part = scope.render(self.input), Part(thread, SUMMARY)
        if not (notes := (await Part(thread, MEMORIES).read()).items):
            raise invalid("There are no memories yet for a summary to cover.", "input")
        reach = reach_of(notes[-1])
        while not (held := await part.read()).hidden and (held.text, held.end) != (text, reach.end):
            if held.end > reach.end or await part.revise(held, reach, text):
                break
        return text

    async def without_discussion(self, scope: Scope) -> str:
        return scope.render(self.input)
