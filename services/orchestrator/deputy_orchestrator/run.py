"""One run in one worker: what nodes use to call models and tools, durably."""

import asyncio
import time
from dataclasses import dataclass

from msgspec import Struct
from prometheus_client import Counter, Histogram

from deputy import telemetry
from deputy.bus import Bus
from deputy.chat import AssistantMessage, ToolCall, ToolResult
from deputy.faults import Fault
from deputy.messages.runs import Request, RunEvent, RunRequested, Said, Words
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
        self._cancelled = False
        self._model_call: asyncio.Timeout | None = None

    def recall(self, name: str) -> Step | None:
        return self.journal.steps.get(name) or self.inherited.get(name)

    def cancel(self) -> None:
        """Stops the model. A tool call is never cut short."""
        self._cancelled = True
        if self._model_call and not self._model_call.expired():
            self._model_call.reschedule(0)

    async def ask_model(self, name: str, backend: Backend, prompt: Prompt) -> AssistantMessage:
        draft, started, outcome = Draft(self._on_words), time.monotonic(), "failed"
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
                        self.journal.spent += spent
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
            if isinstance(step, ToolResult):
                said = Said(len(self.shown), step, self._call_of(step))
            else:
                said = Said(len(self.shown), with_secrets_hidden(step))
            self.shown[name] = said.message
            self.tell(said)

    def tell(self, event: RunEvent, *, urgent: bool = False) -> None:
        if self.order.listener:
            self.speaker.say(self.order.listener, event, urgent=urgent)

    async def _unless_cancelled(self, backend: Backend, prompt: Prompt, draft: Draft) -> None:
        try:
            async with asyncio.timeout(None) as self._model_call:
                if not self._cancelled:
                    return await backend.write(prompt, draft)
        except TimeoutError:
            if not self._cancelled:
                raise
        finally:
            self._model_call = None
        raise Fault(499, "ERR_CANCELLED", "The client left before the answer was complete.")

    def _on_words(self, text: str, offset: int, reasoning: bool) -> None:
        if (listener := self.order.listener) and listener.live:
            self.speaker.say(
                listener, Words(len(self.journal.steps), offset, text, reasoning), urgent=not offset
            )

    def _call_of(self, result: ToolResult) -> ToolCall | None:
        for step in reversed([*self.inherited.values(), *self.journal.steps.values()]):
            if isinstance(step, AssistantMessage):
                for position, call in enumerate(step.calls):
                    if call.id == result.call_id:
                        return with_secrets_hidden(step).calls[position]
        return None
