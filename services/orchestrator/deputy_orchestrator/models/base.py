"""What the engine asks of any backend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import msgspec
from msgspec.structs import replace

from deputy.chat import AssistantMessage, ChatMessage, Piece, Replay, Stop, ToolCall, Usage
from deputy.faults import Json
from deputy_orchestrator.models.failures import Transient, failure, unreadable
from deputy_orchestrator.models.words import Words

Price = Callable[[Usage], float]
_CHARACTERS_PER_TOKEN = 4


@dataclass
class Prompt:
    instructions: str
    messages: list[ChatMessage]
    tools: Sequence[bytes]  # JSON: {name, description, parameters}
    options: Json  # by OpenAI's names
    thinking: bool = True  # if not, as little as the model allows

    @property
    def characters(self) -> int:
        return len(self.instructions) + sum(map(len, self.tools)) + sum(len(m.text) for m in self.messages)


@dataclass
class DraftCall:
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    id: str = ""  # the provider's


@dataclass
class Draft(Words):
    """A reply while it is being written."""

    calls: list[DraftCall] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    stop: Stop | None = None
    usage: Usage | None = None
    accepted: bool = False  # the provider has the request, and will charge for it
    origin: str = ""  # who can read the pieces
    price: Price | None = None
    provider: str = ""
    model: str = ""
    read: int = 0  # the prompt's characters, in case the server counts no tokens

    def start_over(self) -> None:
        kept = {name: getattr(self, name) for name in ("origin", "price", "provider", "model", "read")}
        vars(self).update(vars(Draft(self.on_words, **kept)))

    def check_complete(self) -> None:
        if self.stop is None:
            raise failure("stopped before the answer was complete.", Transient)
        if self.calls or self.pieces:  # some readers take these as they come, and the journal would not
            try:
                msgspec.convert([*map(vars, self.calls)], list[DraftCall])
                msgspec.msgpack.encode(self.pieces)
            except (msgspec.ValidationError, OverflowError, RecursionError) as error:
                raise unreadable(error) from None

    def spent(self) -> Usage:
        """What the provider counted, or failing that an estimate."""
        if self.usage and not _is_credible(self.usage):
            self.usage = None
        usage = self.usage if self.usage and self.stop else self._estimate()
        return replace(usage, cost=self.price(usage)) if self.price and usage.cost is None else usage

    def finished(self, call_prefix: str) -> AssistantMessage:
        """Calls get ids of our own, because a model's are missing or repeat."""
        self.flush()
        calls = tuple(
            ToolCall(f"{call_prefix}_{position}", call.name, "".join(call.arguments))
            for position, call in enumerate(self.calls)
        )
        # Whether there are calls is decided by the calls: backends misreport it both ways.
        stop = self.stop if self.stop in ("length", "content_filter") else "tool_calls" if calls else "stop"
        replay = None
        if any(piece.data for piece in self.pieces):
            replay = Replay(self.origin, tuple(self.pieces), tuple(call.id for call in self.calls))
        return AssistantMessage(
            self.text,
            calls,
            self.reasoning,
            stop or "stop",
            self.provider,
            self.model,
            self.spent(),
            replay,
        )

    def _estimate(self) -> Usage:
        """A reply that broke off may have had its input counted, but not its last words."""
        arguments = sum(len(part) for call in self.calls for part in call.arguments)
        written = len(self.text) + len(self.reasoning) + len(self._held) + arguments
        usage = self.usage or Usage(self.read // _CHARACTERS_PER_TOKEN)
        return replace(usage, output=max(usage.output, -(-written // _CHARACTERS_PER_TOKEN)), estimated=True)


def _is_credible(usage: Usage) -> bool:
    counts = (usage.input, usage.output, usage.cached, usage.cache_written)
    return all(type(count) is int and 0 <= count < 2**32 for count in counts)


class Adapter(Protocol):
    """One wire protocol."""

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        """Streams the reply into `draft`, or raises a Fault."""

    async def close(self) -> None: ...


class Backend(Adapter, Protocol):
    provider: str
    model: str
