"""Posting to a model's server."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from deputy_orchestrator.beat import until_beat
from deputy_orchestrator.models.failures import refusal, unreachable
from deputy_orchestrator.models.words import Words

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600  # a model on a CPU can read a long prompt for minutes
# Shorter than servers keep an idle connection, so that none is reused just as it closes.
KEEPALIVE_SECONDS = 4
BRISK_SECONDS = 0.2  # for so long after a reply's first words, the rest are read as they come
_PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".home.arpa", ".internal", ".svc")


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def is_private(url: str) -> bool:
    """By its spelling alone: a look-up could be answered differently the next time."""
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)


def new_pool() -> aiohttp.ClientSession:
    """Idle connections close by themselves, so one pool can outlive any number of servers."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEPALIVE_SECONDS),
        headers={"content-type": "application/json"},
        cookie_jar=aiohttp.DummyCookieJar(),
    )


class Server:
    """On aiohttp itself: through an SDK, the same call costs several times the CPU."""

    def __init__(
        self,
        url: str,
        pool: aiohttp.ClientSession,
        connect_seconds: float = CONNECT_SECONDS,
        silence_seconds: float | None = SILENCE_SECONDS,
    ) -> None:
        address = urlsplit(url)
        self._url = url.rstrip("/")
        self._pool = pool
        self._has_login = "@" in address.netloc  # which takes the place of a bearer key
        self._timeout = aiohttp.ClientTimeout(sock_connect=connect_seconds, sock_read=silence_seconds)
        self._proxy = (
            None if is_local(url) or proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        )

    @asynccontextmanager
    async def post(
        self, path: str, headers: Mapping[str, str], body: bytes
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if self._has_login:
            headers = {name: value for name, value in headers.items() if name != "authorization"}
        try:
            async with self._pool.post(
                self._url + path,
                headers=headers,
                data=body,
                allow_redirects=False,
                timeout=self._timeout,
                proxy=self._proxy,
            ) as response:
                if response.status != 200:
                    raise refusal(response.status, await response.content.read(64 << 10), response.headers)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise unreachable(error, timed_out=isinstance(error, TimeoutError)) from None


async def read_stream(response: aiohttp.ClientResponse, feed: Callable[[bytes], None], words: Words) -> None:
    """Between beats, the words of a slow reply collect in the socket."""
    content, loop, wordless_at = response.content, asyncio.get_running_loop(), None
    transport = response.connection and response.connection.transport
    while data := await content.readany():
        if wordless_at is None or not (words.text or words.reasoning):
            wordless_at = time.monotonic()
        feed(data)
        if transport and time.monotonic() - wordless_at > BRISK_SECONDS and not content.is_eof():
            _if_open(transport, transport.pause_reading)
            loop.call_later(until_beat(), _if_open, transport, transport.resume_reading)


def _if_open(transport: asyncio.Transport, act: Callable[[], None]) -> None:
    if not transport.is_closing():
        act()
