"""A run's events as the stream that Wolf's console reads."""

import time
from typing import Any

import msgspec
from starlette.responses import Response

from deputy.chat import AssistantMessage, ChatMessage, ToolCall, ToolResult, UserMessage
from deputy.faults import Json
from deputy.messages.runs import Asked, Ended, Ending, Said, Words
from deputy.messages.toolrunner import Plan
from deputy.shapes import Named, tagged
from deputy_gateway.following import Accepted, Event, Restarted
from deputy_gateway.turns import Rendering
from deputy_gateway.web import frame
from deputy_gateway.wolf.messages import CALL, MESSAGE, TOKEN_USAGE, token_usage, wolf_call, wolf_message

_UNFINISHED = {"role": "assistant", "content": []}
_UPDATES: dict[str, Json] = {
    "text_start": {},
    "text_delta": {"delta": str},
    "text_end": {"content": str},
    "toolcall_start": {},
    "toolcall_delta": {"delta": str},
    "toolcall_end": {"toolCall": CALL},
}
_EVENTS: dict[str, Json] = {
    "session_created": {"sessionId": int},
    "agent_start": {},
    "message_start": {"message": MESSAGE},
    "message_update": {"message": Json, "event": tagged("type", _UPDATES, contentIndex=int)},
    "message_end": {"message": MESSAGE},
    "tool_execution_start": {"toolCallId": str, "toolName": str, "args": Any},
    "tool_execution_end": {"toolCallId": str, "toolName": str, "isError": bool},
    "error": {"error": str},
    "done": {"tokenUsage": TOKEN_USAGE, "pendingAction?": Plan, "revealAction?": str},
}
WOLF_EVENT = Named("WolfChatEvent", tagged("type", _EVENTS))


class WolfStream(Rendering):
    """An update carries only what is new, where Wolf repeats the whole message. Reasoning is left out."""

    def __init__(self, question: str | None, new_session: int | None) -> None:
        self._is_mid_message = False
        self._opening: list[Json] = [
            *([{"type": "session_created", "sessionId": new_session}] if new_session else []),
            {"type": "agent_start"},
            *(_start_and_end(UserMessage(question)) if question else ()),
        ]
        self._has_question = bool(question)

    def frames(self, event: Event) -> bytes:
        return b"".join(map(frame, self._render(event)))

    def whole(self, ending: Ending) -> Response | None:
        return None

    def _render(self, event: Event) -> list[Json]:
        match event:
            case Accepted():
                return self._opening
            case Asked(text) if not self._has_question:
                return _start_and_end(UserMessage(text))
            case Words(reasoning=False):
                start = [] if self._is_mid_message else [_assistant_start(), _update("text_start", 0)]
                self._is_mid_message = True
                return [*start, _update("text_delta", 0, delta=event.text)]
            case Said(message=AssistantMessage() as message):
                start = [] if self._is_mid_message else [_assistant_start()]
                self._is_mid_message = False
                return [*start, *_assistant_end(message)]
            case Said(message=ToolResult() as result):
                return _tool_events(result, event.answers)
            case Restarted():
                self._is_mid_message = False  # a second message_start replaces the unfinished message
            case Ended(ending):
                self.is_over = True
                return [_last_event(ending)]
        return []


def _assistant_start() -> Json:
    return {"type": "message_start", "message": wolf_message(AssistantMessage(), time.time())}


def _assistant_end(message: AssistantMessage) -> list[Json]:
    events = [_update("text_end", 0, content=message.text)] if message.text else []
    for index, call in enumerate(message.calls, len(events)):
        events += [
            _update("toolcall_start", index),
            _update("toolcall_delta", index, delta=call.arguments),
            _update("toolcall_end", index, toolCall=wolf_call(call)),
        ]
    return [*events, {"type": "message_end", "message": wolf_message(message, time.time())}]


def _tool_events(result: ToolResult, call: ToolCall | None) -> list[Json]:
    which = {"toolCallId": result.call_id, "toolName": result.name}
    return [
        {"type": "tool_execution_start", **which, "args": msgspec.Raw(call.arguments if call else "{}")},
        {"type": "tool_execution_end", **which, "isError": result.is_error},
        *_start_and_end(result),
    ]


def _last_event(ending: Ending) -> Json:
    if problem := ending.problem:
        is_bare = problem.code == "ERR_SESSION_NOT_FOUND"
        return {
            "type": "error",
            "error": "SESSION_NOT_FOUND" if is_bare else f"{problem.code}: {problem.message}",
        }
    done: Json = {"type": "done", "tokenUsage": token_usage(ending.usage)}
    if ending.plan:
        done["pendingAction"] = ending.plan
    if ending.secrets_in:
        done["revealAction"] = ending.secrets_in
    return done


def _update(kind: str, index: int, **fields: object) -> Json:
    return {
        "type": "message_update",
        "message": _UNFINISHED,
        "event": {"type": kind, "contentIndex": index, **fields},
    }


def _start_and_end(message: ChatMessage) -> list[Json]:
    shaped = wolf_message(message, time.time())
    return [{"type": "message_start", "message": shaped}, {"type": "message_end", "message": shaped}]
