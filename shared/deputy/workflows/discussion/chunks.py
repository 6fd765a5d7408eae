"""Messages in groups of a size that a model can take in."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from deputy.workflows.discussion.part import Part
from deputy.workflows.discussion.thread import Reach
from deputy.workflows.transcript import Entry, estimate

BREAK = "--ChunkBreak--"
_FILL = 0.8
_SEARCH_TOKENS = 400
_LABELS = re.compile("User: |USER: |Assistant: |ASSISTANT: |systemMes: |SYSTEMMES: ")


class Chunk(NamedTuple):
    text: str
    after: int  # where the one before it ends
    reach: Reach
    has_next: bool


def rule(hyphens: int) -> str:
    return f"\n{'-' * hyphens}\n"


def grouped(texts: Sequence[str], tokens: float) -> list[slice]:
    """Filled from the newest backwards. No text is split."""
    groups, end, room = [], len(texts), tokens
    for at in reversed(range(len(texts))):
        if (size := estimate(texts[at])) > room and at + 1 < end:
            groups.append(slice(at + 1, end))
            end, room = at + 1, tokens
        room -= size
    return [slice(0, end), *reversed(groups)] if texts else []


async def unlearned(
    part: Part, conversation: Sequence[Entry], held_back: int, tokens: float, count: int
) -> list[Chunk]:
    """None until the new messages reach `tokens` or `count`."""
    held = await part.read()
    passages = [] if held.hidden else part.thread.passages(conversation, held.end, held_back)
    texts, chunks, after = [passage.entry.content for passage in passages], [], held.end
    if room := part.thread.room:  # learn them before the client drops them
        count = min(count, (room - held_back) // 2)
    if held.progress.is_midway or len(texts) >= count or estimate("\n".join(texts)) >= tokens:
        for group in grouped(texts, tokens * _FILL):
            reach = passages[group][-1].reach
            chunks.append(Chunk("\n".join(texts[group]), after, reach, group.stop < len(texts)))
            after = reach.end
    return chunks


def search_chunks(entries: Sequence[Entry]) -> list[str]:
    texts = [entry.content for entry in entries]
    return [_LABELS.sub("", "\n".join(texts[group])) for group in grouped(texts, _SEARCH_TOKENS * _FILL)]
