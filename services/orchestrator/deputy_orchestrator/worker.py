"""Takes runs from the queue. A new run, a crashed one and a resent one all go the same way."""

import asyncio
from contextlib import suppress

from deputy.bus import Bus, Conflict
from deputy.faults import Problem, Unavailable
from deputy.keys import borrowed_keys
from deputy.messages.runs import Ending, IsRunning, ListenerLeft, Request, RunRequested
from deputy_orchestrator import turn
from deputy_orchestrator.engine import Workflow
from deputy_orchestrator.journal import Journal
from deputy_orchestrator.run import Run
from deputy_orchestrator.speaker import Speaker

MAX_DELIVERIES = 10
POLL_SECONDS = 0.3
REMEMBER_LEAVING_SECONDS = 600
KEEPS_CRASHING = Problem(500, "ERR_SERVER_ERROR", "This turn was interrupted too many times to go on.")
NOT_CONFIGURED = Problem(
    503,
    "AI_NOT_CONFIGURED",
    "No model is set up. Set AI_MODEL with AI_API_KEY or AI_BASE_URL, or pass --local-model.",
)


class Worker:
    def __init__(self, bus: Bus, speaker: Speaker, workflows: dict[str, Workflow], history: int) -> None:
        self._bus = bus
        self._speaker = speaker
        self._workflows = workflows
        self._history = history
        self._keys = borrowed_keys(bus)
        self._running: dict[str, Run] = {}
        self._left: set[ListenerLeft] = set()  # a client may leave while its run is still queued

    async def is_running(self, question: IsRunning) -> bool:
        return question.run in self._running

    def listener_left(self, notice: ListenerLeft) -> None:
        self._left.add(notice)
        asyncio.get_running_loop().call_later(REMEMBER_LEAVING_SECONDS, self._left.discard, notice)
        for run in self._running.values():
            self._cancel_if_left(run)

    async def handle(self, order: RunRequested, delivery: int) -> None:
        key = await self._keys.get(order.caller.scope)
        request = key.open(order.request, Request)
        may_have_begun = delivery > 1 or order.resent or order.run in self._running
        while True:
            journal = Journal(self._bus, key, order.caller.environment, order.run)
            run = Run(order, request, key, journal, self._bus, self._speaker)
            if may_have_begun:
                await journal.load()
            finished = journal.finish
            # Sending a request again is how a client asks for a failed turn to be tried again.
            is_retry = finished and finished.ending.problem and order.resent and delivery == 1
            if finished and not is_retry:
                return await turn.report(run, request, finished)
            if may_have_begun and await self._runs_elsewhere(order.run):
                await asyncio.sleep(POLL_SECONDS)
                continue
            with suppress(Conflict):
                await self._own(run, delivery, claim=may_have_begun)
                if journal.finish:
                    return await turn.report(run, request, journal.finish)
            may_have_begun = True

    async def _own(self, run: Run, delivery: int, *, claim: bool) -> None:
        self._running[run.order.run] = run
        try:
            self._cancel_if_left(run)
            if claim:
                await run.journal.save()
            if delivery > MAX_DELIVERIES:
                ending = Ending(problem=KEEPS_CRASHING)
            elif workflow := self._workflows.get(run.order.workflow):
                ending = await turn.play(run, workflow, self._history)
            else:
                ending = Ending(problem=NOT_CONFIGURED)
            await turn.finish(run, ending)
        finally:
            del self._running[run.order.run]

    async def _runs_elsewhere(self, run: str) -> bool:
        with suppress(Unavailable):
            return await self._bus.ask(IsRunning(run), patience=POLL_SECONDS)
        return run in self._running

    def _cancel_if_left(self, run: Run) -> None:
        if (listener := run.order.listener) and ListenerLeft(listener.inbox, listener.id) in self._left:
            run.cancel()
