"""To and from the orchestrator."""

from msgspec import Struct

from deputy.chat import AssistantMessage, ChatMessage, Stop, ToolCall, ToolResult, Usage
from deputy.codes import Decision
from deputy.faults import Problem
from deputy.identity import Caller
from deputy.messages.base import Message, Question
from deputy.messages.toolrunner import Plan

ASSISTANT = "assistant"
TITLE = "deputy.title"  # Deputy's own, and not offered as a model


class Request(Struct, frozen=True, omit_defaults=True):
    """What a run was asked. It travels and rests sealed."""

    messages: list[ChatMessage] = []
    instructions: str = ""  # the client's system text
    options: bytes = b"{}"  # JSON: sampling settings and client tools, under OpenAI's names
    resumes: Decision | str | None = None  # a plan to decide, or the id of a decided one


class Listener(Struct, frozen=True, array_like=True):
    inbox: str  # one for each gateway replica
    id: int
    live: bool  # wants words as they come, not only whole messages


class RunRequested(Message, frozen=True):
    subject = "runs"

    run: str
    workflow: str
    caller: Caller
    ip: str
    request: bytes
    listener: Listener | None = None
    conversation: int | None = None
    resent: bool = False
    only_watches: bool = False  # adds its listener to a run that someone else began


class Words(Struct, frozen=True, array_like=True, tag=1):
    step: int  # the position of the message in the run
    offset: int  # how much of its text, or its reasoning, came before
    text: str
    reasoning: bool = False


class Said(Struct, frozen=True, array_like=True, tag=2):
    """A whole message. Secret arguments are already hidden."""

    step: int
    message: AssistantMessage | ToolResult
    answers: ToolCall | None = None  # the call that a result belongs to


class Ending(Struct, frozen=True, omit_defaults=True):
    stop: Stop = "stop"
    usage: Usage = Usage()
    problem: Problem | None = None
    plan: Plan | None = None  # waits for a decision
    secrets_in: str | None = None  # the executed plan whose new passwords can be revealed
    client_calls: tuple[ToolCall, ...] = ()
    wrote: bool = False
    version: int = 0


class Ended(Struct, frozen=True, array_like=True, tag=3):
    ending: Ending


class Asked(Struct, frozen=True, array_like=True, tag=4):
    """For a listener that joins late."""

    text: str


RunEvent = Words | Said | Ended | Asked


class RunEvents(Message, frozen=True):
    """Sent to one gateway's inbox: events of several runs, each with its listener's id."""

    subject = "tell.words"

    events: list[tuple[int, RunEvent]]


class ListenerLeft(Message, frozen=True):
    subject = "tell.left"

    inbox: str
    id: int


class StopRun(Message, frozen=True):
    subject = "tell.stop"

    run: str


class IsRunning(Question[bool], frozen=True):
    """Put to every worker. Only one that has the run answers, and from then on speaks to the listener."""

    subject = "ask.orchestrator.running"

    run: str
    listener: Listener | None = None


class Offer(Struct, frozen=True):
    workflows: list[str]
    not_configured: Problem | None


class GetOffer(Question[Offer], frozen=True):
    subject = "ask.orchestrator.offer"
