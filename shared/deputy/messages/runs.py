"""To and from the orchestrator."""

from typing import Literal

from msgspec import Struct

from deputy.chat import AssistantMessage, ChatMessage, Stop, SystemMessage, ToolCall, ToolResult, Usage
from deputy.codes import Decision
from deputy.faults import Fault, Problem
from deputy.identity import Caller, Scope
from deputy.messages.base import Message, Question
from deputy.messages.toolrunner import Plan

ASSISTANT = "assistant"
BUILDER = "builder"
OWN = "deputy."  # starts the names of Deputy's own workflows, which are not offered as models
TITLE = f"{OWN}title"
LEARN = f"{OWN}learn"
CALL = f"{OWN}call"  # one tool call from outside a chat. Its options are {tool, arguments, withheld?}
REMEMBER = f"{OWN}remember"


class Request(Struct, frozen=True, omit_defaults=True):
    """What a run was asked. It travels and rests sealed."""

    messages: list[ChatMessage | SystemMessage] = []
    options: bytes = b"{}"  # JSON: sampling settings and client tools, under OpenAI's names
    resumes: Decision | str | None = None  # a plan to decide, or the id of a decided one
    discussion: str = ""
    secret: bytes = b""  # from the caller's API key, for content that only that key may open
    context: bytes = b"{}"  # JSON: the app, object and record that the user is looking at
    skill: str | None = None  # the one skill of the agent's to use
    is_prompt: bool = False  # it came as one text to complete, not as a chat
    is_side_task: bool = False  # a front end's own, such as a title: it gets one plain model call


class Listener(Struct, frozen=True, array_like=True):
    inbox: str  # one for each gateway replica
    id: int
    live: bool  # wants words as they come, not only whole messages


class RunRequested(Message, frozen=True):
    subject = "runs"
    addressed_to = "{environment}"

    run: str
    workflow: str
    caller: Caller
    ip: str
    request: bytes
    listener: Listener | None = None
    conversation: int | None = None
    resent: bool = False
    only_watches: bool = False  # adds its listener to a run that someone else began
    is_reminder: bool = False  # resent by a gateway that missed something, so a failure is told, not retried
    has_secret: bool = False  # in its request
    turn: str | None = None  # the client's name for it

    @property
    def is_shredded(self) -> bool:
        return self.has_secret


class ExpressRunRequested(RunRequested, frozen=True):
    """Overtakes the queue that another environment has filled."""

    subject = "express"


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

    @property
    def outcome(self) -> str:
        if self.problem:
            return "cancelled" if self.problem.status == 499 else "failed"
        return "held" if self.plan else self.stop


class Ended(Struct, frozen=True, array_like=True, tag=3):
    ending: Ending
    steps: int = 0  # how many messages came before it, so that a lost one is missed


class Asked(Struct, frozen=True, array_like=True, tag=4):
    """For a listener that joins late."""

    text: str


RunEvent = Words | Said | Ended | Asked


class RunEvents(Message, frozen=True):
    """Sent to one gateway's inbox: events of several runs, each with its listener's id."""

    subject = "tell.words"
    addressed_to = "{inbox}"

    events: list[tuple[int, RunEvent]]


class ListenerLeft(Message, frozen=True):
    subject = "tell.left"

    inbox: str
    id: int


class StopRun(Message, frozen=True):
    subject = "tell.stop"

    run: str
    scope: Scope  # only its owner may stop a run


class RunBuried(Message, frozen=True):
    """An order went to dead letters. It may be unreadable, so gateways know it by its id on the bus."""

    subject = "tell.buried"

    id: str  # the environment, a dot, and the id that it was published with


class Appended(Message, frozen=True):
    subject = "journal"
    addressed_to = "{environment}.{run}"

    previous: int
    page: bytes  # sealed
    is_answered: bool = False  # the client's turn is over


class TurnsBegun(Message, frozen=True):
    """What one gateway has let through since it last said, by environment and holder of an allowance."""

    subject = "tell.turns"

    gateway: str
    counts: list[tuple[Scope, int]]


class IsRunning(Question[bool], frozen=True):
    """Put to every worker. Only one that has the run answers, and from then on speaks to the listener."""

    subject = "ask.orchestrator.running"

    run: str
    listener: Listener | None = None


class Model(Struct, frozen=True, omit_defaults=True):
    """An agent or a workflow, as clients name it."""

    name: str
    is_listed: bool = True
    refusal: Problem | None = None  # why this caller cannot use it now
    context: int | None = None  # tokens, if its responder's endpoint says
    is_keyed: bool = False  # its content belongs to the caller's API key
    is_workflow: bool = False


class Offer(Struct, frozen=True):
    """What one caller may ask for."""

    models: dict[str, Model]  # by lower-case name
    profiles: list[str] = []
    embedders: list[str] = []

    @property
    def listed(self) -> list[Model]:
        return [model for model in self.models.values() if model.is_listed]

    @property
    def names(self) -> list[str]:
        """As a client's list of models shows them."""
        return [*(model.name for model in self.listed), *self.embedders]

    def resolve(self, given: str) -> Model:
        """With one profile, any other name means its own workflow. With several, a name starts with one."""
        name = folded(given)
        profile = self.profiles[0] if len(self.profiles) == 1 else name.partition(":")[0]
        tried = (
            [name, f"{profile}:{name.rpartition(':')[2]}", profile] if profile in self.profiles else [name]
        )
        if found := next((self.models[name] for name in tried if name in self.models), None):
            return found
        choices = ", ".join(model.name for model in self.listed)
        message = f"There is no model {given[:100]!r}. Choose from: {choices}."
        raise Fault(404, "model_not_found", message, field="model")

    def usable(self, given: str) -> Model:
        if refusal := (model := self.resolve(given)).refusal:
            raise Fault.of(refusal)
        return model

    def workflow(self, given: str | None) -> str | None:
        """The usable workflow of just this name, if any, for a conversation that the server holds."""
        if not (model := self.models.get((given or "").lower())) or not model.is_workflow:
            return None
        if self.usable(model.name).is_keyed:
            why = "This workflow encrypts with an API key. Use it through the OpenAI or Ollama routes."
            raise Fault(409, "ERR_KEYED_WORKFLOW", why, field="agent")
        return model.name


class GetOffer(Question[Offer], frozen=True):
    subject = "ask.orchestrator.offer"

    caller: Caller


class Embedded(Struct, frozen=True):
    model: str  # the embedder's name in the offer
    vectors: list[bytes]  # little-endian 32-bit floats
    tokens: int


class Embed(Question[Embedded], frozen=True):
    subject = "ask.orchestrator.embed"

    id: str
    caller: Caller
    ip: str
    model: str  # an embedding endpoint's name, or its model's
    texts: list[str]
    dimensions: int | None = None


CallOutcome = Literal["ok", "failed", "unfinished"]  # the last for a tool that was held or stopped


class CallRun(Struct, frozen=True):
    """One call that a node made."""

    kind: Literal["model", "tool"]
    name: str
    outcome: CallOutcome
    start: float
    seconds: float
    usage: Usage = Usage()


class NodeRun(Struct, frozen=True, omit_defaults=True):
    """One node in a run's trace."""

    path: str
    workflow: str
    type: str
    title: str
    input: dict[str, str]
    output: str | None
    error: str | None
    start: float  # seconds into the run
    seconds: float
    usage: Usage
    calls: list[CallRun] = []


class Trace(Struct, frozen=True):
    model: str
    outcome: str
    error: Problem | None
    began: int
    usage: Usage
    nodes: list[NodeRun]
    asked: str = ""  # the start of the last message, to tell runs apart


def folded(model: str) -> str:
    """Clients vary a model's case, and Ollama's add a tag."""
    return model.strip().lower().removesuffix(":latest")
