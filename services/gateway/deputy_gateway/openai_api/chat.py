"""`/v1/chat/completions`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from starlette.responses import Response

from deputy.chat import AssistantMessage, ChatMessage, SystemMessage, ToolCall, ToolResult, UserMessage
from deputy.faults import Json, bad_argument
from deputy.messages.runs import Ending, Request
from deputy_gateway.chats import Count, Tool
from deputy_gateway.content import Content, images_of, text_of
from deputy_gateway.openai_api.choices import AskingForChoice, ChoiceReply, counted
from deputy_gateway.web import frame, json_response

Penalty = Annotated[float, Meta(ge=-2, le=2)]


class Function(Struct):
    name: str
    arguments: str = ""


class Call(Struct):
    id: str
    function: Function


class Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content = None
    name: str | None = None
    images: list[str] | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None
    pinned: bool = False
    importance: Annotated[float, Meta(ge=0, le=1)] | None = None

    def neutral(self, position: int) -> ChatMessage | SystemMessage:
        text, name = text_of(self.content), self.name or ""
        if self.role == "user":
            return UserMessage(text, images_of(self.content, self.images), name, self.pinned, self.importance)
        if self.role == "assistant":
            calls = [ToolCall(c.id, c.function.name, c.function.arguments) for c in self.tool_calls or ()]
            return AssistantMessage(
                text, tuple(calls), name=name, pinned=self.pinned, importance=self.importance
            )
        if self.role != "tool":
            return SystemMessage(text)
        if not self.tool_call_id:
            raise bad_argument(f"messages[{position}].tool_call_id", "is required")
        return ToolResult(self.tool_call_id, name, text)


class ChatCompletion(AskingForChoice, kw_only=True):
    messages: Annotated[list[Message], Meta(min_length=1)]
    max_completion_tokens: Count | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    response_format: Json | None = None
    tools: list[Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | Json | None = None
    parallel_tool_calls: bool | None = None

    def as_request(self) -> Request:
        options = self.options_with(
            response_format=self.response_format,
            tool_choice=self.tool_choice,
            parallel_tool_calls=self.parallel_tool_calls,
            max_tokens=self.max_completion_tokens or self.max_tokens,
            tools=[tool.function for tool in self.tools or ()],
        )
        return Request([message.neutral(position) for position, message in enumerate(self.messages)], options)

    def reply(self, run: str, model: str) -> "ChatReply":
        return ChatReply(run, model, self)


class ChatReply(ChoiceReply):
    prefix = "chatcmpl"
    objects = ("chat.completion", "chat.completion.chunk")
    _opened = False

    def words(self, text: str, *, reasoning: bool) -> bytes:
        return self._delta({"content": "", "reasoning_content": text} if reasoning else {"content": text})

    def last_frames(self, ending: Ending) -> bytes:
        calls = [
            self._delta({"tool_calls": [{"index": index} | call.as_json()]})
            for index, call in enumerate(ending.client_calls)
        ]
        return b"".join(calls) + self._delta({}, ending.stop) + self.closing(ending.usage)

    def answer(self, text: str, reasoning: str, ending: Ending) -> Response:
        message: Json = {"role": "assistant", "content": text}
        if reasoning:
            message["reasoning_content"] = reasoning
        if calls := ending.client_calls:
            message |= {"content": text or None, "tool_calls": [call.as_json() for call in calls]}
        return json_response(self.envelope({"message": message}, ending.stop) | counted(ending.usage))

    def _delta(self, delta: Json, finish: str | None = None) -> bytes:
        opening = b""
        if not self._opened:
            self._opened = True
            opening = self._delta({"role": "assistant", "content": ""})
        return opening + frame(self.envelope({"delta": delta}, finish))
