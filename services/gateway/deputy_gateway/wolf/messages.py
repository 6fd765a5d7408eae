"""Sessions and messages in Wolf's shape, for its stream and its history alike. Reasoning is left out."""

from typing import Any, Literal

import msgspec

from deputy.chat import AssistantMessage, ChatMessage, ToolCall, Usage, UserMessage
from deputy.faults import Json
from deputy.messages.memory import Conversation, StoredMessage
from deputy.sealing import Key
from deputy.shapes import Named, tagged

_STOP_REASONS = {"tool_calls": "toolUse", "content_filter": "error"}
_TEXT = Named("WolfText", {"type": Literal["text"], "text": str})
CALL = Named("WolfToolCall", {"type": Literal["toolCall"], "id": str, "name": str, "arguments": Any})
TOKEN_USAGE = Named("WolfTokenUsage", {"input": int, "output": int, "cost": float})
_COUNTS = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "totalTokens"), int)
_BY_ROLE: dict[str, Json] = {
    "user": {},
    "assistant": {
        "content": [(_TEXT, CALL)],
        "provider": str,
        "model": str,
        "stopReason": str,
        "usage": {**_COUNTS, "cost": {"total": float}},
        "errorMessage?": str,
    },
    "toolResult": {"toolCallId": str, "toolName": str, "details": Any, "isError": bool},
}
MESSAGE = Named("WolfMessage", tagged("role", _BY_ROLE, content=[_TEXT], timestamp=int))
_NUMBERS = dict.fromkeys(("id", "userID", "status", "memoryExtractedAt", "createTime", "updateTime"), int)
SESSION = Named("Session", {**_NUMBERS, "title": str, "appID": str | None, "running": bool})
SESSION_MESSAGE = Named(
    "SessionMessage",
    {
        **dict.fromkeys(("id", "sessionID", "createTime"), int),
        "runID": str,
        "role": Literal["user", "assistant", "toolResult"],
        "content": MESSAGE,
        "tokenUsage": (TOKEN_USAGE, None),
    },
)


def wolf_session(conversation: Conversation, user: int, key: Key) -> Json:
    return {
        "id": conversation.id,
        "userID": user,
        "title": key.open(conversation.title, str),
        "appID": conversation.app,
        "status": 1,
        "memoryExtractedAt": conversation.extracted,
        "running": bool(conversation.turns),
        "createTime": conversation.created,
        "updateTime": conversation.updated,
    }


def session_message(session: int, row: StoredMessage, message: ChatMessage) -> Json:
    shaped = wolf_message(message, row.at)
    spent = token_usage(message.usage) if isinstance(message, AssistantMessage) and message.model else None
    about = {"id": row.id, "sessionID": session, "runID": row.run, "createTime": row.at}
    return about | {"role": shaped["role"], "content": shaped, "tokenUsage": spent}


def wolf_message(message: ChatMessage, at: float) -> Json:
    text = [{"type": "text", "text": message.text}] if message.text else []
    common: Json = {"content": text, "timestamp": int(at * 1000)}
    if isinstance(message, UserMessage):
        return {"role": "user"} | common
    if not isinstance(message, AssistantMessage):
        details = {} if message.is_error else _details(message.text)
        which = {"toolCallId": message.call_id, "toolName": message.name}
        return {"role": "toolResult"} | which | common | {"details": details, "isError": message.is_error}
    usage = message.usage
    return (
        common
        | {
            "role": "assistant",
            "content": [*text, *map(wolf_call, message.calls)],
            "provider": message.provider,
            "model": message.model,
            "stopReason": _STOP_REASONS.get(message.stop, message.stop),
            "usage": {
                "input": usage.input - usage.cached - usage.cache_written,
                "output": usage.output,
                "cacheRead": usage.cached,
                "cacheWrite": usage.cache_written,
                "totalTokens": usage.input + usage.output,
                "cost": {"total": usage.cost or 0},
            },
        }
        | ({"errorMessage": message.error} if message.error else {})
    )


def wolf_call(call: ToolCall) -> Json:
    return {"type": "toolCall", "id": call.id, "name": call.name, "arguments": msgspec.Raw(call.arguments)}


def token_usage(usage: Usage) -> Json:
    return {"input": usage.input, "output": usage.output, "cost": usage.cost or 0}


def _details(result: str) -> object:
    """A flow's result may be any text."""
    try:
        return msgspec.json.decode(result, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return {}
