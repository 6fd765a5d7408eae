"""The blocks and events of Anthropic's Messages API, with no need of its SDK."""

import base64

import msgspec

from deputy.chat import Image, Piece, Stop, Usage
from deputy.faults import Json
from deputy_orchestrator.models.base import Draft, DraftCall
from deputy_orchestrator.models.failures import stream_error
from deputy_orchestrator.models.parts import inline

_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class EventReader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._calls: dict[int, DraftCall] = {}
        self._thoughts: dict[int, Json] = {}
        self._counts: Json = {}

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._add(event.get("index", 0), event["delta"])
            case "content_block_start":
                self._start(event.get("index", 0), event["content_block"])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._end(event["delta"].get("stop_reason"), event.get("usage"))
            case "error":
                raise stream_error(event)

    def read_whole(self, message: Json) -> None:
        if "error" in message:
            raise stream_error(message)
        for index, block in enumerate(message["content"]):
            self._start(index, block)
            self._draft.think(block.get("thinking", ""))
            if index in self._calls:
                self._calls[index].arguments.append(msgspec.json.encode(block["input"]).decode())
        self._end(message.get("stop_reason") or "end_turn", message.get("usage"))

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

    def _add(self, index: int, delta: Json) -> None:
        if delta["type"] == "text_delta":
            self._draft.write(delta["text"])
        elif delta["type"] == "input_json_delta" and index in self._calls:
            self._calls[index].arguments.append(delta["partial_json"])
        elif delta["type"] == "thinking_delta":
            self._thoughts[index]["thinking"] += delta["thinking"]
            self._draft.think(delta["thinking"])
        elif delta["type"] == "signature_delta":
            self._thoughts[index]["signature"] += delta["signature"]

    def _end(self, reason: str | None, usage: Json | None) -> None:
        draft = self._draft
        self._count(usage)
        if reason:
            draft.stop = _STOPS.get(reason, "stop")
        # A block that was cut off has no signature, and would be refused.
        draft.pieces = [piece for piece in draft.pieces if piece.data.get("signature") != ""]

    def _count(self, usage: Json | None) -> None:
        """Counts are running totals, and `input_tokens` leaves out the cache."""
        if usage:
            self._counts |= {name: count for name, count in usage.items() if count is not None}
            fresh, read, written, output = (
                self._counts.get(f"{name}_tokens", 0)
                for name in ("input", "cache_read_input", "cache_creation_input", "output")
            )
            self._draft.usage = Usage(fresh + read + written, output, read, cache_written=written)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def image_block(image: Image) -> Json:
    source = {"type": "url", "url": image.url}
    if held := inline(image):
        source = {
            "type": "base64",
            "media_type": held.media_type,
            "data": base64.b64encode(held.data).decode(),
        }
    return {"type": "image", "source": source}


def tool_of(tool: Json) -> Json:
    schema = {"type": "object"} | (tool.get("parameters") or {})
    return {"name": tool["name"], "description": tool.get("description") or "", "input_schema": schema}


def choice_of(choice: str | Json, parallel: bool) -> Json:
    serial = {} if parallel or choice == "none" else {"disable_parallel_tool_use": True}
    if isinstance(choice, dict):
        return {"type": "tool", "name": choice["function"]["name"], **serial}
    return {"type": "any" if choice == "required" else choice, **serial}
