"""Has the sandbox pool run a job. Every step here may be repeated, by any replica."""

import asyncio
import time
from contextlib import suppress
from itertools import count

from msgspec import msgpack

from deputy.bus import Bus
from deputy.faults import Fault, Unavailable
from deputy.messages.sandbox import (
    PART_BYTES,
    Collect,
    Fetch,
    Finished,
    HandIn,
    Job,
    Release,
    Reserve,
    Ticket,
    refusal,
)

QUEUE_SECONDS = 20  # besides the job's own time limit
SILENT_SECONDS = 8  # after which a replica counts as dead


class Lost(Exception):
    """The replica is gone, or no longer knows the ticket."""


async def reserve(bus: Bus, job: Job) -> Ticket:
    deadline, pause = time.monotonic() + job.seconds + QUEUE_SECONDS, 0.02
    while time.monotonic() < deadline:
        try:
            if ticket := await bus.ask(Reserve(not isinstance(job, Fetch)), patience=QUEUE_SECONDS):
                return ticket
        except Unavailable:
            raise refusal(
                "ERR_NO_SANDBOX", "No sandbox answers. Start one with `deputy serve sandbox`."
            ) from None
        await asyncio.sleep(pause := min(pause * 1.5, 0.5))
    raise refusal("ERR_SANDBOX_BUSY", "The sandbox pool had no room in time, so nothing was run. Try again.")


async def run(bus: Bus, ticket: Ticket, job: Job) -> Finished:
    data = msgpack.encode(job)
    starts, result = range(0, len(data), PART_BYTES), b""
    try:
        for number, start in enumerate(starts):
            part = HandIn(ticket.id, number, len(starts), data[start : start + PART_BYTES])
            await bus.ask(part, ticket.replica, patience=SILENT_SECONDS)
        for number in count():
            collect = Collect(ticket.id, number)
            while (piece := await bus.ask(collect, ticket.replica, patience=SILENT_SECONDS)) is None:
                pass  # the replica waited before it said so
            result += piece
            if len(piece) < PART_BYTES:
                break
    except Fault:
        if not bus.connected:
            raise Unavailable("message bus") from None
        raise Lost from None
    return msgpack.decode(result, type=Finished)


async def release(bus: Bus, ticket: Ticket) -> None:
    with suppress(Fault):  # it lapses anyway
        await bus.ask(Release(ticket.id), ticket.replica, patience=0.5)
