"""What a running node can see and do."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from deputy.chat import AssistantMessage, ToolResult, Usage
from deputy.faults import Fault, Json
from deputy.messages.runs import CallRun
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.discussion.timestamps import time_context
from deputy.workflows.node import Node
from deputy.workflows.remembering import Memory
from deputy.workflows.templates import Data, Parts, Template, Unknown, text_of
from deputy.workflows.transcript import Entry
from deputy.workflows.variables import CLOCK, CONVERSATION, View
from deputy.workflows.workflow import Workflow

if TYPE_CHECKING:
    from deputy.workflows.library import Shelf
    from deputy.workflows.nodes.agents import Agent
    from deputy.workflows.nodes.models import Generation

log = logging.getLogger(__name__)
MAX_TEXT = 400_000_000  # characters


@dataclass
class TextBudget:
    """What a run's templates read and write. It is counted before a join can fill memory."""

    spent: int = 0

    def spend(self, characters: int) -> None:
        self.spent += characters
        if self.spent > MAX_TEXT:
            message = f"The run was stopped at its limit of {MAX_TEXT:,} characters (for its templates)."
            raise Fault(422, "ERR_BUDGET_EXCEEDED", message)


class Host(Protocol):
    """The run that a workflow plays in. It journals what it does, so asking again repeats nothing."""

    @property
    def began(self) -> datetime: ...

    async def play(
        self, workflow: Workflow, frame: "Frame", *, overrides: Mapping[str, Template] | None = None
    ) -> object:
        """Returns the output of the workflow's responder."""

    @property
    def memory(self) -> Memory: ...

    async def once(self, scope: "Scope", work: Callable[[], Awaitable[Any]]) -> Any:
        """Journals a JSON value, so that a replay sees what the first run saw."""

    def afford(self, nodes: int) -> None:
        """Raises unless the run may play that many more."""

    async def generate(self, scope: "Scope", call: "Generation") -> AssistantMessage: ...

    async def converse(self, scope: "Scope", agent: "Agent", instructions: str, prompt: str) -> str: ...

    async def call_tool(self, scope: "Scope", name: str, arguments: Json) -> ToolResult:
        """One of Deputy's tools, as the user and through the gate."""

    async def perform(
        self, scope: "Scope", operation: str, arguments: Json, *, effect: bool, seconds: float = 0
    ) -> Any:
        """An operation that an author wrote as a node. Returns its result, or raises its Fault."""

    def lock(self, scope: "Scope", name: str) -> AbstractAsyncContextManager[None]: ...


@dataclass
class Context:
    """What a workflow shares with the workflows that it runs."""

    host: Host
    shelf: "Shelf"
    conversation: list[Entry]  # nodes may edit it in place
    discussion: str = ""
    tools: Sequence[Json] = ()  # the client's: {name, description, parameters}
    tool_choice: str | Json | None = None
    thread: Thread | None = None  # if there is a discussion
    text: TextBudget = field(default_factory=TextBudget)


@dataclass
class Floor:
    """Where a node stands in the whole run. The right to speak passes down from responder to responder."""

    speaks: bool = False  # its output is the client's answer
    earlier: Sequence[asyncio.Task[object]] = ()  # nodes that must succeed before a word is said
    more_follows: bool = False  # nodes remain to be run after it

    @property
    def is_free(self) -> bool:
        return all(task.done() and not task.cancelled() and not task.exception() for task in self.earlier)

    async def wait(self) -> None:
        for task in self.earlier:
            await asyncio.shield(task)


@dataclass
class Frame:
    """One playing of a workflow."""

    context: Context
    path: str = ""  # unique in the run, and the same in every replay
    depth: int = 0
    given: Json = field(default_factory=dict)  # agentNInput, or the category variables
    floor: Floor = field(default_factory=Floor)
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)  # closes when the workflow ends


@dataclass
class Scope:
    frame: Frame
    workflow: Workflow
    node: Node
    path: str
    outputs: Json  # agentNOutput
    floor: Floor
    is_responder: bool = False  # of its own workflow
    view: View | None = None
    input: dict[str, list[Parts]] = field(default_factory=dict)  # for the run's trace
    usage: Usage = field(default_factory=Usage)
    calls: list[CallRun] = field(default_factory=list)
    steps: int = 0

    @property
    def context(self) -> Context:
        return self.frame.context

    @property
    def host(self) -> Host:
        return self.frame.context.host

    @property
    def shelf(self) -> "Shelf":
        return self.frame.context.shelf

    def next_step(self) -> str:
        """A name in the journal. A node must take its steps in the same order every time."""
        self.steps += 1
        return f"{self.path}_s{self.steps}"

    @contextmanager
    def naming(self, label: str) -> Iterator[None]:
        """Names the steps inside by `label`: for those that a replay may skip, or take in another order."""
        outer, self.steps = (self.path, self.steps), 0
        self.path = f"{self.path}_n{hashlib.sha256(label.encode()).hexdigest()[:12]}"
        try:
            yield
        finally:
            self.path, self.steps = outer

    async def play(
        self,
        workflow: Workflow,
        inputs: Sequence[object] = (),
        *,
        responds: bool = False,
        context: Context | None = None,
        overrides: Mapping[str, Template] | None = None,
    ) -> object:
        """Runs a child. If it `responds`, its answer is this node's output, and may stream to the client."""
        given = {f"agent{number}Input": value for number, value in enumerate(inputs, 1)}
        return await self.host.play(workflow, self.child(given, responds, context), overrides=overrides)

    def child(self, given: Json, responds: bool, context: Context | None) -> Frame:
        floor = self.floor if responds else Floor(earlier=self.floor.earlier)
        return Frame(context or self.context, f"{self.next_step()}_", self.frame.depth + 1, given, floor)

    def render(self, template: Template) -> str:
        return text_of(self.parts(template))

    def render_all(self, value: Any) -> Any:
        """Every template inside lists and objects."""
        if isinstance(value, dict):
            return {key: self.render_all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.render_all(item) for item in value]
        return self.render(value) if isinstance(value, Template) else value

    def parts(self, template: Template) -> Parts:
        """Rendered, with the author's text still told apart from data."""
        if not template:
            return []
        try:
            parts = template.jinja(self.look_up) if self.node.jinja2 else template.format(self._paid_for)
        except Unknown as name:
            log.info("%s: %s is left as written: there is no %r", self.workflow.file, template.field, name)
            self.input["unknownVariable"], parts = [[str(name)]], template.parts
        self.context.text.spend(sum(map(_length, parts)))
        self.input.setdefault(template.field, []).append(parts)
        return parts

    def _paid_for(self, name: str) -> object:
        self.context.text.spend(_length(found := self.look_up(name)))
        return found

    def early_value(self, name: str) -> object:
        return self.workflow.early_value(name, self.frame.given, self.shelf.profile)

    def look_up(self, name: str) -> object:
        context = self.context
        for values in (self.frame.given, self.outputs):
            if name in values:
                return Data(values[name])
        if name in CONVERSATION:
            view = self.view or View(context.conversation, self.node, self.shelf.profile)
            return Data(view.variable(name))
        if name in ("Discussion_Id", "time_context_summary"):
            return Data(context.discussion if name == "Discussion_Id" else time_context(context.thread))
        if name in self.workflow.variables:
            return self.workflow.variables[name]
        if name in CLOCK:
            return CLOCK[name](self.host.began)
        return self.shelf.profile.userWideWorkflowVariables[name]


def _length(part: object) -> int:
    return len(str(part.value if isinstance(part, Data) else part))
