"""One run in one worker: what nodes use to call models and tools, durably."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from deputy import genai
from deputy.bus import Bus
from deputy.chat import AssistantMessage, ToolCall, ToolResult, Usage
from deputy.faults import Fault, Problem
from deputy.messages.base import time_of
from deputy.messages.runs import (
    Asked,
    Ended,
    Ending,
    Listener,
    NodeRun,
    Request,
    RunEvent,
    RunRequested,
    Said,
    Words,
)
from deputy.messages.toolrunner import HoldCalls, Origin, RunCalls
from deputy.sealing import Key
from deputy.workflows.scope import Floor
from deputy_orchestrator import notices
from deputy_orchestrator.history import with_secrets_hidden
from deputy_orchestrator.journal import Journal, Shown, Step
from deputy_orchestrator.metrics import record_call
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.speaker import Speaker

T = TypeVar("T")
CANCELLED = Problem(499, "ERR_CANCELLED", "The answer was stopped before it was complete.")


@dataclass
class TurnOver(genai.Interruption):
    """No further node runs: the turn is now someone else's."""

    ending: Ending


class Checkpoint(Struct, frozen=True):
    """All that a later run needs to go on from a held plan."""

    request: Request
    steps: dict[str, Step]
    workflow: str
    definitions: str
    began: int


@dataclass
class Run:
    order: RunRequested
    request: Request
    key: Key
    journal: Journal
    bus: Bus
    speaker: Speaker

    def __post_init__(self) -> None:
        order = self.order
        secret, credential = self.request.secret, order.caller.credential
        self.content_key = self.key.keyed(secret)  # for what the run leaves behind
        self.origin = Origin(
            credential, order.run, order.workflow, order.ip, order.conversation, secret=secret
        )
        self.workflow, self.definitions, self.began = (
            order.workflow,
            order.caller.definitions,
            time_of(order.run),
        )
        self.origin = replace(self.origin, definitions=self.definitions)
        self.about: dict[str, object] = {}  # for the log
        self.asked = self.request  # which stays as it came
        self.inherited: dict[str, Step] = {}  # from the run that was held
        self.version = 0  # of the directory, after this run's last call
        self.shown: dict[str, Shown] = {}  # this run's reply, with secrets hidden
        self.after_plan: str | None = None  # the one that it went on from
        self.secrets_in: str | None = None  # the plan that it went on from, if that made a password
        self.trace: list[NodeRun] = []
        self.listeners = {order.listener} if order.listener else set()
        self.stopped: Problem | None = None
        self.draft: Draft | None = None  # the reply being written, or the one that was cut short
        self._question = self.request.messages[-1].text if self.request.messages else None
        self._waits: set[asyncio.Timeout] = set()

    def go_on_from(self, held: Checkpoint) -> None:
        self.request, self.inherited = held.request, held.steps
        self.workflow, self.definitions, self.began = held.workflow, held.definitions, held.began
        self.origin = replace(self.origin, workflow=held.workflow, definitions=held.definitions)

    def recall(self, name: str) -> Step | None:
        return self.journal.steps.get(name) or self.journal.asides.get(name) or self.inherited.get(name)

    def cancel(self, why: Problem = CANCELLED) -> None:
        """Stops models and reads. A call that changes something is never cut short."""
        self.stopped = self.stopped or why
        for wait in self._waits:
            if not wait.expired():
                wait.reschedule(0)

    def check_not_stopped(self) -> None:
        if self.stopped:
            raise Fault.of(self.stopped)

    async def unless_stopped(self, work: Callable[[], Awaitable[T]]) -> T:
        self.check_not_stopped()
        wait = asyncio.timeout(None)
        try:
            async with wait:
                self._waits.add(wait)
                return await work()
        except TimeoutError:
            self.check_not_stopped()
            raise
        finally:
            self._waits.discard(wait)

    def join(self, listener: Listener) -> None:
        """Brings a late listener up to date."""
        if listener in self.listeners:
            return
        self.listeners.add(listener)
        events: list[RunEvent] = [] if self._question is None else [Asked(self._question)]
        events += [self._said(position, step) for position, step in enumerate(self.shown.values())]
        events += self._words_so_far() if listener.live else []
        if self.journal.answer and len(self.shown) == len(self.journal.steps):
            events.append(Ended(self.journal.answer[0].ending, len(self.shown)))
        for event in events:
            self.speaker.say(listener, event, urgent=True)

    async def ask_model(
        self, write: Callable[[Draft], Awaitable[None]], call_prefix: str, floor: Floor | None
    ) -> AssistantMessage:
        """With a `floor`, the words are the client's, and are held back until it is free."""

        def on_words(text: str, offset: int, reasoning: bool) -> None:
            if self.draft is not draft:
                if not (floor and floor.is_free):
                    return
                self.draft = draft
                for words in self._words_so_far():
                    self.tell(words, urgent=True)
            self.tell(Words(len(self.journal.steps), offset, text, reasoning), urgent=not offset)

        draft, started, outcome = Draft(on_words), time.monotonic(), "failed"
        with genai.chat_span(self.order.conversation) as span:
            try:
                await self.unless_stopped(lambda: write(draft))
                reply = draft.finished(call_prefix)
                if floor:
                    await floor.wait()
                outcome = "ok"
                genai.record_reply(span, reply.model, reply.stop)
            except BaseException as error:
                if self.stopped == CANCELLED or isinstance(error, asyncio.CancelledError):
                    outcome = "cancelled"
                raise
            finally:
                # A cycle would keep the run, images and all, until the next collection.
                draft.on_words = lambda *_: None
                spent = draft.spent() if draft.accepted else Usage()
                record_call(span, "chat", draft.provider, draft.model, spent, outcome, started)
                if draft.accepted and outcome != "ok":
                    self.journal.charge(draft.provider, draft.model, spent)
        if floor:
            self.draft = None
        return reply

    async def call_tools(
        self, calls: list[ToolCall], *, aside: bool, withheld: Sequence[str] = (), is_authored: bool = False
    ) -> None:
        """Afterwards each call has a result. If the gate makes a plan of some, the turn is over."""
        while missing := [call for call in calls if not self.recall(call.id)]:
            await self.save_if_needed()
            ran = await self.bus.ask(RunCalls(self.origin, missing, [*withheld], is_authored))
            self.version = ran.version
            for result in ran.results:
                self.journal.note(result.call_id, result, aside=aside)
            self.show_steps()
            if not ran.is_busy and (held := missing[len(ran.results) :]):
                steps = self.inherited | self.journal.asides | self.journal.steps
                checkpoint = Checkpoint(self.request, steps, self.workflow, self.definitions, self.began)
                if plan := await self.bus.ask(
                    HoldCalls(
                        self.origin,
                        [call for call in held if call.id not in withheld],
                        self.content_key.seal(checkpoint),
                    )
                ):
                    self.notify("plan", notices.confirmation(plan), plan.id)
                    raise TurnOver(Ending(plan=plan))

    async def save_if_needed(self) -> None:
        """A call is journalled before it is sent, with all that led to it."""
        if not self.journal.is_saved:
            await self.save()

    def notify(self, name: str, text: str, plan: str = "") -> None:
        """Adds a message in the server's own voice."""
        if name not in self.journal.steps:
            self.journal.note(name, AssistantMessage(text, plan=plan))

    async def save(self) -> None:
        await self.journal.save()
        self.show_steps()

    def show_steps(self) -> None:
        for name, step in list(self.journal.steps.items())[len(self.shown) :]:
            self.shown[name] = step if isinstance(step, ToolResult) else with_secrets_hidden(step)
            self.tell(self._said(len(self.shown) - 1, self.shown[name]))

    def tell(self, event: RunEvent, *, urgent: bool = False) -> None:
        for listener in self.listeners:
            if listener.live or not isinstance(event, Words):
                self.speaker.say(listener, event, urgent=urgent)

    def _said(self, position: int, step: Shown) -> Said:
        return Said(position, step, self._call_of(step) if isinstance(step, ToolResult) else None)

    def _words_so_far(self) -> list[Words]:
        parts = ((self.draft.reasoning, True), (self.draft.text, False)) if self.draft else ()
        return [Words(len(self.journal.steps), 0, text, reasoning) for text, reasoning in parts if text]

    def _call_of(self, result: ToolResult) -> ToolCall | None:
        inherited = (
            with_secrets_hidden(s)
            for s in reversed(self.inherited.values())
            if isinstance(s, AssistantMessage)
        )
        replies = (step for step in reversed(self.shown.values()) if isinstance(step, AssistantMessage))
        calls = (call for reply in chain(replies, inherited) for call in reply.calls)
        return next((call for call in calls if call.id == result.call_id), None)
