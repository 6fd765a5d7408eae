"""What every process measures, and the rule that keeps labels bounded."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from prometheus_client import Counter, Gauge, Histogram, Metric, disable_created_metrics, generate_latest

log = logging.getLogger(__name__)
disable_created_metrics()  # type: ignore[no-untyped-call]

MAX_NAMES = 100
MAX_NAME_LENGTH = 100
OTHER = "(other)"
READING_SECONDS = 2
LAG_SECONDS = 0.25
WAITS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300)  # buckets for what waits on a model

CONNECTED = Gauge("deputy_bus_connected", "1 while this process is connected to NATS")
RECONNECTS = Counter("deputy_bus_reconnects", "Times that it has connected again")
LAG = Histogram(
    "deputy_event_loop_lag_seconds", "How late a timer fires", buckets=(0.002, 0.01, 0.05, 0.1, 0.25, 1, 5)
)
Reading = Callable[[], Awaitable[Iterable[Metric]]]  # taken from a server, for each scrape


class Names:
    """Label values that tenants choose. The first few keep their names, and the rest share one."""

    def __init__(self, *reserved: str) -> None:
        self._reserved = set(reserved)
        self._seen: set[str] = set()

    def reserve(self, name: str) -> None:
        self._reserved.add(name)

    def __call__(self, name: str) -> str:
        if name in self._reserved or name in self._seen:
            return name
        if len(self._seen) >= MAX_NAMES or len(name) > MAX_NAME_LENGTH:
            return OTHER
        self._seen.add(name)
        return name


async def measure_lag() -> None:
    due = time.monotonic() + LAG_SECONDS
    await asyncio.sleep(LAG_SECONDS)
    LAG.observe(max(0, time.monotonic() - due))


async def count_reconnect() -> None:
    RECONNECTS.inc()


async def scrape(readings: Sequence[Reading]) -> bytes:
    taken = await asyncio.gather(*map(_take, readings))
    return generate_latest() + b"".join(map(generate_latest, taken))


@dataclass
class _Taken:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def _take(reading: Reading) -> _Taken:
    """An outage leaves a gap in these series, and hides none of the others."""
    try:
        async with asyncio.timeout(READING_SECONDS):
            return _Taken(await reading())
    except Exception as error:
        log.info("Left some metrics out: %s", error)
        return _Taken(())
