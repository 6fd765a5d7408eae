"""The conversation as workflows see it, and ways to measure, cut and flatten it."""

import hashlib
import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import Literal

from msgspec import Struct

from deputy.chat import AssistantMessage, ChatMessage, Image, SystemMessage, ToolCall, ToolResult, UserMessage
from deputy.faults import Json
from deputy.workflows.endpoints import PromptTemplate

Role = Literal["system", "systemMes", "user", "assistant", "tool"]
_TAGS = re.compile(r"\[Beg_(?:Sys|SysMes|User|Assistant)]")
_CUE_LENGTH = 100


class Entry(Struct, frozen=True, gc=False):
    role: Role
    content: str
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    name: str = ""
    pinned: bool = False
    importance: float | None = None

    @property
    def is_system(self) -> bool:
        return self.role in ("system", "systemMes")

    @property
    def is_blank(self) -> bool:
        return not (self.content.strip() or self.images or self.calls or self.call_id)

    @property
    def is_cue(self) -> bool:
        """Whether, at the end, it would only name who is to speak."""
        return len(text := self.content.strip()) < _CUE_LENGTH and text.endswith(":")

    @property
    def fingerprint(self) -> str:
        text = "\n".join([self.role, self.content, *(image.url for image in self.images)])
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def as_json(self) -> Json:
        """Under OpenAI's names, but with images listed beside the text."""
        more = {
            "images": [image.url for image in self.images],
            "tool_calls": [call.as_json() for call in self.calls],
            "tool_call_id": self.call_id,
            "name": self.name,
        }
        return {"role": self.role, "content": self.content} | {k: v for k, v in more.items() if v}


def entry_of(message: ChatMessage | SystemMessage) -> Entry:
    if isinstance(message, UserMessage):
        return Entry(
            "user", message.text, message.images, (), "", message.name, message.pinned, message.importance
        )
    if isinstance(message, AssistantMessage):
        return Entry(
            "assistant", message.text, (), message.calls, "", message.name, message.pinned, message.importance
        )
    if isinstance(message, ToolResult):
        return Entry("tool", message.text, call_id=message.call_id, name=message.name)
    return Entry("systemMes" if message.aside else "system", message.text)


def message_of(entry: Entry) -> ChatMessage | SystemMessage:
    if entry.role == "user":
        return UserMessage(entry.content, entry.images, entry.name, entry.pinned, entry.importance)
    if entry.role == "assistant":
        return AssistantMessage(
            entry.content, entry.calls, name=entry.name, pinned=entry.pinned, importance=entry.importance
        )
    if entry.role == "tool":
        return ToolResult(entry.call_id, entry.name, entry.content)
    return SystemMessage(entry.content, entry.role == "systemMes")


def estimate(text: str) -> int:
    """Tokens, on the high side."""
    return int(1.1 * max(1.35 * len(text.split()), len(text) / 3.5))


def newest(entries: Sequence[Entry], tokens: float, *, at_least: int = 1, overhead: int = 0) -> list[Entry]:
    """As many as fit `tokens`, in order."""
    count = 0
    for entry in reversed(entries):
        tokens -= estimate(entry.content) + overhead
        if tokens < 0 and count >= at_least:
            break
        count += 1
    return last(entries, count)


def last(entries: Sequence[Entry], count: int) -> list[Entry]:
    return list(entries[-count:]) if count > 0 else []


def after_opening(entries: Sequence[Entry]) -> list[Entry]:
    """Without the system messages at the start, unless there is nothing else."""
    return list(dropwhile(lambda entry: entry.role == "system", entries)) or list(entries)


def wrapped(entries: Sequence[Entry], template: PromptTemplate) -> str:
    """As one prompt for a text backend. A last assistant turn stays open."""
    turns = []
    for position, entry in enumerate(entries, 1):
        prefix, suffix = template.markers(entry.role)
        is_open = entry.role == "assistant" and position == len(entries)
        turns.append(prefix + entry.content + ("" if is_open else suffix))
    return untagged("".join(turns))


def untagged(text: str) -> str:
    return _TAGS.sub("", text)
