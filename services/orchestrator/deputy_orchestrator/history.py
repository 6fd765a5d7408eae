"""Shapes history for a prompt. What is stored never changes."""

import msgspec
from msgspec.structs import replace

from deputy.chat import AssistantMessage, ChatMessage, ToolCall, ToolResult, UserMessage
from deputy.faults import Json
from deputy.nesting import shallow
from deputy.redaction import redact_json

NOT_RUN = "This call has no result: it was waiting for the user's confirmation, or the turn was interrupted."


def repaired(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Puts each call's result straight after it, as providers insist, and drops what is empty or orphaned."""
    unclaimed: dict[str, ToolResult] = {}
    backwards: list[ChatMessage] = []
    for message in reversed(messages):  # so that a reused call id finds its nearest result
        if isinstance(message, ToolResult):
            unclaimed[message.call_id] = message
        elif isinstance(message, UserMessage):
            backwards.append(message)
        elif message.calls:
            for call in reversed(message.calls):
                backwards.append(unclaimed.pop(call.id, ToolResult(call.id, call.name, NOT_RUN, True)))
            backwards.append(replace(message, calls=tuple(map(_well_formed, message.calls))))
        elif message.text.strip():
            backwards.append(message)
    return backwards[::-1]


def with_secrets_hidden(reply: AssistantMessage) -> AssistantMessage:
    if not reply.calls:
        return reply
    calls = [
        replace(call, arguments=msgspec.json.encode(redact_json(call.arguments or "{}")).decode())
        for call in reply.calls
    ]
    return replace(reply, calls=tuple(map(_well_formed, calls)))


def _well_formed(call: ToolCall) -> ToolCall:
    """Some backends fail for good on a history that holds broken arguments."""
    try:
        msgspec.json.decode(shallow(call.arguments), type=Json)
    except (msgspec.DecodeError, RecursionError):
        return replace(call, arguments="{}")
    return call
