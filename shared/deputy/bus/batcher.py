import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from faststream import AckPolicy
from faststream.nats import JStream, NatsBroker, PullSub
from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind

from deputy.bus.consumers import Consumer
from deputy.bus.declarer import at_start
from deputy.bus.wire import Envelope
from deputy.faults import Unavailable
from deputy.messages.base import Message
from deputy.telemetry import continue_trace, span

M = TypeVar("M", bound=Message)

BATCH_SIZE = 200
BATCH_BYTES = 4 << 20  # that are unpacked at once
BATCH_PAUSE = 0.1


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
        batch, size = list[tuple[Msg, M, Envelope]](), 0
        for delivery in deliveries:
            if read := await self._read(delivery):
                batch.append((delivery, *read))
                size += BATCH_BYTES if read[1].parked else len(delivery.data)
            if size >= BATCH_BYTES:
                await self._work(batch)
                batch, size = [], 0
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
