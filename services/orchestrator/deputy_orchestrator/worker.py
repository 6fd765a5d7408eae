"""Takes runs from the queue. A new run, a crashed one and a resent one all go the same way."""

import asyncio
import time
from contextlib import suppress

from deputy import logs
from deputy.bus import Conflict
from deputy.bus.consumers import Later
from deputy.faults import ERASED, Fault, Problem
from deputy.identity import Scope
from deputy.keys import borrowed_keys
from deputy.messages.privacy import UserErased
from deputy.messages.runs import (
    Ended,
    Ending,
    IsRunning,
    Listener,
    ListenerLeft,
    Request,
    RunRequested,
    StopRun,
)
from deputy_orchestrator import metrics, reporting, turn
from deputy_orchestrator.journal import Journal
from deputy_orchestrator.run import Run
from deputy_orchestrator.runtime import Runtime
from deputy_orchestrator.speaker import Speaker
from deputy_orchestrator.turn import POLL_SECONDS, is_running

MAX_DELIVERIES = 10
RETURN_SECONDS = 5  # how long a conversation's turn goes on unheard, so that a reloaded page can find it
REMEMBER_SECONDS = 600
RETRY_SECONDS = (2, 20, 120)  # between tries of work that nobody waits for
KEEPS_CRASHING = Problem(500, "ERR_SERVER_ERROR", "This turn was interrupted too many times to go on.")
Notice = ListenerLeft | StopRun | UserErased


class Worker:
    def __init__(self, runtime: Runtime, speaker: Speaker) -> None:
        self._runtime = runtime
        self._bus = runtime.bus
        self._speaker = speaker
        self._keys = borrowed_keys(runtime.bus)
        self._running: dict[str, Run] = {}
        self._heard: dict[Notice, float] = {}  # any may come while the run is still queued
        metrics.RUNNING.set_function(lambda: len(self._running))
        metrics.MAX_RUNS.set(runtime.settings.max_runs)

    async def is_running(self, question: IsRunning) -> bool:
        if question.run not in self._running:  # a request that is sent twice at once may ask before it begins
            await asyncio.sleep(POLL_SECONDS * 2 / 3)
        if (run := self._running.get(question.run)) and question.listener:
            run.join(question.listener)
        return run is not None

    def hear(self, notice: Notice) -> None:
        self._heard[notice] = time.monotonic()
        asyncio.get_running_loop().call_later(REMEMBER_SECONDS, self._heard.pop, notice, None)
        for run in self._running.values():
            self._cancel_if_unwanted(run)

    def hear_erasure(self, notice: UserErased) -> None:
        self._keys.drop(notice)
        self._runtime.notes.forget_where(lambda collection: notice.covers(collection.scope))
        self.hear(notice)

    async def handle(self, order: RunRequested, delivery: int) -> None:
        logs.RUN.set(order.run)
        try:
            await self._take(order, delivery)
        except Fault as fault:
            if fault.problem.code != ERASED:
                raise
            if order.listener:
                self._speaker.say(order.listener, Ended(Ending(problem=fault.problem)), urgent=True)

    async def _take(self, order: RunRequested, delivery: int) -> None:
        key = await self._keys.get(order.caller.scope)
        request, last_seen = key.open(order.request, Request), time.monotonic()
        may_have_begun = delivery > 1 or order.resent or order.run in self._running
        while not (
            order.only_watches
            and (self._left_at(order.listener) or time.monotonic() - last_seen > REMEMBER_SECONDS)
        ):
            if may_have_begun and await is_running(self._bus, order.run, order.listener):
                last_seen = time.monotonic()
                await asyncio.sleep(POLL_SECONDS)
                continue
            journal = Journal(self._bus, key.keyed(request.secret), order.caller.environment, order.run)
            run = Run(order, request, key, journal, self._bus, self._speaker)
            if may_have_begun:
                await journal.load()
            if order.only_watches and (finish := journal.answer[0] if journal.answer else journal.finish):
                run.show_steps()
                return run.tell(Ended(finish.ending, len(run.shown)), urgent=True)
            if not order.only_watches and order.run not in self._running:
                with suppress(Conflict):
                    return await self._own(run, delivery, claim=may_have_begun)
            may_have_begun = True
        return None

    async def _own(self, run: Run, delivery: int, *, claim: bool) -> None:
        order, finished = run.order, run.journal.finish
        self._running[order.run] = run
        try:
            await reporting.report_answer(run)
            # Sending a request again is how a client asks for a failed turn to be tried again.
            is_retry = order.resent and delivery == 1 and not (order.is_reminder or run.journal.answer)
            if not finished or (finished.ending.problem and is_retry):
                self._cancel_if_unwanted(run)
                if claim:
                    await run.journal.save()
                ending = await self._play(run, delivery)
                await _put_off_if_passing(run, ending, delivery)
                finished = await reporting.finish(run, ending)
            await reporting.report(run, finished)
        finally:
            del self._running[order.run]

    async def _play(self, run: Run, delivery: int) -> Ending:
        if delivery > MAX_DELIVERIES:
            return Ending(problem=KEEPS_CRASHING)
        return await turn.play(run, self._runtime)

    def _left_at(self, listener: Listener | None) -> float | None:
        return self._heard.get(ListenerLeft(listener.inbox, listener.id)) if listener else None

    def _cancel_if_unwanted(self, run: Run) -> None:
        """A run that was begun with no listener needs none."""
        order, left = run.order, [self._left_at(listener) or 0 for listener in run.listeners]
        if (
            StopRun(order.run, order.caller.scope) in self._heard
            or UserErased(order.caller.scope) in self._heard
            or UserErased(Scope(order.caller.environment)) in self._heard
        ):
            run.cancel()
        elif order.listener and all(left) and not run.journal.answer:
            wait = max(left) + RETURN_SECONDS - time.monotonic()
            if order.conversation is None or wait <= 0:
                run.cancel()
            else:
                asyncio.get_running_loop().call_later(wait + 0.01, self._cancel_if_unwanted, run)


async def _put_off_if_passing(run: Run, ending: Ending, delivery: int) -> None:
    is_unheard = run.journal.answer or not (run.order.listener or run.order.conversation)
    is_passing = ending.problem and ending.problem.status in (429, 502, 503, 504)
    if is_unheard and is_passing and delivery <= len(RETRY_SECONDS):
        await run.journal.save()
        raise Later(RETRY_SECONDS[delivery - 1])
