"""OpenAI's chat completions, which most other servers speak too."""

import msgspec
from msgspec import Raw

from deputy.chat import AssistantMessage, ChatMessage, ToolResult, UserMessage
from deputy.faults import Json
from deputy_orchestrator.models.base import Draft, Prompt
from deputy_orchestrator.models.chat_chunks import ChunkReader
from deputy_orchestrator.models.http import Server, new_pool, read_stream
from deputy_orchestrator.models.profiles import Profile

UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatCompletions:
    def __init__(self, model: str, url: str, key: str, profile: Profile) -> None:
        self._profile = profile
        self._fixed: Json = {"model": model, "stream": True}
        if profile.asks_for_usage:
            self._fixed["stream_options"] = {"include_usage": True}
        self._headers = {"authorization": f"Bearer {key}"}
        self._pool = new_pool()
        self._server = Server(url, self._pool)

    async def close(self) -> None:
        await self._pool.close()

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        async with self._server.post("/chat/completions", self._headers, self._body(prompt)) as response:
            draft.accepted = True
            reader = ChunkReader(draft, reads_cost=self._profile.reports_cost)
            await read_stream(response, reader.feed, draft)
            reader.finish()

    def _body(self, prompt: Prompt) -> bytes:
        body = prompt.options | self._fixed
        system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
        body["messages"] = [*system, *map(self._message, prompt.messages)]
        if prompt.tools:
            body["tools"] = Raw(
                b'[{"type":"function","function":%b}]'
                % b'},{"type":"function","function":'.join(prompt.tools)
            )
        return msgspec.json.encode(body)

    def _message(self, message: ChatMessage) -> Json:
        if isinstance(message, ToolResult):
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        if isinstance(message, UserMessage):
            return {"role": "user", "content": _with_images(message) if message.images else message.text}
        wire: Json = {"role": "assistant", "content": message.text}
        calls: list[Json] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        if message.replay:
            self._restore(message, wire, calls)
        if self._profile.needs_reasoning:
            wire.setdefault("reasoning_content", " ")  # an empty one counts as missing
        if calls:
            wire["tool_calls"] = calls
            if self._profile.needs_signature:
                calls[0].setdefault("extra_content", UNSIGNED)
        return wire

    def _restore(self, message: AssistantMessage, wire: Json, calls: list[Json]) -> None:
        unplaced = iter(calls)
        for piece in message.replay.pieces if message.replay else ():
            if piece.kind == "call":
                next(unplaced).update(piece.data)
            elif piece.kind == "opaque":
                wire.setdefault("reasoning_details", []).append(piece.data)
            elif calls or self._profile.needs_reasoning:  # thinking models refuse a tool round without it
                wire[piece.data["reasoning_in"]] = message.reasoning


def _with_images(message: UserMessage) -> list[Json]:
    text = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return [*text, *({"type": "image_url", "image_url": image} for image in message.images)]
