"""Keeps the queue of turns bounded, and keeps one environment's rush from shutting out the others."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import prometheus_client
from msgspec.structs import astuple
from nats.errors import Error as NatsError
from starlette.requests import Request

from deputy.bus import Bus, streams
from deputy.faults import Fault
from deputy.messages.runs import ExpressRunRequested, RunRequested

LOOK_SECONDS = 0.25
TICK_SECONDS = 0.025
EXPRESS_TURNS = 16  # for each environment, at a time
_PASSED = "deputy.passed_backlog"
REFUSED = prometheus_client.Counter("deputy_turns_refused", "Requests refused for overload", ["reason"])
for _reason in ("turns", "slots", "operations"):
    REFUSED.labels(_reason)


async def next_tick() -> None:
    """Requests that are handled together cost less than ones that each wake the process."""
    await asyncio.sleep(TICK_SECONDS - asyncio.get_running_loop().time() % TICK_SECONDS)


def overloaded(reason: str) -> Fault:
    REFUSED.labels(reason).inc()
    return Fault(503, "ERR_OVERLOADED", "Deputy has too much waiting. Try again shortly.", retry_after=2)


class Backlog:
    """The queues are shared, so every gateway sees the same, a moment late."""

    def __init__(self, bus: Bus, limit: int) -> None:
        self._jetstream = bus.jetstream
        self._limit = limit
        self._waiting = 0
        # Turns that wait or run, by environment. Empty unless every orchestrator is full.
        self._ordinary: Counter[str] = Counter()
        self._express: Counter[str] = Counter()
        self._most = 0
        self._asking: Counter[str | None] = Counter()

    async def look(self) -> None:
        with suppress(NatsError, TimeoutError):  # the last view stands
            queue = await self._jetstream.consumer_info(streams.RUNS.stream, streams.RUNS.name)
            self._waiting = queue.num_pending or 0
            if self._waiting or not queue.num_waiting:  # `num_waiting` counts workers with room
                self._ordinary, self._express = (
                    await self._held(streams.RUNS),
                    await self._held(streams.EXPRESS),
                )
            else:
                self._ordinary = Counter()
            self._most = max(self._ordinary.values(), default=0)

    @property
    def is_full(self) -> bool:
        return self._waiting >= self._limit

    def check(self, request: Request, environment: str) -> None:
        """Cheap, so that it can come before any other work on a turn. Whoever passed it once is let in."""
        if self.is_full and _PASSED not in request.scope and not self._may_overtake(environment):
            raise overloaded("turns")
        request.scope[_PASSED] = True

    def admit(self, request: Request, order: RunRequested) -> RunRequested:
        self.check(request, environment := order.caller.environment)
        if not self._may_overtake(environment):
            return order
        self._express[environment] += 1
        return ExpressRunRequested(*astuple(order))

    @contextmanager
    def asking(self, environment: str | None) -> Iterator[None]:
        """Bounds the requests that are not turns. Those with no credential share one bound."""
        if self._asking[environment] >= self._limit:
            raise overloaded("operations")
        self._asking[environment] += 1
        try:
            yield
        finally:
            self._asking[environment] -= 1

    def _may_overtake(self, environment: str) -> bool:
        return self._ordinary[environment] * 2 < self._most and self._express[environment] < EXPRESS_TURNS

    async def _held(self, queue: streams.Queue) -> Counter[str]:
        subjects = (await self._jetstream.stream_info(queue.stream, queue.subject)).state.subjects or {}
        return Counter({subject.partition(".")[2]: count for subject, count in subjects.items()})
