"""Makes streams and buckets, or brings them up to date, on as many nodes as should keep them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from nats.errors import Error as NatsError
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig, StreamConfig
from nats.js.errors import APIError, NotFoundError

from deputy.faults import StartupError
from deputy.settings import ClusterSettings

T = TypeVar("T")

START_SECONDS = 45  # outlasts an election
_CLUSTER_REPLICAS = 3
_NO_PEERS = (10005, 10023)


async def at_start(step: Callable[[], Awaitable[T]]) -> T:
    """Repeats a step that an election, or another service taking the same step, can upset."""
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return await step()
        except (NatsError, TimeoutError) as error:
            if time.monotonic() > deadline:
                raise _explained(error) from None
            await asyncio.sleep(0.25)


def _explained(error: Exception) -> StartupError:
    if isinstance(error, APIError) and error.err_code in _NO_PEERS:
        return StartupError(
            f"NATS lacks the nodes or the room for DEPUTY_NATS_REPLICAS copies ({error.description})."
        )
    return StartupError(f"JetStream at DEPUTY_NATS_URL is off, has no leader, or refuses Deputy ({error}).")


class Declarer:
    """It never lowers the number of copies: a command run without the setting must not put data at risk."""

    def __init__(self, jetstream: JetStreamContext) -> None:
        self._jetstream = jetstream
        is_cluster = "cluster" in jetstream._nc._server_info  # the client has no public way to tell
        self._replicas = ClusterSettings.load().nats_replicas or (_CLUSTER_REPLICAS if is_cluster else 1)
        if self._replicas > 1 and not is_cluster:
            raise StartupError("DEPUTY_NATS_REPLICAS cannot be used: NATS is one server, not a cluster.")

    async def stream(self, wanted: StreamConfig) -> None:
        async def step() -> None:
            found = await self._find(wanted.name or "")
            replicas = max(self._replicas, (found and found.num_replicas) or 1)
            put = self._jetstream.update_stream if found else self._jetstream.add_stream
            await put(wanted.evolve(num_replicas=replicas))

        await at_start(step)

    async def consumer(self, stream: str, config: ConsumerConfig) -> None:
        """It has as many copies as its stream."""
        await at_start(partial(self._jetstream.add_consumer, stream, config))

    async def key_value(self, name: str, ttl: float) -> None:
        await self._bucket(f"KV_{name}", partial(self._jetstream.create_key_value, bucket=name, ttl=ttl))

    async def object_store(self, name: str, ttl: float) -> None:
        await self._bucket(f"OBJ_{name}", partial(self._jetstream.create_object_store, name, ttl=ttl))

    async def _bucket(self, stream: str, create: Callable[..., Awaitable[object]]) -> None:
        async def step() -> None:
            if not (found := await self._find(stream)):
                await create(replicas=self._replicas)
            elif (found.num_replicas or 1) < self._replicas:
                await self._jetstream.update_stream(found.evolve(num_replicas=self._replicas))

        await at_start(step)

    async def _find(self, stream: str) -> StreamConfig | None:
        try:
            return (await self._jetstream.stream_info(stream)).config
        except NotFoundError:
            return None
