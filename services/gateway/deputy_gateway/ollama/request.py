"""Requests to `/api/chat` and `/api/generate`."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from starlette.responses import Response

from deputy.chat import AssistantMessage, SystemMessage, ToolCall, ToolResult, UserMessage
from deputy.faults import Json
from deputy.messages.runs import Request
from deputy_gateway.chats import MAX_CALLS, Asking, Int64, Sampling, Tool
from deputy_gateway.content import Content, Messages, images_of, messages_in, text_of
from deputy_gateway.ollama.reply import ChatLines, GenerateLines, Lines


class Options(Sampling, kw_only=True):
    num_predict: Int64 | None = None  # below 1 for no limit


class Function(Struct):
    name: str
    arguments: Json | str | None = None


class Call(Struct):
    function: Function
    id: str | None = None

    def neutral(self, spare_id: str) -> ToolCall:
        given = self.function.arguments or {}
        arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
        return ToolCall(self.id or spare_id, self.function.name, arguments)


class Message(Struct):
    role: Literal["system", "user", "assistant", "tool"]
    content: Content = None
    name: str | None = None
    images: list[str] | None = None
    tool_calls: Annotated[list[Call], Meta(max_length=MAX_CALLS)] | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None

    def answer_to(self, unanswered: list[ToolCall], spare_id: str) -> ToolResult:
        """Most clients send no ids, so a result goes to the first open call of its name."""
        name, text = self.tool_name or self.name or "", text_of(self.content)
        by_id = [call for call in unanswered if call.id == self.tool_call_id]
        if not (calls := by_id or [call for call in unanswered if call.name == name] or unanswered):
            return ToolResult(self.tool_call_id or spare_id, name, text)
        unanswered.remove(call := calls[0])
        return ToolResult(call.id, call.name, text)


class _Asking(Asking, kw_only=True):
    options: Options | None = None
    format: Literal["", "json"] | Json | None = None
    think: bool | str | None = None
    keep_alive: float | str | None = None

    def reply(self, run: str, model: str) -> Lines:
        kind = ChatLines if isinstance(self, Chat) else GenerateLines
        return kind(run, model, streams=self.stream is not False, thinks=self.think is not False)

    def reply_to_nothing(self, model: str) -> Response:
        """That is how a client asks for a model to be loaded or unloaded."""
        return self.reply("", model).acknowledge(
            "unload" if self.keep_alive in (0, "0", "0s", "0m") else "load"
        )

    def _options(self, **more: object) -> bytes:
        options = self.options or Options()
        if isinstance(self.format, dict):
            schema = {"name": "answer", "schema": self.format}
            more["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.format:
            more["response_format"] = {"type": "json_object"}
        return options.options_with(max_tokens=max(options.num_predict or 0, 0) or None, **more)


class Chat(_Asking, kw_only=True):
    messages: list[Message] | None = None
    tools: list[Tool] | None = None

    def as_request(self) -> Request:
        messages: Messages = []
        unanswered: list[ToolCall] = []
        for position, message in enumerate(self.messages or ()):
            text, name = text_of(message.content), message.name or ""
            if message.role == "user":
                messages.append(UserMessage(text, images_of(message.content, message.images), name))
            elif message.role == "assistant":
                calls = enumerate(message.tool_calls or ())
                unanswered = [call.neutral(f"call_{position}_{number}") for number, call in calls]
                messages.append(AssistantMessage(text, tuple(unanswered), name=name))
            elif message.role == "tool":
                messages.append(message.answer_to(unanswered, f"call_{position}"))
            else:
                messages.append(SystemMessage(text))
        return Request(messages, self._options(tools=[tool.function for tool in self.tools or ()]))


class Generate(_Asking, kw_only=True):
    prompt: str | None = None
    system: str | None = None
    images: list[str] | None = None

    def as_request(self) -> Request:
        images = images_of(None, self.images)
        messages = messages_in(self.prompt or "", self.system or "") if self.prompt or images else []
        if images:
            users = [(n, message) for n, message in enumerate(messages) if isinstance(message, UserMessage)]
            position, last = users[-1] if users else (len(messages), UserMessage(""))
            messages[position : position + 1] = [replace(last, images=images)]
        return Request(messages, self._options(), is_prompt=True)
