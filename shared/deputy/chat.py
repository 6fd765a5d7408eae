"""A conversation in no provider's format. Dialects translate to it and backends from it."""

from typing import Literal

from msgspec import Struct

from deputy.faults import Json

Stop = Literal["stop", "length", "tool_calls", "content_filter", "error", "aborted"]


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0
    output: int = 0
    cached: int = 0  # the part of `input` that the provider read from its cache
    estimated: bool = False
    cache_written: int = 0  # the part of `input` that it wrote to its cache
    cost: float | None = None  # US dollars, if the price is known

    def __add__(self, other: "Usage") -> "Usage":
        """A total has a cost only if all its tokens have one: a part would pass for the whole."""
        costs = [part.cost for part in (self, other) if part.input or part.output or part.cost is not None]
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.estimated or other.estimated,
            self.cache_written + other.cache_written,
            sum(cost or 0.0 for cost in costs) if costs and None not in costs else None,
        )


class Image(Struct, frozen=True, omit_defaults=True):
    url: str
    detail: str | None = None


class ToolCall(Struct, frozen=True):
    id: str  # for a call that Deputy runs, also its key in the ledger
    name: str
    arguments: str  # JSON text as the model wrote it, which may be broken

    def as_json(self) -> Json:
        """As OpenAI spells it."""
        function = {"name": self.name, "arguments": self.arguments or "{}"}
        return {"id": self.id, "type": "function", "function": function}


class Piece(Struct, frozen=True):
    """One part of a reply as its provider sent it, less the text and arguments, which the message holds."""

    kind: Literal["text", "call", "opaque"]
    data: Json


class Replay(Struct, frozen=True):
    """What a provider wants back with its own reply, such as signed reasoning. No other may see it."""

    origin: str
    pieces: tuple[Piece, ...]
    call_ids: tuple[str, ...]  # the provider's, to which signatures may be tied


class UserMessage(Struct, frozen=True, omit_defaults=True, tag="user"):
    text: str
    images: tuple[Image, ...] = ()
    name: str = ""  # of the speaker, in a group chat
    pinned: bool = False  # never pruned
    importance: float | None = None  # from 0 to 1


class AssistantMessage(Struct, frozen=True, omit_defaults=True, tag="assistant"):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    stop: Stop = "stop"
    provider: str = ""  # empty when the server wrote the message
    model: str = ""
    usage: Usage = Usage()
    replay: Replay | None = None
    error: str = ""  # why it is unfinished
    name: str = ""
    pinned: bool = False
    importance: float | None = None
    plan: str = ""  # the pending action that the server wrote this about


class ToolResult(Struct, frozen=True, omit_defaults=True, tag="tool"):
    call_id: str
    name: str
    text: str
    is_error: bool = False
    wrote: bool = False


class SystemMessage(Struct, frozen=True, omit_defaults=True, tag="system"):
    """A client's. Only requests hold these: conversations store none."""

    text: str
    aside: bool = False  # a remark within a tagged prompt, not its instructions


ChatMessage = UserMessage | AssistantMessage | ToolResult
