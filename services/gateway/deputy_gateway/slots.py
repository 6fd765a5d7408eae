"""Limits how many turns are being answered at once, across all gateways."""

import asyncio
from contextlib import AsyncExitStack

from starlette.requests import Request

from deputy.faults import Fault, Problem
from deputy.leases import Leases
from deputy.messages.runs import RunRequested, StopRun
from deputy.settings import ConcurrencySettings
from deputy.tasks import Tasks
from deputy_gateway.backlog import overloaded
from deputy_gateway.web import when_client_leaves

NEVER_BEGAN = Problem(499, "ERR_CANCELLED", "The request was cancelled while it waited for a slot.")


class Slots:
    def __init__(self, leases: Leases, settings: ConcurrencySettings, max_waiting: int) -> None:
        self._leases = leases
        self._size = settings.concurrency if settings.concurrency_level == "wilmer" else 0
        self._patience = settings.concurrency_timeout
        self._max_waiting = max_waiting
        self._freeing = Tasks()
        self._why_cancelled = NEVER_BEGAN
        self._waiting: dict[asyncio.Task[None], StopRun] = {}

    async def take(self, request: Request, order: RunRequested) -> AsyncExitStack:
        """Closing the result frees the slot. The request's body must have been read."""
        held = AsyncExitStack()
        if not self._size or order.only_watches:
            return held
        if len(self._waiting) >= self._max_waiting:
            raise overloaded("slots")
        slot = self._leases.slot("requests", self._size, self._patience)
        taking = asyncio.create_task(held.enter_async_context(slot))
        watcher = when_client_leaves(request.receive, taking.cancel)
        self._waiting[taking] = StopRun(order.run, order.caller.scope)
        try:
            await asyncio.wait([taking])
        finally:
            del self._waiting[taking]
            watcher.cancel()
            taking.cancel()
        if taking.cancelled():
            raise Fault.of(self._why_cancelled)
        taking.result()
        return held

    def free(self, held: AsyncExitStack) -> None:
        if self._size:
            self._freeing.spawn(held.pop_all().aclose())

    def turn_away(self, problem: Problem) -> None:
        """Those who wait, when the gateway stops."""
        self._why_cancelled = problem
        for taking in self._waiting:
            taking.cancel()

    def hear(self, stop: StopRun) -> None:
        for taking, its_stop in self._waiting.items():
            if its_stop == stop:
                taking.cancel()
