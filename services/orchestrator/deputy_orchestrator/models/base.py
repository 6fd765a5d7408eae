"""What the engine asks of any backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from deputy.chat import AssistantMessage, ChatMessage, Stop, ToolCall, Usage
from deputy.faults import Json

_CHARACTERS_PER_TOKEN = 4


@dataclass
class Prompt:
    instructions: str
    messages: list[ChatMessage]
    tools: Sequence[bytes]  # JSON: {name, description, parameters}
    options: Json


@dataclass
class DraftCall:
    name: str = ""
    arguments: list[str] = field(default_factory=list)


@dataclass
class Draft:
    """A reply while it is being written."""

    on_words: Callable[[str, int, bool], None]  # a piece, its offset, and whether it is reasoning
    text: str = ""
    reasoning: str = ""
    calls: list[DraftCall] = field(default_factory=list)
    stop: Stop | None = None
    usage: Usage | None = None
    accepted: bool = False  # the provider has the request, and will charge for it

    def write(self, words: str) -> None:
        if words:
            self.on_words(words, len(self.text), False)
            self.text += words

    def think(self, words: str) -> None:
        if words:
            self.on_words(words, len(self.reasoning), True)
            self.reasoning += words

    def spent(self, prompt: Prompt) -> Usage:
        """What the provider counted, or failing that an estimate."""
        if self.usage:
            return self.usage
        read = (
            len(prompt.instructions) + sum(map(len, prompt.tools)) + sum(len(m.text) for m in prompt.messages)
        )
        written = (
            len(self.text) + len(self.reasoning) + sum(len(a) for call in self.calls for a in call.arguments)
        )
        return Usage(read // _CHARACTERS_PER_TOKEN, -(-written // _CHARACTERS_PER_TOKEN), estimated=True)

    def finished(self, prompt: Prompt, backend: "Backend", call_prefix: str) -> AssistantMessage:
        """Calls get ids of our own, because a model's are missing or repeat."""
        calls = tuple(
            ToolCall(f"{call_prefix}_{position}", call.name, "".join(call.arguments))
            for position, call in enumerate(self.calls)
        )
        # Whether there are calls is decided by the calls: backends misreport it both ways.
        stop = self.stop if self.stop in ("length", "content_filter") else "tool_calls" if calls else "stop"
        return AssistantMessage(
            self.text,
            calls,
            self.reasoning,
            stop or "stop",
            backend.provider,
            backend.model,
            self.spent(prompt),
        )


class Backend(Protocol):
    provider: str
    model: str

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        """Streams the whole reply into `draft`, or raises a Fault."""
