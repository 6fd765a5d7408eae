from contextlib import asynccontextmanager

import pytest

from deputy.settings import ConcurrencySettings
from deputy_orchestrator.endpoints import Endpoints
from deputy_orchestrator.models import connect
from tests.orchestrator.endpoints.kit import Caller, files_for


class Leases:
    """Notes how many requests the backend had seen as each slot was taken and given back."""

    def __init__(self, backend):
        self.backend, self.held = backend, []

    @asynccontextmanager
    async def slot(self, name, size, patience):
        before = len(self.backend.seen)
        yield
        self.held.append((size, patience, len(self.backend.seen) - before))


@pytest.mark.parametrize(
    ("level", "name", "sizes"),
    [("endpoint", "Main", [3, 2]), ("endpoint", "", [3]), ("wilmer", "Main", [2]), ("wilmer", "", [])],
)
async def test_a_call_holds_the_shared_slot_inside_its_own(backend, level, name, sizes):
    limits = ConcurrencySettings(concurrency=3, concurrency_level=level, concurrency_timeout=7)
    endpoints = Endpoints(
        connect("openai", "usual", url=f"{backend.url}/v1"), leases := Leases(backend), limits
    )
    await Caller(endpoints)(files_for(backend.url, concurrency=2), {"endpointName": name})
    await endpoints.close()
    assert leases.held == [(size, 7, 1) for size in sizes]
