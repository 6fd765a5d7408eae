"""Anthropic's Messages API."""

from itertools import takewhile

import anthropic
import msgspec

from deputy.chat import AssistantMessage, ChatMessage, ToolResult, UserMessage
from deputy.faults import Json, bad_argument
from deputy_orchestrator.models.base import Draft, Prompt
from deputy_orchestrator.models.claude import EventReader, choice_of, image_block, text_block, tool_of
from deputy_orchestrator.models.failures import refusal, stream_error
from deputy_orchestrator.models.parts import laid_out, turns
from deputy_orchestrator.models.profiles import Profile
from deputy_orchestrator.models.sdk import client_options, transport_faults

_CACHED = {"cache_control": {"type": "ephemeral"}}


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
        body, reader = self._body(prompt), EventReader(draft)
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
                        reader.read(event.to_dict(warnings=False))
        except anthropic.APIStatusError as error:
            if draft.accepted:
                raise stream_error(error.body) from None
            raise refusal(error.status_code, error.body, error.response.headers) from None

    def _body(self, prompt: Prompt) -> Json:
        """The tools, the instructions and the history each end a prefix that the provider may cache."""
        body: Json = {"max_tokens": self._profile.max_tokens} | prompt.options
        _settle_thinking(body, prompt.messages)
        found = turns(prompt.messages, _blocks, text_block("(continue)"))
        body["messages"] = [
            {"role": "assistant" if is_model else "user", "content": blocks} for is_model, blocks in found
        ]
        is_model, last = found[-1]
        if not is_model:
            last[-1] = last[-1] | _CACHED
        if prompt.instructions:
            body["system"] = [text_block(prompt.instructions) | _CACHED]
        if prompt.tools:
            body["tools"] = [tool_of(msgspec.json.decode(tool)) for tool in prompt.tools]
            body["tools"][-1] |= _CACHED
            body["tool_choice"] = choice_of(
                body.get("tool_choice", "auto"), body.pop("parallel_tool_calls", True)
            )
        if wanted := body.pop("response_format", None):
            body["output_config"] = body.get("output_config", {}) | {"format": _format(wanted)}
        return body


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
        return [
            *map(image_block, message.images),
            *([text_block(message.text)] if message.text.strip() else []),
        ]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": msgspec.json.decode(call.arguments)}
        for call in message.calls
    ]
    return laid_out(message, text_block(message.text), calls)


def _format(wanted: Json) -> Json:
    try:
        return {"type": "json_schema", "schema": anthropic.transform_schema(wanted["json_schema"]["schema"])}
    except Exception as error:  # the SDK trusts a schema, and trips over a bad one in many ways
        raise bad_argument("response_format", f"the schema cannot be used: {error}") from None
