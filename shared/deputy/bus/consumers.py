"""Durable delivery: heartbeats while a handler works, delayed retry, and dead letters."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.errors import Error as NatsError
from nats.js.errors import APIError
from prometheus_client import Counter

from deputy.bus.streams import ACK_SECONDS, RUNS, Queue
from deputy.bus.wire import Envelope, TooNew, Unreadable, Wire
from deputy.faults import Unavailable
from deputy.messages.base import Message
from deputy.messages.runs import RunBuried
from deputy.tasks import Tasks

M = TypeVar("M", bound=Message)
log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
FIRST_DELAY = 0.25
MAX_DELAY = 10
ERROR, ATTEMPTS = "Deputy-Error", "Deputy-Attempts"  # a dead letter's headers
ONLY_FOR = "Deputy-Only-For"  # the queue that a dead letter is replayed for
DELIVERIES = Counter("deputy_bus_deliveries", "Durable messages handled", ["queue", "outcome"])


class Later(Exception):
    """A handler's request to be given its message again."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


async def stop_receiving(subscription: Subscription) -> None:
    """What is already on its way is still handled."""
    with suppress(NatsError, TimeoutError):
        await asyncio.wait_for(subscription.drain(), 2)  # type: ignore[no-untyped-call]


class Consumer(Generic[M]):
    def __init__(self, connection: Client, wire: Wire, queue: Queue, kinds: Sequence[type[M]]) -> None:
        self._connection = connection
        self._wire = wire
        self._queue = queue
        self._kinds = kinds
        self._held: dict[str, Msg] = {}
        self._upkeep = Tasks()
        self._upkeep.repeat(self._heartbeat, ACK_SECONDS / 4)
        self._done, self._retried, self._dead = (
            DELIVERIES.labels(queue.name, outcome) for outcome in ("done", "retried", "dead")
        )

    async def stop(self, grace: float) -> None:
        await self._upkeep.stop()

    async def _heartbeat(self) -> None:
        for delivery in list(self._held.values()):
            await delivery.in_progress()

    async def _read(self, delivery: Msg) -> tuple[M, Envelope] | None:
        self._held[delivery.reply] = delivery
        if (delivery.headers or {}).get(ONLY_FOR, self._queue.name) != self._queue.name:
            await self._finish(delivery)
            return None
        try:
            return await self._wire.unpack(delivery.data, self._kinds)
        except Exception as error:
            await self._fail(delivery, error)
            return None

    async def _finish(self, delivery: Msg) -> None:
        del self._held[delivery.reply]
        self._done.inc()
        with suppress(NatsError):  # it comes again, which handlers allow for
            await delivery.ack()

    async def _fail(self, delivery: Msg, error: Exception, *, shred: bool = False) -> None:
        """Never raises: the rest of a batch would stay held, and be kept alive for ever."""
        del self._held[delivery.reply]
        try:
            await self._retry_or_bury(delivery, error, shred)
        except (NatsError, TimeoutError) as outage:
            log.warning("Left %s to be delivered again: %s", delivery.subject, outage)

    async def _retry_or_bury(self, delivery: Msg, error: Exception, shred: bool) -> None:
        if isinstance(error, Later):
            self._retried.inc()
            await delivery.nak(error.seconds)
            return
        attempt = delivery.metadata.num_delivered
        # An outage or an upgrade is not the message's fault, however long it lasts.
        blameless = isinstance(error, Unavailable | TooNew | NatsError)
        if blameless or (attempt < MAX_ATTEMPTS and not isinstance(error, Unreadable)):
            log.warning("Will retry %s: %s", delivery.subject, error)
            self._retried.inc()
            await delivery.nak(min(FIRST_DELAY * 2 ** min(attempt - 1, 10), MAX_DELAY))
            return
        log.error("Moved %s to dead letters", delivery.subject, exc_info=error)
        subject, stored = f"dead.{self._queue.name}.{delivery.subject}", delivery.metadata
        headers = {
            ERROR: type(error).__name__,
            ATTEMPTS: str(attempt),
            "Nats-Msg-Id": f"{stored.stream}.{stored.consumer}.{stored.sequence.stream}",
        }
        await self._connection.jetstream().publish(subject, b"" if shred else delivery.data, headers=headers)
        if self._queue.name == RUNS.name and (id := (delivery.headers or {}).get("Nats-Msg-Id")):
            await self._connection.publish(RunBuried.subject, await self._wire.pack(RunBuried(id)))
        if shred:
            await self._shred(delivery)
        self._dead.inc()
        await delivery.ack()

    async def _shred(self, delivery: Msg) -> None:
        """Deleting a message overwrites its bytes, which acknowledging it does not."""
        with suppress(APIError):  # another worker had it too, and was first
            await self._connection.jetstream().delete_msg(
                self._queue.stream, delivery.metadata.sequence.stream
            )
