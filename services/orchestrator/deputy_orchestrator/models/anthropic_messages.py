"""Anthropic's Messages API."""

import base64
from itertools import takewhile

import anthropic
import msgspec
from anthropic.types import MessageDeltaUsage, RawContentBlockDelta, RawMessageStreamEvent
from anthropic.types import Usage as FirstUsage

from deputy.chat import AssistantMessage, ChatMessage, Image, Piece, Stop, ToolResult, Usage, UserMessage
from deputy.faults import Json, bad_argument
from deputy_orchestrator.models.base import Draft, DraftCall, Prompt
from deputy_orchestrator.models.failures import refusal, stream_error
from deputy_orchestrator.models.parts import inline, laid_out, turns
from deputy_orchestrator.models.profiles import Profile
from deputy_orchestrator.models.sdk import client_options, transport_faults

_CACHED = {"cache_control": {"type": "ephemeral"}}
_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class AnthropicMessages:
    def __init__(self, model: str, url: str, key: str, profile: Profile) -> None:
        self._model = model
        self._profile = profile
        self._client = anthropic.AsyncAnthropic(
            api_key=key,
            base_url=url.rstrip("/").removesuffix("/v1"),  # the SDK adds it
            max_retries=0,
            open_telemetry=False,
            http_client=anthropic.DefaultAioHttpClient(**client_options(url)),
        )

    async def close(self) -> None:
        await self._client.close()

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        body, reader = self._body(prompt), _Reader(draft)
        try:
            with transport_faults(anthropic.APIConnectionError):
                # As `extra_body`, the request skips the SDK's slow walk over every message.
                async with await self._client.messages.create(
                    model=self._model,
                    max_tokens=body["max_tokens"],
                    messages=[],
                    stream=True,
                    extra_body=body,
                ) as events:
                    draft.accepted = True
                    async for event in events:
                        reader.read(event)
        except anthropic.APIStatusError as error:
            if draft.accepted:
                raise stream_error(error.body) from None
            raise refusal(error.status_code, error.body, error.response.headers) from None

    def _body(self, prompt: Prompt) -> Json:
        """The tools, the instructions and the history each end a prefix that the provider may cache."""
        body: Json = {"max_tokens": self._profile.max_tokens} | prompt.options
        _settle_thinking(body, prompt.messages)
        found = turns(prompt.messages, _blocks, _text("(continue)"))
        body["messages"] = [
            {"role": "assistant" if is_model else "user", "content": blocks} for is_model, blocks in found
        ]
        is_model, last = found[-1]
        if not is_model:
            last[-1] = last[-1] | _CACHED
        if prompt.instructions:
            body["system"] = [_text(prompt.instructions) | _CACHED]
        if prompt.tools:
            body["tools"] = [*map(_tool, prompt.tools)]
            body["tools"][-1] |= _CACHED
            body["tool_choice"] = _choice(
                body.get("tool_choice", "auto"), body.pop("parallel_tool_calls", True)
            )
        if wanted := body.pop("response_format", None):
            body["output_config"] = body.get("output_config", {}) | {"format": _format(wanted)}
        return body


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._calls: dict[int, DraftCall] = {}
        self._thoughts: dict[int, Json] = {}
        self._counts: Json = {}

    def read(self, event: RawMessageStreamEvent) -> None:
        draft = self._draft
        if event.type == "content_block_delta":
            self._add(event.index, event.delta)
        elif event.type == "content_block_start":
            self._start(event.index, event.content_block.to_dict())
        elif event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "message_delta":
            self._count(event.usage)
            if event.delta.stop_reason:
                draft.stop = _STOPS.get(event.delta.stop_reason, "stop")
            # A block that was cut off has no signature, and would be refused.
            draft.pieces = [piece for piece in draft.pieces if piece.data.get("signature") != ""]

    def _start(self, index: int, block: Json) -> None:
        draft = self._draft
        if block["type"] == "text":
            draft.pieces.append(Piece("text", {}))
            draft.write(block["text"])
        elif block["type"] == "tool_use":
            self._calls[index] = DraftCall(block["name"], id=block["id"])
            draft.calls.append(self._calls[index])
            draft.pieces.append(Piece("call", {}))
        elif block["type"] == "thinking":
            self._thoughts[index] = block | {"signature": block.get("signature") or ""}
            draft.pieces.append(Piece("opaque", self._thoughts[index]))
        elif block["type"] == "redacted_thinking":
            draft.pieces.append(Piece("opaque", block))

    def _add(self, index: int, delta: RawContentBlockDelta) -> None:
        if delta.type == "text_delta":
            self._draft.write(delta.text)
        elif delta.type == "input_json_delta" and index in self._calls:
            self._calls[index].arguments.append(delta.partial_json)
        elif delta.type == "thinking_delta":
            self._thoughts[index]["thinking"] += delta.thinking
            self._draft.think(delta.thinking)
        elif delta.type == "signature_delta":
            self._thoughts[index]["signature"] += delta.signature

    def _count(self, usage: FirstUsage | MessageDeltaUsage | None) -> None:
        """Counts are running totals, and `input_tokens` leaves out the cache."""
        if usage:
            self._counts |= usage.to_dict(exclude_none=True)
            fresh, read, written, output = (
                self._counts.get(f"{name}_tokens", 0)
                for name in ("input", "cache_read_input", "cache_creation_input", "output")
            )
            self._draft.usage = Usage(fresh + read + written, output, read, cache_written=written)


def _settle_thinking(body: Json, messages: list[ChatMessage]) -> None:
    """Removes the combinations that the API refuses."""
    if budget := body.get("thinking", {}).get("budget_tokens"):
        live = takewhile(lambda message: not isinstance(message, UserMessage), reversed(messages))
        replies = [message for message in live if isinstance(message, AssistantMessage)]
        if budget >= body["max_tokens"] or (replies and not replies[-1].replay):  # it cannot start mid-turn
            del body["thinking"]
    if body.get("thinking", {}).get("type") in ("enabled", "adaptive"):
        for name in ("temperature", "top_p", "top_k"):
            body.pop(name, None)
    if "temperature" in body:
        body["temperature"] = min(body["temperature"], 1)
        body.pop("top_p", None)


def _blocks(message: ChatMessage) -> list[Json]:
    if isinstance(message, ToolResult):
        result = {"tool_use_id": message.call_id, "content": message.text, "is_error": message.is_error}
        return [{"type": "tool_result"} | result]
    if isinstance(message, UserMessage):
        return [*map(_image, message.images), *([_text(message.text)] if message.text.strip() else [])]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": msgspec.json.decode(call.arguments)}
        for call in message.calls
    ]
    return laid_out(message, _text(message.text), calls)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(image: Image) -> Json:
    source = {"type": "url", "url": image.url}
    if held := inline(image):
        source = {
            "type": "base64",
            "media_type": held.media_type,
            "data": base64.b64encode(held.data).decode(),
        }
    return {"type": "image", "source": source}


def _tool(definition: bytes) -> Json:
    tool = msgspec.json.decode(definition, type=Json)
    schema = {"type": "object"} | (tool.get("parameters") or {})
    return {"name": tool["name"], "description": tool.get("description") or "", "input_schema": schema}


def _choice(choice: str | Json, parallel: bool) -> Json:
    serial = {} if parallel or choice == "none" else {"disable_parallel_tool_use": True}
    if isinstance(choice, dict):
        return {"type": "tool", "name": choice["function"]["name"], **serial}
    return {"type": "any" if choice == "required" else choice, **serial}


def _format(wanted: Json) -> Json:
    try:
        return {"type": "json_schema", "schema": anthropic.transform_schema(wanted["json_schema"]["schema"])}
    except Exception as error:  # the SDK trusts a schema, and trips over a bad one in many ways
        raise bad_argument("response_format", f"the schema cannot be used: {error}") from None
