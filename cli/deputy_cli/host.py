from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from deputy.bus import Bus
from deputy.faults import Fault, StartupError


@asynccontextmanager
async def as_host(nats_url: str) -> AsyncIterator[Bus]:
    bus = await Bus.connect(nats_url, "host")
    try:
        yield bus
    except Fault as fault:
        raise StartupError(fault.problem.message) from None
    finally:
        await bus.close()
