"""Durable delivery: heartbeats while a handler works, delayed retry, and dead letters."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Generic, TypeVar

import msgspec
from faststream import AckPolicy
from faststream.nats import JStream, NatsBroker, PullSub
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.errors import Error as NatsError
from nats.js.errors import APIError
from opentelemetry.trace import SpanKind
from prometheus_client import Counter

from deputy.bus.declarer import at_start
from deputy.bus.streams import ACK_SECONDS, RUNS, Queue
from deputy.bus.wire import Envelope, TooNew, Unreadable, Wire
from deputy.faults import Unavailable
from deputy.messages.base import Message
from deputy.messages.runs import RunBuried
from deputy.tasks import Tasks
from deputy.telemetry import continue_trace, span

M = TypeVar("M", bound=Message)
log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
FIRST_DELAY = 0.25
MAX_DELAY = 10
BATCH_SIZE = 500
BATCH_PARKED = 2  # bodies from the object store, each of which may be tens of megabytes
BATCH_PAUSE = 0.1
PULL_SECONDS = 2
PULL_SIZE = 32
BUSY_SECONDS = 0.01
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


async def _catch_up() -> None:
    """Waits for a short pass of the event loop. Work that has no CPU is better left to other replicas."""
    while True:
        started = time.monotonic()
        await asyncio.sleep(0)
        if time.monotonic() - started < BUSY_SECONDS:
            return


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


class Worker(Consumer[M]):
    """Long jobs, up to `capacity` at a time. It asks only for as many as it can start at once.

    FastStream's pull subscribers would wait for the slowest job of a batch, or hold jobs unstarted.
    """

    async def start(self, handle: Callable[[M, int], Awaitable[None]], capacity: int) -> None:
        self._handle = handle
        self._capacity = capacity
        self._jobs, self._intake = Tasks(), Tasks()
        self._asked_for = 0
        self._pull_over, self._job_over = asyncio.Event(), asyncio.Event()
        self._inbox = await self._connection.subscribe(self._connection.new_inbox(), cb=self._receive)
        self._intake.repeat(self._pull, 0)

    async def stop(self, grace: float) -> None:
        await self._intake.stop()
        await stop_receiving(self._inbox)
        await self._jobs.stop(grace)
        for unfinished in list(self._held.values()):
            await unfinished.nak()
        await super().stop(grace)

    async def _pull(self) -> None:
        while len(self._jobs) >= self._capacity:
            self._job_over.clear()
            await self._job_over.wait()
        await _catch_up()
        self._asked_for = min(self._capacity - len(self._jobs), PULL_SIZE)
        self._pull_over.clear()
        await self._connection.publish(
            f"$JS.API.CONSUMER.MSG.NEXT.{self._queue.stream}.{self._queue.name}",
            msgspec.json.encode({"batch": self._asked_for, "expires": PULL_SECONDS * 10**9}),
            reply=self._inbox.subject,
        )
        with suppress(TimeoutError):
            await asyncio.wait_for(self._pull_over.wait(), PULL_SECONDS + 1)

    async def _receive(self, delivery: Msg) -> None:
        if not delivery.reply:  # a status: after any but "expired", let the wait run out before asking again
            if (delivery.headers or {}).get("Status") == "408":
                self._pull_over.set()
            return
        self._jobs.spawn(self._work(delivery)).add_done_callback(lambda _: self._job_over.set())
        self._asked_for -= 1
        if self._asked_for <= 0:
            self._pull_over.set()

    async def _work(self, delivery: Msg) -> None:
        if not (read := await self._read(delivery)):
            return
        message, envelope = read
        try:
            with span(f"process {message.subject}", SpanKind.CONSUMER, envelope.trace):
                await self._handle(message, delivery.metadata.num_delivered)
            if message.is_shredded:
                await self._shred(delivery)
        except Exception as error:
            await self._fail(delivery, error, shred=message.is_shredded)
        else:
            await self._finish(delivery)
            await self._wire.release(envelope)


class Batcher(Consumer[M]):
    """Short jobs, handled many at a time."""

    async def start(self, handle: Callable[[list[M]], Awaitable[None]], broker: NatsBroker) -> None:
        async def undecoded(batch: Any) -> Any:
            return batch.raw_message

        self._handle = handle
        self._subscriber = broker.subscriber(
            self._queue.subject,
            durable=self._queue.name,
            stream=JStream(self._queue.stream, declare=False),
            pull_sub=PullSub(BATCH_SIZE, timeout=BATCH_PAUSE * 3, batch=True),
            ack_policy=AckPolicy.MANUAL,
            decoder=undecoded,
            no_reply=True,
            inbox_prefix=f"{self._connection.new_inbox()}.".encode(),  # FastStream ignores the connection's
        )
        self._subscriber(self._receive)
        await at_start(self._subscriber.start)

    async def stop(self, grace: float) -> None:
        await self._subscriber.stop()
        await super().stop(grace)

    async def _receive(self, deliveries: list[Msg]) -> None:
        continue_trace("")  # not the last batch's
        self._held |= {delivery.reply: delivery for delivery in deliveries}
        batch, parked = list[tuple[Msg, M, Envelope]](), 0
        for delivery in deliveries:
            if read := await self._read(delivery):
                batch.append((delivery, *read))
                parked += bool(read[1].parked)
            if parked == BATCH_PARKED:
                await self._work(batch)
                batch, parked = [], 0
        if batch:
            await self._work(batch)
        if len(deliveries) < BATCH_SIZE:
            await asyncio.sleep(BATCH_PAUSE)  # lets the next batch build up

    async def _work(self, batch: list[tuple[Msg, M, Envelope]]) -> None:
        try:
            with ExitStack() as spans:
                for _, message, envelope in batch:
                    spans.enter_context(span(f"process {message.subject}", SpanKind.CONSUMER, envelope.trace))
                await self._handle([message for _, message, _ in batch])
        except Exception as error:
            for item in batch:
                if len(batch) == 1 or isinstance(error, Unavailable):
                    await self._fail(item[0], error)
                else:
                    await self._work([item])  # one bad message must not hold back the rest
        else:
            for delivery, _, _ in batch:
                await self._finish(delivery)
