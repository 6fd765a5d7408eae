"""One run in one worker: what nodes use to call models and tools, durably."""

import asyncio
import time
from dataclasses import dataclass

from msgspec import Struct
from prometheus_client import Counter, Histogram

from deputy import telemetry
from deputy.bus import Bus
from deputy.chat import AssistantMessage, ToolCall, ToolResult
from deputy.faults import Fault, Problem
from deputy.messages.runs import Asked, Listener, Request, RunEvent, RunRequested, Said, Words
from deputy.messages.toolrunner import HoldCalls, Origin, Plan, RunCalls
from deputy.sealing import Key
from deputy_orchestrator.history import with_secrets_hidden
from deputy_orchestrator.journal import Journal, Step
from deputy_orchestrator.models.base import Backend, Draft, Prompt
from deputy_orchestrator.speaker import Speaker

MODEL_SECONDS = Histogram(
    "deputy_model_call_seconds",
    "Model calls",
    ["model", "outcome"],
    buckets=(0.1, 0.5, 1, 2, 5, 10, 30, 60, 120),
)
CANCELLED = Problem(499, "ERR_CANCELLED", "The answer was stopped before it was complete.")
TOKENS = Counter("deputy_model_tokens", "Tokens used", ["model", "direction"])


class Checkpoint(Struct, frozen=True):
    """All that a later run needs to go on from a held plan."""

    request: Request
    steps: dict[str, Step]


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
        self.origin = Origin(order.caller.credential, order.run, order.workflow, order.ip, order.conversation)
        self.inherited: dict[str, Step] = {}  # from the run that was held
        self.version = 0  # of the directory, after this run's last call
        self.shown: dict[str, Step] = {}  # this run's steps, with secrets hidden
        self.listeners = {order.listener} if order.listener else set()
        self.is_cancelled = False
        self.draft: Draft | None = None  # the reply being written, or the one that was cut short
        self._question = self.request.messages[-1].text if self.request.messages else None
        self._model_call: asyncio.Timeout | None = None

    def recall(self, name: str) -> Step | None:
        return self.journal.steps.get(name) or self.inherited.get(name)

    def cancel(self) -> None:
        """Stops the model. A tool call is never cut short."""
        self.is_cancelled = True
        if self._model_call and not self._model_call.expired():
            self._model_call.reschedule(0)

    def join(self, listener: Listener) -> None:
        """Brings a late listener up to date."""
        if listener in self.listeners:
            return
        self.listeners.add(listener)
        events: list[RunEvent] = [] if self._question is None else [Asked(self._question)]
        events += [self._said(position, step) for position, step in enumerate(self.shown.values())]
        if self.draft and listener.live:
            parts = ((self.draft.reasoning, True), (self.draft.text, False))
            events += [
                Words(len(self.journal.steps), 0, text, reasoning) for text, reasoning in parts if text
            ]
        for event in events:
            self.speaker.say(listener, event, urgent=True)

    async def ask_model(self, name: str, backend: Backend, prompt: Prompt) -> AssistantMessage:
        self.draft = draft = Draft(self._on_words)
        started, outcome = time.monotonic(), "failed"
        with telemetry.model_span(backend.model) as span:
            try:
                await self._unless_cancelled(backend, prompt, draft)
                reply = draft.finished(prompt, backend, f"call_{self.order.run}_{name}")
                if reply.stop == "stop" and not reply.text.strip():
                    raise Fault(
                        502, "AI_EMPTY_RESPONSE", "The model returned no content. Check the AI_* settings."
                    )
                outcome = "ok"
            finally:
                MODEL_SECONDS.labels(backend.model, outcome).observe(time.monotonic() - started)
                if draft.accepted:
                    spent = draft.spent(prompt)
                    TOKENS.labels(backend.model, "input").inc(spent.input)
                    TOKENS.labels(backend.model, "output").inc(spent.output)
                    telemetry.record_reply(span, backend.provider, spent.input, spent.output)
                    if outcome != "ok":
                        self.journal.charge(backend.provider, backend.model, spent)
        self.draft = None
        self.journal.note(name, reply)
        if reply.calls:  # a call is journalled before it is sent
            await self.save()
        return reply

    async def call_tools(self, calls: list[ToolCall]) -> Plan | None:
        """Afterwards each call has a result, unless the gate has made a plan of some."""
        while missing := [call for call in calls if not self.recall(call.id)]:
            ran = await self.bus.ask(RunCalls(self.origin, missing))
            self.version = ran.version
            for result in ran.results:
                self.journal.note(result.call_id, result)
            self.show_steps()
            if held := missing[len(ran.results) :]:
                checkpoint = self.key.seal(Checkpoint(self.request, self.inherited | self.journal.steps))
                if plan := await self.bus.ask(HoldCalls(self.origin, held, checkpoint)):
                    return plan
        return None

    def notify(self, name: str, text: str) -> None:
        """Adds a message in the server's own voice."""
        if name not in self.journal.steps:
            self.journal.note(name, AssistantMessage(text))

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

    def _said(self, position: int, step: Step) -> Said:
        return Said(position, step, self._call_of(step) if isinstance(step, ToolResult) else None)

    async def _unless_cancelled(self, backend: Backend, prompt: Prompt, draft: Draft) -> None:
        try:
            async with asyncio.timeout(None) as self._model_call:
                if not self.is_cancelled:
                    return await backend.write(prompt, draft)
        except TimeoutError:
            if not self.is_cancelled:
                raise
        finally:
            self._model_call = None
        raise Fault.of(CANCELLED)

    def _on_words(self, text: str, offset: int, reasoning: bool) -> None:
        self.tell(Words(len(self.journal.steps), offset, text, reasoning), urgent=not offset)

    def _call_of(self, result: ToolResult) -> ToolCall | None:
        for step in reversed([*self.inherited.values(), *self.journal.steps.values()]):
            if isinstance(step, AssistantMessage):
                for position, call in enumerate(step.calls):
                    if call.id == result.call_id:
                        return with_secrets_hidden(step).calls[position]
        return None
