"""Leases between two replicas, against a real nats-server."""

import asyncio
from contextlib import suppress

import pytest

from deputy import leases
from deputy.bus import streams
from deputy.faults import Fault
from deputy.leases import Leases
from tests.shared.test_bus import connect  # noqa: F401

LEASE_SECONDS = 1


@pytest.fixture
async def replicas(connect, monkeypatch, request):  # noqa: F811
    if lasts := getattr(request, "param", None):
        monkeypatch.setattr(streams, "LEASE_SECONDS", lasts)
        monkeypatch.setattr(leases, "RENEW_SECONDS", lasts / 8)
    return [await Leases.open(await connect()) for _ in range(2)]


async def use(replica, size=1, patience=5, seconds=0):
    async with replica.slot("model", size, patience):
        await asyncio.sleep(seconds)


async def test_slots_are_filled_and_never_exceeded(replicas):
    inside, counts = set(), set()

    async def work(number):
        async with replicas[number % 2].slot("model", 3, 20):
            inside.add(number)
            counts.add(len(inside))
            await asyncio.sleep(0.05)
            inside.remove(number)

    await asyncio.gather(*map(work, range(20)))
    assert max(counts) == 3


async def test_a_waiter_that_is_cancelled_at_any_moment_leaves_the_slot_free(replicas):
    first, second = replicas
    for turns in range(60):
        waiter = asyncio.create_task(use(first))
        for _ in range(turns):
            await asyncio.sleep(0)
        waiter.cancel()
        with suppress(asyncio.CancelledError):
            await waiter
        await use(second, patience=streams.LEASE_SECONDS / 2)


@pytest.mark.parametrize("replicas", [LEASE_SECONDS], indirect=True)
async def test_a_slot_outlasts_its_lease_while_it_is_held_and_a_lock_lapses(replicas):
    first, second = replicas
    async with first.slot("model", 1, 1), first.lock("notes", "one", 0.1):
        async with second.lock("notes", "two", 1) as is_free:
            assert not is_free
        with pytest.raises(Fault, match="No slot came free"):
            await use(second, patience=2 * LEASE_SECONDS)
        async with second.lock("notes", "two", 1) as is_free:
            assert is_free
    await use(second)
