"""A request to `/v1/responses`. Nothing is stored for it, so its input is the whole history."""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from deputy.chat import AssistantMessage, SystemMessage, ToolCall, ToolResult, UserMessage
from deputy.faults import Json, bad_argument
from deputy.messages.runs import Request
from deputy_gateway.chats import MAX_CALLS, Asking, Count, Definition, ToolName
from deputy_gateway.content import Content, Messages, images_of, text_of
from deputy_gateway.openai_api.response_events import ResponseReply
from deputy_gateway.web import typed

STATELESS = "Deputy stores no responses. Send the whole history as input, with store set to false"


class Spoken(Struct):
    role: Literal["system", "developer", "user", "assistant"]
    content: Content = None


class Call(Struct):
    call_id: str
    name: str
    arguments: str = ""


class Output(Struct):
    call_id: str
    output: Content


class Forced(Struct):
    type: Literal["function"]
    name: ToolName


class Format(Struct, omit_defaults=True):
    type: Literal["text", "json_object", "json_schema"]
    name: str | None = None
    description: str | None = None
    schema: Json | None = None
    strict: bool | None = None


class Text(Struct):
    format: Format | None = None


class CreateResponse(Asking, kw_only=True):
    input: str | list[Json]
    instructions: str | None = None
    max_output_tokens: Count | None = None
    tools: list[Json] | None = None
    tool_choice: Literal["none", "auto", "required"] | Forced | None = None
    parallel_tool_calls: bool | None = None
    text: Text | None = None
    metadata: Json | None = None
    previous_response_id: object = None
    conversation: object = None
    background: object = None

    def as_request(self) -> Request:
        for name in ("previous_response_id", "conversation", "background"):
            if getattr(self, name):
                raise bad_argument(name, STATELESS)
        messages: Messages = []
        items = [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input
        for position, item in enumerate(items):
            _add(messages, item, f"input[{position}]")
        if messages and self.instructions:
            messages.insert(0, SystemMessage(self.instructions))
        choice = self.tool_choice
        options = self.options_with(
            response_format=self._response_format(),
            tool_choice=(
                {"type": "function", "function": {"name": choice.name}}
                if isinstance(choice, Forced)
                else choice
            ),
            parallel_tool_calls=self.parallel_tool_calls,
            max_tokens=self.max_output_tokens,
            tools=[_function(tool, f"tools[{position}]") for position, tool in enumerate(self.tools or ())],
        )
        return Request(messages, options)

    def reply(self, run: str, model: str) -> ResponseReply:
        repeated = ("instructions", "max_output_tokens", "temperature", "top_p")
        settings = {name: getattr(self, name) for name in repeated} | {
            "model": model,
            "metadata": self.metadata or {},
            "parallel_tool_calls": self.parallel_tool_calls is not False,
            "text": {"format": (self.text and self.text.format) or Format("text")},
            "tool_choice": self.tool_choice or "auto",
            "tools": self.tools or [],
        }
        return ResponseReply(run, settings, streams=bool(self.stream))

    def _response_format(self) -> Json | None:
        if not self.text or not self.text.format or self.text.format.type == "text":
            return None
        given = msgspec.to_builtins(self.text.format)
        if given.pop("type") == "json_object":
            return {"type": "json_object"}
        if "schema" not in given:
            raise bad_argument("text.format.schema", "is required")
        return {"type": "json_schema", "json_schema": {"name": "answer"} | given}


def _add(messages: Messages, item: Json, field: str) -> None:
    match item.get("type") or ("message" if "role" in item or "id" not in item else "item_reference"):
        case "message":
            spoken = typed(item, Spoken, field)
            text = text_of(spoken.content)
            if spoken.role == "user":
                messages.append(UserMessage(text, images_of(spoken.content)))
            else:
                messages.append(AssistantMessage(text) if spoken.role == "assistant" else SystemMessage(text))
        case "function_call":  # it belongs to the assistant's message before it, if there is one
            call = typed(item, Call, field)
            if not messages or not isinstance(said := messages[-1], AssistantMessage):
                messages.append(said := AssistantMessage())
            if len(said.calls) == MAX_CALLS:
                raise bad_argument(field, f"at most {MAX_CALLS} calls may follow one another")
            messages[-1] = replace(
                said, calls=(*said.calls, ToolCall(call.call_id, call.name, call.arguments))
            )
        case "function_call_output":
            result = typed(item, Output, field)
            messages.append(ToolResult(result.call_id, "", text_of(result.output)))
        case "item_reference":
            raise bad_argument(field, STATELESS)
        case kind if kind != "reasoning":
            raise bad_argument(f"{field}.type", "must be message, function_call or function_call_output")


def _function(tool: Json, field: str) -> Definition:
    if tool.get("type") != "function":
        raise bad_argument(f"{field}.type", "must be function; Deputy has none of OpenAI's hosted tools")
    return typed(tool, Definition, field)
