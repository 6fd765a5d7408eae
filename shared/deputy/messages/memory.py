"""To the memory service."""

from msgspec import Struct

from deputy.identity import Scope
from deputy.messages.audit import Entry
from deputy.messages.base import Message, Question


class SealedMessage(Struct, frozen=True):
    step: str  # unique within its run
    content: bytes  # a ChatMessage


class TurnEnded(Message, frozen=True):
    """Audit keeps the entry and memory keeps the messages."""

    subject = "events.turn"

    entry: Entry
    messages: list[SealedMessage]


class StoreTurn(Question[None], frozen=True):
    """Stores a turn now, for a conversation whose next turn must find it."""

    subject = "ask.memory.store"

    turn: TurnEnded


class OpenConversation(Question[int], frozen=True):
    subject = "ask.memory.open"

    scope: Scope
    run: str  # asking again for the same run gives the same conversation
    title: bytes  # sealed
    app: str | None = None


class RecallConversation(Question[list[bytes]], frozen=True):
    """Answered with the newest messages, sealed, oldest first."""

    subject = "ask.memory.recall"

    scope: Scope
    conversation: int
    limit: int
    without_run: str
