"""Messages as `/api/v1/ai` shows them, in a chat and in a stored conversation alike."""

from datetime import UTC, datetime

from deputy.chat import AssistantMessage, ChatMessage, ToolResult, Usage
from deputy.faults import Json


def message_view(message: ChatMessage) -> Json:
    if isinstance(message, ToolResult):
        which = {"tool_call_id": message.call_id, "name": message.name, "is_error": message.is_error}
        return {"role": "tool", "content": message.text} | which
    if not isinstance(message, AssistantMessage):
        return {"role": "user", "content": message.text}
    return {
        "role": "assistant",
        "content": message.text,
        "tool_calls": [call.as_json() for call in message.calls],
        "model": message.model or None,
        "usage": usage_view(message.usage) if message.model else None,
        "error": message.error or None,
    }


def usage_view(usage: Usage) -> Json:
    return {"input": usage.input, "output": usage.output, "cost": usage.cost}


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()
