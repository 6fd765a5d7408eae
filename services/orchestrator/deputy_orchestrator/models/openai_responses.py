"""OpenAI's Responses API. Nothing is stored there, so reasoning comes back encrypted, to be replayed."""

import msgspec
import openai
from openai.types.responses import Response, ResponseOutputItem, ResponseStreamEvent

from deputy.chat import ChatMessage, Piece, ToolResult, Usage, UserMessage
from deputy.faults import Json
from deputy_orchestrator.models.base import Draft, DraftCall, Prompt
from deputy_orchestrator.models.failures import refusal, stream_error
from deputy_orchestrator.models.parts import laid_out
from deputy_orchestrator.models.profiles import Profile
from deputy_orchestrator.models.sdk import client_options, transport_faults

_FEWEST_OUTPUT_TOKENS = 16


class OpenAIResponses:
    def __init__(self, model: str, url: str, key: str, profile: Profile) -> None:
        self._model = model
        # Only if the operator chose a level: an organisation that is not verified is refused summaries.
        self._summary = {"summary": "auto"} if profile.level else {}
        http_client = openai.DefaultAioHttpClient(**client_options(url))
        self._client = openai.AsyncOpenAI(api_key=key, base_url=url, max_retries=0, http_client=http_client)
        self._responses = self._client.responses  # loaded on first use, which would stall every run

    async def close(self) -> None:
        await self._client.close()

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        body = self._body(prompt)
        try:
            with transport_faults(openai.APIConnectionError):
                async with await self._responses.create(
                    model=self._model, store=False, stream=True, extra_body=body
                ) as events:
                    draft.accepted = True
                    async for event in events:
                        _read(event, draft)
        except openai.APIStatusError as error:
            raise refusal(error.status_code, error.body, error.response.headers) from None
        except openai.APIError as error:
            raise stream_error(error.body) from None

    def _body(self, prompt: Prompt) -> Json:
        body = dict(prompt.options)
        # Not as `instructions`, which newer models put after the input and so outside the cached prefix.
        system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
        body["input"] = [*system, *(item for message in prompt.messages for item in _items(message))]
        if prompt.tools:
            usual = {"type": "function", "strict": False, "parameters": None}  # strict is the API's default
            body["tools"] = [usual | msgspec.json.decode(tool) for tool in prompt.tools]
        if isinstance(choice := body.get("tool_choice"), dict):
            body["tool_choice"] = {"type": "function", "name": choice["function"]["name"]}
        if wanted := body.pop("response_format", None):
            schema = {"name": "answer"} | wanted["json_schema"] if wanted["type"] == "json_schema" else {}
            body["text"] = {"format": {"type": wanted["type"]} | schema}
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort} | self._summary
            body["include"] = ["reasoning.encrypted_content"]
        if "max_output_tokens" in body:
            body["max_output_tokens"] = max(body["max_output_tokens"], _FEWEST_OUTPUT_TOKENS)
        return body


def _read(event: ResponseStreamEvent, draft: Draft) -> None:
    match event.type:
        case "response.output_text.delta" | "response.refusal.delta":
            draft.write(event.delta)
        case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
            draft.think(event.delta)
        case "response.reasoning_summary_part.added" if draft.reasoning:
            draft.think("\n\n")
        case "response.output_item.done":
            _keep(event.item, draft)
        case "response.completed" | "response.incomplete" | "response.failed":
            _end(event.response, draft)
        case "error":
            raise stream_error({"code": event.code, "message": event.message})


def _keep(item: ResponseOutputItem, draft: Draft) -> None:
    fields: Json = item.to_dict(exclude_none=True, warnings=False)

    def only(*names: str) -> Json:
        return {name: fields[name] for name in names if name in fields}

    # An id ties an item to the reasoning before it, and is refused without that.
    tie = only("id") if any(piece.kind == "opaque" for piece in draft.pieces) else {}
    if item.type == "reasoning" and item.encrypted_content:
        draft.pieces.append(Piece("opaque", only("type", "id", "summary", "encrypted_content")))
    elif item.type == "message":
        draft.pieces.append(Piece("text", tie | only("phase")))
    elif item.type == "function_call":
        draft.pieces.append(Piece("call", tie))
        draft.calls.append(DraftCall(item.name, [item.arguments], item.call_id))


def _end(response: Response, draft: Draft) -> None:
    if usage := response.usage:
        details = usage.input_tokens_details
        cached, written = (details.cached_tokens, details.cache_write_tokens) if details else (0, 0)
        draft.usage = Usage(usage.input_tokens, usage.output_tokens, cached or 0, cache_written=written or 0)
    if response.status == "failed":
        raise stream_error(response.error and response.error.to_dict(warnings=False))
    cut = response.incomplete_details
    draft.stop = "stop" if not cut else "content_filter" if cut.reason == "content_filter" else "length"


def _items(message: ChatMessage) -> list[Json]:
    if isinstance(message, ToolResult):
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    if isinstance(message, UserMessage):
        images = [
            {"type": "input_image", "image_url": image.url, "detail": image.detail or "auto"}
            for image in message.images
        ]
        text = [{"type": "input_text", "text": message.text}] if message.text or not images else []
        return [{"role": "user", "content": text + images}]
    said = {"type": "output_text", "text": message.text, "annotations": []}
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    return laid_out(
        message, {"type": "message", "role": "assistant", "status": "completed", "content": [said]}, calls
    )
