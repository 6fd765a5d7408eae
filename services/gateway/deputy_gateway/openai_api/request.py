"""A chat completion request, as a run's Request. Fields that Deputy does not know are dropped."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from deputy.chat import AssistantMessage, ChatMessage, Image, SystemMessage, ToolCall, ToolResult, UserMessage
from deputy.codes import read_decision
from deputy.faults import Json, bad_argument
from deputy.messages.runs import Request

Count = Annotated[int, Meta(ge=1, le=2**31)]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
_FORWARDED = (
    "temperature",
    "top_p",
    "stop",
    "seed",
    "presence_penalty",
    "frequency_penalty",
    "response_format",
    "tool_choice",
    "parallel_tool_calls",
)


class Part(Struct):
    type: Literal["text", "refusal", "image_url"]
    text: str = ""
    refusal: str = ""
    image_url: Image | str | None = None


class Function(Struct):
    name: str
    arguments: str = ""


class Call(Struct):
    id: str
    function: Function


class Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(filter(None, (part.text or part.refusal for part in self.content)))
        return self.content or ""

    @property
    def images(self) -> tuple[Image, ...]:
        found = (part.image_url for part in self.content) if isinstance(self.content, list) else ()
        return tuple(Image(image) if isinstance(image, str) else image for image in found if image)


class Definition(Struct, omit_defaults=True):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class Tool(Struct):
    function: Definition


class StreamOptions(Struct):
    include_usage: bool | None = None


class Completion(Struct):
    model: str
    messages: Annotated[list[Message], Meta(min_length=1)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    stop: str | list[str] | None = None
    seed: int | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    response_format: Json | None = None
    tools: list[Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | Json | None = None
    parallel_tool_calls: bool | None = None

    def as_request(self) -> Request:
        messages = [_neutral(message, position) for position, message in enumerate(self.messages)]
        options = {name: getattr(self, name) for name in _FORWARDED}
        options["max_tokens"] = self.max_completion_tokens or self.max_tokens
        options["tools"] = [tool.function for tool in self.tools] if self.tools else None
        given = msgspec.json.encode({name: value for name, value in options.items() if value is not None})
        last = next((m for m in reversed(messages) if not isinstance(m, SystemMessage)), None)
        decision = read_decision(last.text) if isinstance(last, UserMessage) else None
        return Request(messages, given, decision)


def _neutral(message: Message, position: int) -> ChatMessage | SystemMessage:
    if message.role in ("system", "developer"):
        return SystemMessage(message.text)
    if message.role == "user":
        return UserMessage(message.text, message.images)
    if message.role == "assistant":
        calls = (ToolCall(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ())
        return AssistantMessage(message.text, tuple(calls))
    if not message.tool_call_id:
        raise bad_argument(f"messages[{position}].tool_call_id", "is required")
    return ToolResult(message.tool_call_id, "", message.text)
