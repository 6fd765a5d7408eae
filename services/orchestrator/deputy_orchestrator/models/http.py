"""Posting to a model's server."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from deputy_orchestrator.models.failures import refusal, unreachable

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600  # a model on a CPU can read a long prompt for minutes
# Shorter than servers keep an idle connection, so that none is reused just as it closes.
KEEPALIVE_SECONDS = 4


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


class Server:
    """On aiohttp itself: through an SDK, the same call costs several times the CPU."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url.rstrip("/")
        address = urlsplit(url)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEPALIVE_SECONDS),
            headers={"content-type": "application/json", **headers},
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=None if is_local(url) or proxy_bypass(address.netloc) else getproxies().get(address.scheme),
        )

    async def close(self) -> None:
        await self._session.close()

    @asynccontextmanager
    async def post(self, path: str, body: bytes) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.post(self._url + path, data=body, allow_redirects=False) as response:
                if response.status != 200:
                    raise refusal(response.status, await response.content.read(64 << 10), response.headers)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise unreachable(error, timed_out=isinstance(error, TimeoutError)) from None
