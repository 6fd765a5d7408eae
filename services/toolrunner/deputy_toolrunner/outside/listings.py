"""What each attached MCP server offers. Only the first look is waited for; later ones happen aside."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from cachetools import LRUCache

from deputy.faults import Fault, Json
from deputy.tasks import Tasks

log = logging.getLogger(__name__)

WAIT_SECONDS = 8
FRESH_SECONDS = 60
RETRY_SECONDS = 10
_LOOKS = Tasks()


class Listing:
    def __init__(self, server: str) -> None:
        self.methods: list[Json] | None = None  # none while the server is down
        self._server = server
        self._look: asyncio.Task[None] | None = None
        self._due = 0.0
        self._wait_until = time.monotonic() + WAIT_SECONDS

    async def refresh(self, fetch: Callable[[], Awaitable[Json]], *, patiently: bool = False) -> None:
        if not self._look or (self._look.done() and (patiently or time.monotonic() >= self._due)):
            self._look = _LOOKS.spawn(self._fill(fetch))
        if patiently or (self.methods is None and self._wait_until > time.monotonic()):
            await asyncio.wait(
                [self._look], timeout=None if patiently else self._wait_until - time.monotonic()
            )

    async def _fill(self, fetch: Callable[[], Awaitable[Json]]) -> None:
        try:
            self.methods = (await fetch())["methods"]
        except Fault as fault:
            self.methods = None
            log.warning("The MCP server %r offers no tools for now: %s", self._server, fault.problem.message)
        finally:
            self._due = time.monotonic() + (RETRY_SECONDS if self.methods is None else FRESH_SECONDS)


_LISTINGS: LRUCache[tuple[str, str, str], Listing] = LRUCache(256)


def listing_of(environment: str, definitions: str, server: str) -> Listing:
    if (key := (environment, definitions, server)) not in _LISTINGS:
        _LISTINGS[key] = Listing(server)
    return _LISTINGS[key]
