"""A turn that stops for a client's tool comes back without Deputy's own calls, which no client is shown.

A model would make them again. So they are journalled, and the id of the client's call names the run.
"""

import re

import msgspec
from cryptography.exceptions import InvalidTag
from msgspec.structs import replace

from deputy.chat import AssistantMessage, ChatMessage, ToolCall, ToolResult, UserMessage
from deputy_orchestrator.journal import Journal, Outcome, Shown
from deputy_orchestrator.run import Run

MAX_HANDOVERS = 32  # each costs a read
_STEP = "handover"
_MARKED = re.compile(r"call_([0-9a-f]{24})_own")


def handed_over(run: Run, calls: tuple[ToolCall, ...], rounds: list[ChatMessage]) -> tuple[ToolCall, ...]:
    """The client's calls, as it gets them. `rounds` are the replies and results that led to them."""
    answered = {step.call_id for step in rounds if isinstance(step, ToolResult)}
    if not answered or run.order.conversation is not None:  # a conversation stores every call
        return calls
    own: list[Shown] = []
    for step in rounds:
        if isinstance(step, ToolResult):
            own.append(step)
        elif isinstance(step, AssistantMessage):  # whose text the client has
            own.append(AssistantMessage(calls=tuple(call for call in step.calls if call.id in answered)))
    run.journal.note(_STEP, Outcome(msgspec.json.encode(own)))
    return (replace(calls[0], id=f"call_{run.order.run}_own"), *calls[1:])


async def with_own_calls(run: Run, messages: list[ChatMessage]) -> list[ChatMessage]:
    """Puts back those that were made since the person last spoke."""
    restored, runs_read = messages.copy(), 0
    for position in reversed(range(len(messages))):
        if isinstance(message := messages[position], UserMessage) or runs_read == MAX_HANDOVERS:
            break
        calls = message.calls if isinstance(message, AssistantMessage) else ()
        if marked := next(filter(None, (_MARKED.fullmatch(call.id) for call in calls)), None):
            restored[position:position] = await _kept_by(marked[1], run)
            runs_read += 1
    return restored


async def _kept_by(earlier: str, run: Run) -> list[Shown]:
    journal = Journal(run.bus, run.content_key, run.order.caller.environment, earlier)
    try:
        await journal.load()
    except InvalidTag:  # someone else's
        return []
    kept = journal.asides.get(_STEP)
    return msgspec.json.decode(kept.data, type=list[Shown]) if isinstance(kept, Outcome) else []
