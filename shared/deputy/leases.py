"""Locks and slots that hold across replicas. A holder that dies loses its lease within seconds."""

import asyncio
import hashlib
import math
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from nats.errors import Error as NatsError
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError
from nats.js.kv import KeyValue

from deputy.bus import Bus, streams
from deputy.bus.bus import persist
from deputy.faults import Fault
from deputy.messages.base import Message, new_id
from deputy.tasks import Tasks

RENEW_SECONDS = streams.LEASE_SECONDS / 4
HAND_OVER_SECONDS = 0.005  # lets another replica's waiter have a chance at a freed slot


class Released(Message, frozen=True):
    subject = "tell.released"


class Leases:
    def __init__(self, bus: Bus, bucket: KeyValue) -> None:
        self._bus = bus
        self._bucket = bucket
        self._released = asyncio.Event()
        self._tidying = Tasks()
        self._queues: WeakValueDictionary[tuple[str, int], asyncio.Lock] = WeakValueDictionary()

    @staticmethod
    async def open(bus: Bus) -> "Leases":
        leases = Leases(bus, await bus.bucket(streams.LEASES))
        await bus.listen(Released, leases._wake)
        return leases

    @asynccontextmanager
    async def slot(self, name: str, size: int, patience: float) -> AsyncIterator[None]:
        """One of `size`. A wait of over `patience` seconds is a 503."""
        holder, queue = new_id().encode(), self._queues.setdefault((name, size), asyncio.Lock())
        try:
            async with asyncio.timeout(patience), queue:  # only the first in line asks
                while True:
                    released = self._released
                    if taken := await self._take_any(name, size, holder):
                        break
                    await _is_set_within(released, 1)  # a lease that lapses is not announced
                    await asyncio.sleep(random.uniform(0, HAND_OVER_SECONDS))
        except TimeoutError:
            raise Fault(503, "ERR_BUSY", f"No slot came free within {patience:g} s. Try again.") from None
        async with self._keep(*taken, holder, math.inf):
            yield

    @asynccontextmanager
    async def lock(self, name: str, holder: str, seconds: float) -> AsyncIterator[bool]:
        """Says whether it was free, or already this holder's. It lapses after `seconds`."""
        if taken := await self._take_any(name, 1, holder.encode()):
            async with self._keep(*taken, holder.encode(), seconds):
                yield True
        else:
            yield False

    async def _take_any(self, name: str, size: int, holder: bytes) -> tuple[str, int] | None:
        stem = hashlib.sha256(name.encode()).hexdigest()[:32]

        async def attempt(_: float) -> tuple[str, int] | None:
            for key in (f"{stem}.{number}" for number in random.sample(range(size), size)):
                with suppress(KeyWrongLastSequenceError):
                    return key, await self._take(key, holder)
            return None

        async def give_back() -> None:
            with suppress(Fault):
                if taken := await taking:
                    await self._release(*taken)

        taking = asyncio.create_task(persist(attempt, "message bus"))
        try:
            return await asyncio.shield(taking)
        except asyncio.CancelledError:  # a write that is under way may still succeed
            self._tidying.spawn(give_back())
            raise

    async def _take(self, key: str, holder: bytes) -> int:
        try:
            entry = await self._bucket.get(key)
        except KeyNotFoundError:
            return await self._bucket.create(key, holder)
        if entry.value != holder:
            raise KeyWrongLastSequenceError
        return await self._bucket.update(key, holder, entry.revision)

    @asynccontextmanager
    async def _keep(self, key: str, revision: int, holder: bytes, seconds: float) -> AsyncIterator[None]:
        done = asyncio.Event()

        async def keep() -> None:
            """Never cancelled: a renewal that was cut short would leave the revision unknown."""
            nonlocal revision, seconds
            while not await _is_set_within(done, RENEW_SECONDS):
                if (seconds := seconds - RENEW_SECONDS) > 0:
                    with suppress(NatsError, TimeoutError):
                        revision = await self._take(key, holder)
            await self._release(key, revision)

        keeping = asyncio.create_task(keep())
        try:
            yield
        finally:
            done.set()
            await asyncio.shield(keeping)

    async def _release(self, key: str, revision: int) -> None:
        with suppress(NatsError, TimeoutError):  # it lapses anyway
            await self._bucket.delete(key, last=revision)
        await self._bus.tell(Released())

    def _wake(self, _: Released) -> None:
        self._released.set()
        self._released = asyncio.Event()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
