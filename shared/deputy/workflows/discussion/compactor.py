"""Two summaries that stand in for a long conversation's start: of its old messages, and of its oldest."""

from collections.abc import Sequence

from deputy.messages.collections import Item
from deputy.workflows.discussion.asking import ask
from deputy.workflows.discussion.chunks import grouped
from deputy.workflows.discussion.part import OLD, OLDEST, Part, reach_of
from deputy.workflows.discussion.settings import CompactorSettings
from deputy.workflows.discussion.thread import Passage, Thread
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Template
from deputy.workflows.transcript import newest


class Compactor:
    def __init__(self, scope: Scope, thread: Thread) -> None:
        self._scope, self._thread, self._settings = scope, thread, CompactorSettings.of(scope)

    async def summaries(self) -> dict[str, str]:
        """Brought up to date, unless another turn is doing that."""
        thread, settings = self._thread, self._settings
        await thread.join()
        passages = thread.passages(self._scope.context.conversation, 0, settings.lookbackStartTurn)
        earlier, recent = _split(passages, settings.recentContextTokens * settings.scale)
        oldest, old = _split(earlier, settings.oldContextTokens * settings.scale)
        await self._add_to_oldest(oldest)
        if old:
            await self._renew_old(old, recent)
        return {name: text for name in (OLD, OLDEST) if (text := (await Part(thread, name).read()).text)}

    async def _renew_old(self, old: list[Passage], recent: list[Passage]) -> None:
        part, first, reach = Part(self._thread, OLD), old[0].reach.end, old[-1].reach

        async def due() -> list[Passage]:
            held = await part.read()
            is_same = any((item.at, reach_of(item)) == (first, reach) for item in held.items)
            return [] if is_same or held.hidden else old

        async with part.tending(self._scope.host.memory, due, 0) as passages:
            if passages:
                held = await part.read()
                markers = {"[MESSAGES_TO_SUMMARIZE]": _shown(old), "[RECENT_MESSAGES]": _shown(recent)}
                if text := await self._ask("oldSection", markers):
                    await part.write(held, reach, [Item(OLD, text, first)])

    async def _add_to_oldest(self, oldest: list[Passage]) -> None:
        part, tokens = Part(self._thread, OLDEST), self._settings.oldContextTokens * self._settings.scale

        async def due() -> list[list[Passage]]:
            end = (held := await part.read()).end
            new = [] if held.hidden else [passage for passage in oldest if passage.reach.end > end]
            return [new[group] for group in grouped([passage.entry.content for passage in new], tokens)]

        async with part.tending(self._scope.host.memory, due, 0) as batches:
            for passages in batches:
                held = await part.read()
                text = await self._ask("neutralSummary", {"[MESSAGES_TO_SUMMARIZE]": _shown(passages)})
                if text and held.text:
                    text = await self._ask(
                        "oldestUpdate", {"[EXISTING_SUMMARY]": held.text, "[NEW_CONTENT]": text}
                    )
                if not (text and await part.revise(held, passages[-1].reach, text)):
                    return

    async def _ask(self, stem: str, markers: dict[str, str]) -> str:
        keys = f"{stem}SystemPrompt", f"{stem}Prompt"
        node = self._settings.asking(*(Template([getattr(self._settings, key)], key) for key in keys))
        return await ask(self._scope, node, markers, stem, verbatim=True)


def _split(passages: list[Passage], tokens: float) -> tuple[list[Passage], list[Passage]]:
    """The second part is the newest that fit `tokens`."""
    start = len(passages) - len(newest([passage.entry for passage in passages], tokens))
    return passages[:start], passages[start:]


def _shown(passages: Sequence[Passage]) -> str:
    return "\n".join(f"{entry.role}: {entry.content}" for entry, _ in passages)
