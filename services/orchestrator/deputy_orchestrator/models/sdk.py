"""What the makers' SDKs have in common: they all run on httpx2."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from deputy.faults import Json
from deputy_orchestrator.models.failures import unreachable, unreadable
from deputy_orchestrator.models.http import CONNECT_SECONDS, KEEPALIVE_SECONDS, SILENCE_SECONDS, is_local


def client_options(url: str) -> Json:
    return {
        "timeout": httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        "limits": httpx2.Limits(max_connections=10_000, keepalive_expiry=KEEPALIVE_SECONDS),
        "follow_redirects": False,  # a redirect would take the key along
        "trust_env": not is_local(url),
    }


@contextmanager
def transport_faults(*wrappers: type[Exception]) -> Iterator[None]:
    """`wrappers` are what the SDK raises in place of httpx2's errors."""
    broken: tuple[type[Exception], ...] = (httpx2.RequestError, *wrappers)
    try:
        yield
    except broken as error:
        timed_out = any(isinstance(cause, httpx2.TimeoutException) for cause in (error, error.__cause__))
        raise unreachable(error, timed_out=timed_out) from None
    except ValueError as error:
        raise unreadable(error) from None
