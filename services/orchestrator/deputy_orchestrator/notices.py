"""What the server itself says in a chat, and how that is kept from models, which would imitate it."""

import re
from typing import TypeVar

from msgspec.structs import replace

from deputy.chat import AssistantMessage, ChatMessage, SystemMessage, UserMessage
from deputy.codes import find_codes, read_decision, without_codes
from deputy.messages.toolrunner import Plan, Resumed

M = TypeVar("M", bound=ChatMessage | SystemMessage)
_OPENING = "This needs your confirmation."
_WAITING = "This waits for an approver."
_CHANGED = "The data has changed since you were asked."
_PATH = "/api/v1/ai/pending-actions"
_PARTLY_DONE = "A call outside Deputy failed, and the plan stopped there. What came before it stands."
_REVEAL = "To see the new password, once: "
_NOTICE = re.compile(
    rf"^(?:{re.escape(_OPENING)}.*\n+(?:- .*\n+)*To cancel.*\n+To go ahead.*|{re.escape(_REVEAL)}.*"
    rf"|{re.escape(_WAITING)}\n+(?:- .*\n+)*To cancel.*)$",
    re.MULTILINE,
)
_NOT_DONE = {
    "rejected": "Rejected. Nothing was changed.",
    "expired": "The confirmation expired. Nothing was changed.",
    "failed": "The plan could no longer be carried out. Nothing was changed.",
}


def confirmation(plan: Plan, *, again: bool = False) -> str:
    opening = f"{_OPENING} {_CHANGED}" if again else _OPENING
    steps = "\n".join(f"- {line}" for line in plan.summary)
    if not plan.code:
        return f"{_WAITING}\n\n{steps}\n\nTo cancel: `POST {_PATH}/{plan.id}/reject`"
    choices = f"To cancel, reply: reject {plan.code}\n\nTo go ahead, reply: approve {plan.code}"
    return f"{opening}\n\n{steps}\n\n{choices}"


def outcome(resumed: Resumed) -> str | None:
    """What must reach the requester whatever the model goes on to say."""
    if resumed.has_secrets:
        return f"{_REVEAL}`POST {_PATH}/{resumed.plan.id}/reveal`"
    if resumed.status == "failed" and resumed.has_begun:
        return _PARTLY_DONE
    return _NOT_DONE.get(resumed.status)


def out_of_rounds(rounds: int) -> str:
    return f"Stopped at the limit of {rounds} model calls for one turn. Send another message to go on."


def without_notices(messages: list[M]) -> list[M]:
    codes = {code for message in messages for code in find_codes(message.text)}
    if not codes and not any(_WAITING in message.text for message in messages):
        return messages
    kept: list[M] = []
    for message in messages:
        if isinstance(message, UserMessage) and read_decision(message.text):
            continue
        text = (
            _NOTICE.sub("", message.text).strip() if isinstance(message, AssistantMessage) else message.text
        )
        kept.append(replace(message, text=without_codes(text, codes)))
    return kept
