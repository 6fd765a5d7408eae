"""OpenAI's chat completions, which most other servers speak too."""

import msgspec
from msgspec import Raw, Struct

from deputy.chat import AssistantMessage, ChatMessage, Stop, Usage, UserMessage
from deputy.faults import Json
from deputy_orchestrator.models.base import Draft, DraftCall, Prompt
from deputy_orchestrator.models.failures import error_text, failure
from deputy_orchestrator.models.http import Server

OPENAI_URL = "https://api.openai.com/v1"
_STOPS: dict[str, Stop] = {"length": "length", "content_filter": "content_filter"}


class _Function(Struct, gc=False):
    name: str | None = None
    arguments: str | None = None


class _Fragment(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct, gc=False):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Fragment] | None = None


class _Choice(Struct, gc=False):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Json | str | None = None


_decode_chunks = msgspec.json.Decoder(list[_Chunk]).decode


class OpenAIChat:
    provider = "openai"

    def __init__(self, model: str, base_url: str | None, api_key: str | None, effort: str | None) -> None:
        self.model = model
        self._fixed: Json = {"model": model, "stream": True, "stream_options": {"include_usage": True}}
        self._fixed |= {"reasoning_effort": effort} if effort else {}
        self._is_openai = (base_url or OPENAI_URL).startswith(OPENAI_URL)
        self._server = Server(base_url or OPENAI_URL, {"authorization": f"Bearer {api_key or 'none'}"})

    async def close(self) -> None:
        await self._server.close()

    async def write(self, prompt: Prompt, draft: Draft) -> None:
        async with self._server.post("/chat/completions", self._body(prompt)) as response:
            draft.accepted = True
            reader = StreamReader(draft)
            async for data in response.content.iter_any():
                reader.feed(data)
            reader.feed(b"\n")
        if draft.stop is None:
            raise failure("stopped before the answer was complete.")

    def _body(self, prompt: Prompt) -> bytes:
        body = prompt.options | self._fixed
        if self._is_openai and "max_tokens" in body:  # its reasoning models refuse the older name
            body["max_completion_tokens"] = body.pop("max_tokens")
        body["messages"] = [
            {"role": "system", "content": prompt.instructions},
            *map(_message, prompt.messages),
        ]
        if prompt.tools:
            body["tools"] = Raw(
                b'[{"type":"function","function":%b}]'
                % b'},{"type":"function","function":'.join(prompt.tools)
            )
        return msgspec.json.encode(body)


class StreamReader:
    """Reads server-sent chunks. All that arrive together are decoded at once and become one piece of text."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._partial = b""
        self._slots: dict[int | None, tuple[str | None, DraftCall]] = {}

    def feed(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        payloads = [payload for line in lines if line.startswith(b"data:") and (payload := line[5:].strip())]
        if is_done := b"[DONE]" in payloads:
            del payloads[payloads.index(b"[DONE]") :]
        try:
            self._read(_decode_chunks(b"[%b]" % b",".join(payloads)))
        except msgspec.DecodeError as error:
            raise failure(f"sent an unreadable chunk: {error}") from None
        if is_done:
            self._draft.stop = self._draft.stop or "stop"

    def _read(self, chunks: list[_Chunk]) -> None:
        draft, text, reasoning = self._draft, [], []
        for chunk in chunks:
            if chunk.error:
                raise failure(f"failed: {error_text(chunk.error)}")
            if usage := chunk.usage:
                cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
                draft.usage = Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0, cached or 0)
            for choice in chunk.choices or ():
                if choice.finish_reason:
                    draft.stop = _STOPS.get(choice.finish_reason, "stop")
                if delta := choice.delta:
                    text.append(delta.content or "")
                    reasoning.append(delta.reasoning_content or delta.reasoning or "")
                    for fragment in delta.tool_calls or ():
                        self._add(fragment)
        draft.think("".join(reasoning))
        draft.write("".join(text))

    def _add(self, fragment: _Fragment) -> None:
        """Servers omit or reuse `index`, so a new id also starts a new call."""
        known_id, call = self._slots.get(fragment.index, (None, None))
        if call is None or (fragment.id and known_id and fragment.id != known_id):
            self._draft.calls.append(call := DraftCall())
        self._slots[fragment.index] = (fragment.id or known_id, call)
        if function := fragment.function:
            call.name = call.name or function.name or ""
            call.arguments.append(function.arguments or "")


def _message(message: ChatMessage) -> Json:
    if isinstance(message, UserMessage):
        if not message.images:
            return {"role": "user", "content": message.text}
        text = [{"type": "text", "text": message.text}] if message.text else []
        return {
            "role": "user",
            "content": [*text, *({"type": "image_url", "image_url": i} for i in message.images)],
        }
    if not isinstance(message, AssistantMessage):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text or "(empty)"}
    wire: Json = {"role": "assistant", "content": message.text}
    if message.calls:
        wire["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        if message.reasoning:  # thinking models refuse a tool round that has lost it
            wire["reasoning_content"] = message.reasoning
    return wire
