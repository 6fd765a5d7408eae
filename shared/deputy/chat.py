"""A conversation in no provider's format. Dialects translate to it and backends from it."""

from typing import Literal

from msgspec import Struct

Stop = Literal["stop", "length", "tool_calls", "content_filter"]


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0
    output: int = 0
    cached: int = 0  # the part of `input` that the provider read from its cache
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.estimated or other.estimated,
        )


class Image(Struct, frozen=True, omit_defaults=True):
    url: str
    detail: str | None = None


class ToolCall(Struct, frozen=True):
    id: str  # for a call that Deputy runs, also its key in the ledger
    name: str
    arguments: str  # JSON text as the model wrote it, which may be broken


class UserMessage(Struct, frozen=True, omit_defaults=True, tag="user"):
    text: str
    images: tuple[Image, ...] = ()


class AssistantMessage(Struct, frozen=True, omit_defaults=True, tag="assistant"):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    stop: Stop = "stop"
    provider: str = ""  # empty when the server wrote the message
    model: str = ""
    usage: Usage = Usage()


class ToolResult(Struct, frozen=True, omit_defaults=True, tag="tool"):
    call_id: str
    name: str
    text: str
    is_error: bool = False
    wrote: bool = False


ChatMessage = UserMessage | AssistantMessage | ToolResult
