"""Chronological memory: a note for each chunk of messages, and a rolling summary of the notes."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import msgspec

from deputy.messages.collections import Item
from deputy.workflows import notices
from deputy.workflows.discussion.asking import ask, delegate
from deputy.workflows.discussion.chunks import Chunk, rule, unlearned
from deputy.workflows.discussion.part import MEMORIES, SUMMARY, Part, reach_of
from deputy.workflows.discussion.settings import ChronicleSettings
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope

_SHOWN = 3  # earlier notes that a prompt may see
_ALL = "[Full_Memory_file]"


def joined(items: Sequence[Item], between: str) -> str:
    return between.join(item.text for item in items)


async def markers_for(thread: Thread, chunk: str, node: ModelNode | None) -> dict[str, str]:
    """In the order of a workflow's inputs. Every note is read only for a workflow, or a prompt that asks."""
    wants_all = not node or _ALL in node.systemPrompt.source + node.prompt.source
    notes = (await Part(thread, MEMORIES).read(None if wants_all else _SHOWN)).items
    return {
        "[TextChunk]": chunk,
        "[Memory_file]": joined(notes[-_SHOWN:], rule(14)) or notices.NO_MEMORIES,
        _ALL: joined(notes, rule(14)) or notices.NO_MEMORIES,
        "[Chat_Summary]": (await Part(thread, SUMMARY).read()).text or notices.NO_SUMMARY,
    }


async def note_new_messages(scope: Scope, thread: Thread) -> None:
    settings, part = ChronicleSettings.of(scope), Part(thread, MEMORIES)
    limits = settings.chunkEstimatedTokenSize * settings.scale, settings.maxMessagesBetweenChunks
    due = partial(unlearned, part, scope.context.conversation, settings.lookbackStartTurn, *limits)
    async with part.tending(scope.host.memory, due, settings.condensationLockTimeoutSeconds) as chunks:
        for chunk in chunks:
            if not await _note(scope, settings, part, chunk):
                return
        while chunks and await _condense(scope, settings, part):
            pass


async def _note(scope: Scope, settings: ChronicleSettings, part: Part, chunk: Chunk) -> bool:
    held, workflow = await part.read(), settings.fileMemoryWorkflowName
    if held.end != chunk.after:
        return False
    markers = await markers_for(part.thread, chunk.text, None if workflow else settings)
    which = chunk.reach, held.progress.failures
    if workflow:
        text = await delegate(scope, workflow, [*markers.values()], which)
    else:
        text = await ask(scope, settings, markers, which)
    if not text.strip() and held.may_fail:
        await part.fail(held)
        return False
    notes = [Item(str(chunk.reach.end), text, chunk.reach.end)] if text.strip() else []
    return await part.write(held, chunk.reach, notes, is_midway=chunk.has_next)


async def _condense(scope: Scope, settings: ChronicleSettings, part: Part) -> bool:
    if not (condenser := settings.condenser):
        return False
    count = settings.memoriesBeforeCondensation
    held = await part.read(count + _SHOWN, lambda items: len(items) - _plain_at_end(items) >= _SHOWN)
    if (plain := _plain_at_end(held.items)) < count + settings.memoryCondensationBuffer:
        return False
    before, sources = held.items[:-plain][-_SHOWN:], held.items[-plain:][:count]
    markers = {
        "[MemoriesToCondense]": joined(sources, rule(14)),
        "[Memories_Before_Memories_to_Condense]": joined(before, rule(14)) or notices.NO_MEMORIES,
    }
    if not (text := await ask(scope, condenser, markers, reach := reach_of(sources[-1]))).strip():
        return False
    # The sources go along, to be put back if a later one of them is retracted.
    merged = Item(f"to {reach.end}", text, reach.end, about={"sources": msgspec.to_builtins(sources)})
    return await part.write(held, reach, [merged], [source.id for source in sources])


def _plain_at_end(items: list[Item]) -> int:
    return len([*takewhile(lambda item: "sources" not in item.about, reversed(items))])


async def unsummarised(thread: Thread) -> list[Item]:
    return await Part(thread, MEMORIES).since((await Part(thread, SUMMARY).read()).end)


async def summarise(scope: Scope, thread: Thread, node: ModelNode, batch: int, at_least: int) -> str:
    part = Part(thread, SUMMARY)

    async def due() -> list[list[Item]]:
        notes = [] if (await part.read()).hidden else await unsummarised(thread)
        batches = [notes[start : start + batch] for start in range(0, len(notes), batch)]
        return batches if batches and len(batches[-1]) >= at_least else batches[:-1]

    patience = ChronicleSettings.of(scope).condensationLockTimeoutSeconds
    async with part.tending(scope.host.memory, due, patience) as batches:
        for notes in batches:
            held, reach = await part.read(), reach_of(notes[-1])
            markers = {
                "[CHAT_SUMMARY]": held.text or notices.NO_SUMMARY,
                "[LATEST_MEMORIES]": joined(notes, rule(12)),
            }
            text = await ask(scope, node, markers, reach)
            if not (text.strip() and await part.revise(held, reach, text)):
                break
    return (await part.read()).text
