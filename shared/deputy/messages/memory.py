"""To the memory service. Someone else's conversation looks like one that does not exist."""

from msgspec import Struct

from deputy.chat import Usage
from deputy.faults import Fault
from deputy.identity import Caller, Scope
from deputy.messages.audit import Audited
from deputy.messages.base import Message, Question
from deputy.messages.runs import ASSISTANT


def no_such_conversation() -> Fault:
    return Fault(404, "ERR_SESSION_NOT_FOUND", "You have no such conversation.")


class SealedMessage(Struct, frozen=True):
    step: str  # unique within its run
    content: bytes  # a ChatMessage


class TurnEnded(Message, frozen=True):
    """Audit keeps the event and memory keeps the messages."""

    subject = "events.turn"
    addressed_to = "{environment}"

    event: Audited
    messages: list[SealedMessage]
    trace: bytes = b""  # sealed
    turn: str | None = None  # the client's name for it


class GetTrace(Question[bytes], frozen=True):
    """Answered with a sealed Trace."""

    subject = "ask.memory.trace"

    scope: Scope
    run: str


class ListTraces(Question[dict[str, bytes]], frozen=True):
    """Answered with sealed Traces by run, the newest first."""

    subject = "ask.memory.traces"

    scope: Scope
    limit: int


class Conversation(Struct, frozen=True):
    id: int
    title: bytes  # sealed
    app: str | None
    created: int
    updated: int
    turns: list[str]  # the run that is active, then those that wait
    extracted: int = 0  # when it was last read for memories
    user: int = 0
    agent: str = ASSISTANT
    metadata: bytes = b""  # sealed JSON


class StoredMessage(Struct, frozen=True):
    id: int
    run: str
    at: int
    content: bytes
    turn: str | None = None
    spent: Usage | None = None  # by its whole turn, if it is the last of one


class OpenConversation(Question[Conversation], frozen=True):
    subject = "ask.memory.open"

    caller: Caller
    ip: str
    request: str  # asking again for the same request gives the same conversation
    title: bytes
    app: str | None = None
    agent: str = ASSISTANT
    metadata: bytes = b""


class ListConversations(Question[tuple[list[Conversation], int]], frozen=True):
    """Answered with a page, latest first, and the total."""

    subject = "ask.memory.list"

    scope: Scope
    skip: int
    limit: int
    agent: str | None = None
    only: list[int] | None = None


class GetConversation(Question[Conversation], frozen=True):
    subject = "ask.memory.get"

    scope: Scope
    conversation: int


class FindConversation(Question[Conversation], frozen=True):
    """Anyone's. Whoever asks must check the reader's rights."""

    subject = "ask.memory.find"

    environment: str
    conversation: int


class GetTitles(Question[dict[int, bytes]], frozen=True):
    subject = "ask.memory.titles"

    scope: Scope
    conversations: list[int]


class GetUnread(Question[tuple[int, list[StoredMessage]] | None], frozen=True):
    """Answered with the latest idle conversation that has messages not yet read for memories, and those."""

    subject = "ask.memory.unread"

    scope: Scope
    but: tuple[int, ...]


class MarkRead(Question[None], frozen=True):
    subject = "ask.memory.mark"

    scope: Scope
    conversation: int
    message: int | None  # the last that was read; none if the model could make nothing of them


class ChangeConversation(Question[Conversation], frozen=True):
    subject = "ask.memory.change"

    scope: Scope
    conversation: int
    title: bytes | None = None
    metadata: bytes | None = None


class DeleteConversation(Question[None], frozen=True):
    subject = "ask.memory.delete"

    scope: Scope
    conversation: int


class ListMessages(Question[tuple[list[StoredMessage], int]], frozen=True):
    """Answered with a page, oldest first, and the total."""

    subject = "ask.memory.messages"

    scope: Scope
    conversation: int
    skip: int
    limit: int
    turn: str | None = None
    newest_first: bool = False


class AddMessage(Question[StoredMessage], frozen=True):
    subject = "ask.memory.add"

    scope: Scope
    conversation: int
    request: str  # asking again for the same request adds nothing
    content: bytes


class BeginTurn(Question[list[bytes] | str], frozen=True):
    """Joins the conversation's queue. Answered with its newest messages, or with the run to wait for."""

    subject = "ask.memory.begin"

    scope: Scope
    conversation: int
    run: str
    limit: int
    lost: str | None = None  # a run ahead of it that no worker has
    position: int | None = None  # of its journal, which tells a retry from a question that was held up


class StoreTurn(Question[None], frozen=True):
    """Stores a turn now, and lets the conversation's next turn begin."""

    subject = "ask.memory.store"

    turn: TurnEnded
