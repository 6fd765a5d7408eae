import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from deputy.faults import Fault
from deputy.identity import Caller
from deputy.messages.runs import RunRequested
from deputy.settings import ConcurrencySettings
from deputy_gateway.slots import Slots
from deputy_gateway.turns import Turns


async def test_a_request_that_waits_for_a_slot_is_told_that_the_gateway_stops():
    is_waiting, never = asyncio.Event(), asyncio.Event().wait

    @asynccontextmanager
    async def taken(*_):
        is_waiting.set()
        yield await never()

    slots = Slots(SimpleNamespace(slot=taken), ConcurrencySettings(concurrency=1), 10)
    turns = Turns(SimpleNamespace(ask=None), SimpleNamespace(keys=None), None, slots, None)
    order = RunRequested("run", "assistant", Caller.anonymous("default"), "", b"")
    taking = asyncio.create_task(slots.take(SimpleNamespace(receive=never), order))
    await is_waiting.wait()
    turns.let_go()
    with pytest.raises(Fault) as raised:
        await asyncio.wait_for(taking, 10)
    assert (raised.value.problem.status, raised.value.problem.code) == (503, "ERR_RESTARTING")
