"""Google's Gemini API."""

import base64
import mimetypes
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import cast

import httpx2
import msgspec
from google import genai
from google.genai import errors, types

from deputy.chat import ChatMessage, Image, Piece, Stop, ToolResult, Usage, UserMessage
from deputy.faults import Json
from deputy_orchestrator.models.base import Draft, DraftCall, Prompt
from deputy_orchestrator.models.failures import refusal, stream_error
from deputy_orchestrator.models.http import SILENCE_SECONDS
from deputy_orchestrator.models.parts import inline, laid_out, turns
from deputy_orchestrator.models.profiles import Profile
from deputy_orchestrator.models.sdk import client_options, transport_faults

_UNSIGNED = b"skip_thought_signature_validator"
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
_STOPS: dict[str, Stop] = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_FAILED = re.compile("MALFORMED|TOOL_CALL|MISSING|^OTHER")  # the remaining reasons are all filters


class Gemini:
    def __init__(self, model: str, url: str, key: str, profile: Profile) -> None:
        self._model = model
        self._profile = profile
        root, _, version = url.rstrip("/").rpartition("/")
        if not re.fullmatch(r"v\d+((alpha|beta)\d*)?", version):
            root, version = url, "v1beta"
        # Given no client, the SDK retries by itself after up to ten seconds.
        self._http = httpx2.AsyncClient(**client_options(url))
        options = types.HttpOptions(
            base_url=root, api_version=version, timeout=SILENCE_SECONDS * 1000, httpx_async_client=self._http
        )
        self._client = genai.Client(vertexai=False, api_key=key, http_options=options)

    async def close(self) -> None:
        await self._http.aclose()
        self._client.close()

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        config = _config(prompt)
        contents = [
            types.Content.model_validate({"role": "model" if is_model else "user", "parts": parts})
            for is_model, parts in turns(prompt.messages, self._parts, {"text": "(continue)"})
        ]
        try:
            with transport_faults():
                chunks = await self._client.aio.models.generate_content_stream(
                    model=self._model, contents=[*contents], config=config
                )
                async with aclosing(cast(AsyncGenerator[types.GenerateContentResponse], chunks)) as stream:
                    async for chunk in stream:
                        draft.accepted = True
                        _read(chunk, draft)
        except errors.APIError as error:
            if "API_KEY_INVALID" in str(error.details):  # which Google sends as a 400
                raise refusal(401, None, {}) from None
            raise refusal(error.code or 500, error.details, error.response.headers) from None

    def _parts(self, message: ChatMessage) -> list[Json]:
        if isinstance(message, ToolResult):
            response = {"error" if message.is_error else "output": message.text}
            return [
                {"function_response": {"id": message.call_id, "name": message.name, "response": response}}
            ]
        if isinstance(message, UserMessage):
            return [*map(_image, message.images), *([{"text": message.text}] if message.text.strip() else [])]
        calls: list[Json] = [
            {"function_call": {"id": call.id, "name": call.name, "args": msgspec.json.decode(call.arguments)}}
            for call in message.calls
        ]
        if calls and self._profile.needs_signature:
            calls[0]["thought_signature"] = _UNSIGNED  # a real one replaces it
        return laid_out(message, {"text": message.text}, calls)


def _config(prompt: Prompt) -> types.GenerateContentConfig:
    config: Json = prompt.options | {
        "system_instruction": prompt.instructions or None,
        "automatic_function_calling": {"disable": True},
    }
    if prompt.tools:
        config["tools"] = [{"function_declarations": [*map(_tool, prompt.tools)]}]
    if choice := config.pop("tool_choice", None):
        names = [choice["function"]["name"]] if isinstance(choice, dict) else None
        calling = {"mode": "ANY" if names else _MODES[choice], "allowed_function_names": names}
        config["tool_config"] = {"function_calling_config": calling}
    if wanted := config.pop("response_format", None):
        config["response_mime_type"] = "application/json"
        config["response_json_schema"] = (wanted.get("json_schema") or {}).get("schema")
    return types.GenerateContentConfig.model_validate(config)


def _read(chunk: types.GenerateContentResponse, draft: Draft) -> None:
    if usage := chunk.usage_metadata:
        output = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
        draft.usage = Usage(usage.prompt_token_count or 0, output, usage.cached_content_token_count or 0)
    if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
        draft.stop = "content_filter"
    for candidate in chunk.candidates or ():
        for part in (candidate.content and candidate.content.parts) or ():
            _add(part, draft)
        if reason := candidate.finish_reason:
            if _FAILED.search(reason.value):
                raise stream_error(reason.value)
            draft.stop = _STOPS.get(reason.value, "content_filter")


def _add(part: types.Part, draft: Draft) -> None:
    signature = part.thought_signature
    signed = {"thought_signature": base64.urlsafe_b64encode(signature).decode()} if signature else {}
    if call := part.function_call:
        arguments = msgspec.json.encode(call.args or {}).decode()
        draft.calls.append(DraftCall(call.name or "", [arguments], call.id or ""))
        draft.pieces.append(Piece("call", signed))
        return
    (draft.think if part.thought else draft.write)(part.text or "")
    if signed or not any(piece.kind == "text" for piece in draft.pieces):
        draft.pieces.append(Piece("text", signed))


def _image(image: Image) -> Json:
    if held := inline(image):
        return {"inline_data": {"mime_type": held.media_type, "data": held.data}}
    return {"file_data": {"file_uri": image.url, "mime_type": mimetypes.guess_type(image.url)[0]}}


def _tool(definition: bytes) -> Json:
    tool = msgspec.json.decode(definition, type=Json)
    schema = tool.get("parameters")
    return {"name": tool["name"], "description": tool.get("description"), "parameters_json_schema": schema}
