"""Reads a chat completion stream, in all the shapes that servers give it."""

import re

import msgspec
from msgspec import Struct

from deputy.chat import Piece, Stop, Usage
from deputy.faults import Json
from deputy_orchestrator.models.base import Draft, DraftCall
from deputy_orchestrator.models.failures import decoded, failure, stream_error
from deputy_orchestrator.models.lines import Lines

_STOPS: dict[str, Stop] = {"length": "length", "model_length": "length", "content_filter": "content_filter"}
_PAYLOAD = re.compile(rb"\ndata:[^\S\n]*+(\S(?:.*\S)?)")
_FAILED = ("error", "insufficient_system_resource")


class _Function(Struct, gc=False):
    name: str | None = None
    arguments: str | Json | None = None


class _Fragment(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None  # Gemini's signature


class _Part(Struct, gc=False):
    """Mistral's thinking models send their content as these."""

    text: str = ""
    thinking: "list[_Part]" = []


class _Delta(Struct, gc=False):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    tool_calls: list[_Fragment] | None = None


class _Choice(Struct, gc=False):
    delta: _Delta | None = None
    message: _Delta | None = None  # in a reply that is not streamed
    text: str | None = None  # in a text completion
    finish_reason: str | None = None


class _PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _CostDetails(Struct, gc=False):
    upstream_inference_cost: float | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: object = None
    is_byok: bool | None = None
    cost_details: _CostDetails | None = None


class _Groq(Struct, gc=False):
    usage: _Usage | None = None
    error: str | None = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Json | str | None = None
    x_groq: _Groq | None = None


_CHUNKS = msgspec.json.Decoder(list[_Chunk])
_WHOLE = msgspec.json.Decoder(_Chunk)


class ChunkReader:
    """All the chunks that arrive together are decoded at once and become one piece of text."""

    def __init__(self, draft: Draft, *, reads_cost: bool) -> None:
        self._draft = draft
        self._reads_cost = reads_cost
        self._lines = Lines()
        self._is_done = False
        self._slots: dict[int | None, tuple[DraftCall, Json]] = {}
        self._details: list[Json] = []
        self._reasoning_in = ""

    def feed(self, data: bytes) -> None:
        payloads = [] if self._is_done else _PAYLOAD.findall(b"\n" + self._lines.feed(data))
        if is_done := b"[DONE]" in payloads:
            del payloads[payloads.index(b"[DONE]") :]
        self._read(decoded(_CHUNKS, b"[%b]" % b",".join(payloads)))
        if is_done:
            self._is_done = True
            self._draft.stop = self._draft.stop or "stop"

    def read_whole(self, data: bytes) -> None:
        reply = decoded(_WHOLE, data)
        self._read([reply])
        if not reply.choices:
            raise failure("sent a reply with no choices.")
        self._draft.stop = self._draft.stop or "stop"

    def finish(self) -> None:
        self.feed(b"\n")
        if self._details:
            self._draft.pieces += [Piece("opaque", detail) for detail in self._details]
        elif self._reasoning_in:  # a server takes its reasoning back under the name that it used
            self._draft.pieces.append(Piece("text", {"reasoning_in": self._reasoning_in}))

    def _read(self, chunks: list[_Chunk]) -> None:
        text: list[str] = []
        reasoning: list[str] = []
        for chunk in chunks:
            ending = chunk.x_groq or chunk
            if error := chunk.error or ending.error:
                raise stream_error(error)
            if usage := chunk.usage or ending.usage:
                self._count(usage)
            for choice in chunk.choices or ():
                if reason := choice.finish_reason:
                    if reason in _FAILED:
                        raise stream_error(reason)
                    self._draft.stop = _STOPS.get(reason, "stop")
                if delta := choice.delta or choice.message:
                    self._add_delta(delta, text, reasoning, is_whole=not choice.delta)
                elif choice.text:
                    text.append(choice.text)
        self._draft.think("".join(reasoning))
        self._draft.write("".join(text))

    def _add_delta(self, delta: _Delta, text: list[str], reasoning: list[str], is_whole: bool) -> None:
        if isinstance(delta.content, list):
            text += [part.text for part in delta.content]
            reasoning += [inner.text for part in delta.content for inner in part.thinking]
        else:
            text.append(delta.content or delta.refusal or "")
        if thought := delta.reasoning_content or delta.reasoning:
            reasoning.append(thought)
            self._reasoning_in = "reasoning_content" if delta.reasoning_content else "reasoning"
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for fragment in delta.tool_calls or ():
            if is_whole:
                self._slots.clear()
            self._add_fragment(fragment)

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams a block in fragments, the last of which signs the whole."""
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        if field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            words = f"{last.get(field) or ''}{detail.get(field) or ''}"
            last |= {key: value for key, value in detail.items() if value} | {field: words}
        else:
            self._details.append(detail)

    def _add_fragment(self, fragment: _Fragment) -> None:
        """Servers omit or reuse `index`, so a new id also starts a new call."""
        call, kept = self._slots.get(fragment.index, (None, {}))
        if call is None or (fragment.id and call.id and fragment.id != call.id):
            call, kept = self._slots[fragment.index] = DraftCall(), {}
            self._draft.calls.append(call)
            self._draft.pieces.append(Piece("call", kept))
        call.id = fragment.id or call.id
        if fragment.extra_content:
            kept["extra_content"] = fragment.extra_content
        if function := fragment.function:
            call.name = call.name or function.name or ""
            arguments = function.arguments or ""
            call.arguments.append(
                arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
            )

    def _count(self, usage: _Usage) -> None:
        read, details, cost = usage.prompt_tokens or 0, usage.prompt_tokens_details or _PromptDetails(), None
        if self._reads_cost and isinstance(usage.cost, int | float) and 0 <= usage.cost < 1e9:
            # With the operator's own key upstream, `cost` is only the router's fee.
            upstream = usage.is_byok and usage.cost_details and usage.cost_details.upstream_inference_cost
            cost = float(usage.cost) + (upstream or 0)
        self._draft.usage = Usage(
            read,
            # Gemini and xAI count reasoning only in the total.
            max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read),
            details.cached_tokens or usage.prompt_cache_hit_tokens or 0,
            cache_written=details.cache_write_tokens or 0,
            cost=cost,
        )
