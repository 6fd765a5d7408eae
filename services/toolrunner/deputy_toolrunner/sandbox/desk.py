"""Gives out tickets while there is room, runs each ticket's job once, and keeps its result for a while."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec import msgpack
from prometheus_client import Counter

from deputy.faults import INTERNAL, Fault, Json, Unavailable
from deputy.messages.base import new_id
from deputy.messages.sandbox import PART_BYTES, Collect, Finished, HandIn, Job, Release, Reserve, Ticket
from deputy.tasks import Tasks

log = logging.getLogger(__name__)

MAX_FETCHES = 100
LAPSE_SECONDS = 60
POLL_SECONDS = 1
JOBS = Counter("deputy_sandbox_jobs", "Jobs run", ["kind", "outcome"])


@dataclass
class Slot:
    is_process: bool
    parts: dict[int, bytes] = field(default_factory=dict)
    has_started: bool = False
    done: asyncio.Event = field(default_factory=asyncio.Event)
    result: bytes = b""


class Desk:
    def __init__(self, work: Callable[[Job], Awaitable[Json]], processes: int) -> None:
        self.address = new_id()
        self.jobs = Tasks()
        self._is_open = True
        self._work = work
        self._room = {True: processes, False: MAX_FETCHES}  # so that busy scripts do not hold up requests
        self._slots: dict[str, Slot] = {}

    async def reserve(self, request: Reserve) -> Ticket | None:
        taken = sum(s.is_process == request.is_process and not s.done.is_set() for s in self._slots.values())
        if taken >= self._room[request.is_process] or not self._is_open:
            return None
        self._slots[id := new_id()] = Slot(request.is_process)
        asyncio.get_running_loop().call_later(LAPSE_SECONDS, self._forget, id)
        return Ticket(self.address, id)

    async def hand_in(self, part: HandIn) -> None:
        if not (slot := self._slot(part.ticket)).has_started:
            slot.parts[part.number] = part.data
            if len(slot.parts) == part.parts:
                job = msgpack.decode(b"".join(slot.parts.pop(n) for n in range(part.parts)), type=Job)
                slot.has_started = True
                self.jobs.spawn(self._run(part.ticket, slot, job))

    async def collect(self, request: Collect) -> bytes | None:
        slot, start = self._slot(request.ticket), request.number * PART_BYTES
        with suppress(TimeoutError):
            await asyncio.wait_for(slot.done.wait(), POLL_SECONDS)
        return slot.result[start : start + PART_BYTES] if slot.done.is_set() else None

    async def release(self, request: Release) -> None:
        self._forget(request.ticket, even_if_done=True)

    async def check_open(self) -> None:
        if not self._is_open:
            raise Unavailable("sandbox")

    async def close(self, seconds: float) -> None:
        """Gives out no more tickets, and waits for those that are out."""
        self._is_open, deadline = False, time.monotonic() + seconds
        while self._slots and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def _run(self, ticket: str, slot: Slot, job: Job) -> None:
        try:
            finished = Finished(msgspec.json.encode(await self._work(job)))
        except Fault as fault:
            finished = Finished(problem=fault.problem)
        except Exception:
            log.exception("A job failed")
            finished = Finished(problem=INTERNAL)
        JOBS.labels(type(job).__name__, finished.problem.code if finished.problem else "ok").inc()
        slot.result = msgpack.encode(finished)
        slot.done.set()
        # If the toolrunner has died, the run asks another only once the job's time is up.
        asyncio.get_running_loop().call_later(job.seconds + LAPSE_SECONDS, self._forget, ticket, True)

    def _slot(self, ticket: str) -> Slot:
        if ticket not in self._slots:
            raise Fault(410, "ERR_TICKET_GONE", "The ticket has lapsed.")
        return self._slots[ticket]

    def _forget(self, ticket: str, even_if_done: bool = False) -> None:
        if (slot := self._slots.get(ticket)) and (
            not slot.has_started or (even_if_done and slot.done.is_set())
        ):
            del self._slots[ticket]
