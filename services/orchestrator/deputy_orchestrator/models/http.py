"""Posting to a model's server, and what its failures mean."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec

from deputy.faults import Fault

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600  # a model on a CPU can read a long prompt for minutes


class Server:
    """On aiohttp itself: through an SDK, the same call costs several times the CPU."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url.rstrip("/")
        address = urlsplit(url)
        is_local = address.hostname in ("localhost", "127.0.0.1", "::1")
        self._session = aiohttp.ClientSession(
            # Shorter than servers keep an idle connection, so that none is reused just as it closes.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            headers={"content-type": "application/json", **headers},
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=None if is_local or proxy_bypass(address.netloc) else getproxies().get(address.scheme),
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
            raise unreachable(error) from None


def failure(cause: str) -> Fault:
    return Fault(502, "AI_BACKEND_ERROR", f"The model's server {cause}")


def unreachable(error: Exception) -> Fault:
    return failure(f"could not be reached, or broke off ({type(error).__name__}).")


def refusal(status: int, body: object, headers: Mapping[str, str]) -> Fault:
    if status in (401, 403):  # the provider's own text may quote the key
        return failure(f"refused Deputy's API key (HTTP {status}).")
    cause = f"answered HTTP {status}: {error_text(body)}"
    if status == 429:
        wait = headers.get("retry-after", "")
        seconds = int(wait) if wait.isdecimal() else None
        return Fault(429, "AI_RATE_LIMITED", f"The model's server {cause}", retry_after=seconds)
    if status in (400, 413, 422):
        return Fault(400, "AI_BAD_REQUEST", f"The model's server {cause}")
    return failure(cause)


def error_text(error: object) -> str:
    if isinstance(error, bytes):
        try:
            error = msgspec.json.decode(error)
        except msgspec.DecodeError:
            error = error.decode(errors="replace")
    if isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        return error_text(inner)
    return str(error)[:500]
