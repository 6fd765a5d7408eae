import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import msgspec
from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind

from deputy.bus.consumers import Consumer, stop_receiving
from deputy.messages.base import Message
from deputy.tasks import Tasks
from deputy.telemetry import span

M = TypeVar("M", bound=Message)

PULL_SECONDS = 2
PULL_SIZE = 32
BUSY_SECONDS = 0.01


async def _catch_up() -> None:
    """Waits for a short pass of the event loop. Work that has no CPU is better left to other replicas."""
    while True:
        started = time.monotonic()
        await asyncio.sleep(0)
        if time.monotonic() - started < BUSY_SECONDS:
            return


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
