"""Messages as `/api/v1/ai` shows them, in a chat and in a stored conversation alike."""

from datetime import UTC, datetime
from typing import Literal

from deputy.chat import AssistantMessage, ChatMessage, Stop, ToolResult, Usage
from deputy.faults import Json
from deputy.shapes import Named, Shape, tagged

USAGE = Named("TokenUsage", {"input": int, "output": int, "cost": float | None})
_CALL = Named(
    "ToolCall", {"id": str, "type": Literal["function"], "function": {"name": str, "arguments": str}}
)
_BY_ROLE: dict[str, Json] = {
    "user": {},
    "assistant": {
        "tool_calls": [_CALL],
        "model": str | None,
        "usage": (USAGE, None),
        "error": str | None,
        "finish_reason": Stop,
        "pending_action": str | None,
    },
    "tool": {"tool_call_id": str, "name": str, "is_error": bool, "wrote": bool},
}


def message_shape(name: str, **more: Shape) -> Named:
    return Named(name, tagged("role", _BY_ROLE, content=str, **more))


def message_view(message: ChatMessage) -> Json:
    if isinstance(message, ToolResult):
        which = {"tool_call_id": message.call_id, "name": message.name, "is_error": message.is_error}
        return {"role": "tool", "content": message.text} | which | {"wrote": message.wrote}
    if not isinstance(message, AssistantMessage):
        return {"role": "user", "content": message.text}
    return {
        "role": "assistant",
        "content": message.text,
        "tool_calls": [call.as_json() for call in message.calls],
        "model": message.model or None,
        "usage": usage_view(message.usage) if message.model else None,
        "error": message.error or None,
        "finish_reason": message.stop,
        "pending_action": message.plan or None,
    }


def usage_view(usage: Usage) -> Json:
    return {"input": usage.input, "output": usage.output, "cost": usage.cost}


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()
