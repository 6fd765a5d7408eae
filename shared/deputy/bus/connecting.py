"""Reaching NATS, with errors that name the cause."""

import asyncio
import logging
import re
import ssl
from urllib.parse import urlsplit

from faststream.nats import NatsBroker, NatsSecurity
from nats.errors import Error as NatsError

from deputy.bus.permissions import INBOXES, PERMISSIONS
from deputy.faults import StartupError
from deputy.metrics import count_reconnect
from deputy.settings import NatsTrustSettings

log = logging.getLogger(__name__)

PING_SECONDS = 3  # a node that loses its power or its network closes no connection
_BETWEEN_SERVERS = re.compile(r"\s*,\s*(?=\w+://|[^@]+$)")  # not a comma in a password


async def started_broker(url: str, name: str) -> NatsBroker:
    async def report(error: Exception) -> None:
        is_untrusted = isinstance(error, ssl.SSLCertVerificationError)
        needs_a_person = is_untrusted or "permissions violation" in str(error)
        log.log(logging.ERROR if needs_a_person else logging.INFO, "NATS: %s", str(error) or error)

    limited, authorities = limited_user(url), NatsTrustSettings.load().nats_ca_file
    broker = NatsBroker(
        _BETWEEN_SERVERS.split(url),
        name=f"deputy-{name}",
        inbox_prefix=f"{INBOXES}.{limited or name}",
        security=NatsSecurity(ssl_context=ssl.create_default_context(cafile=authorities))
        if authorities
        else None,
        max_reconnect_attempts=-1,
        reconnect_time_wait=1,
        ping_interval=PING_SECONDS,
        max_outstanding_pings=3,
        error_cb=report,
        reconnected_cb=count_reconnect,
        apply_types=False,
        logger=None,
    )
    try:
        async with asyncio.timeout(10):
            await broker.start()
    except (TimeoutError, NatsError):
        raise StartupError(
            "NATS does not answer at DEPUTY_NATS_URL, refuses its credentials, or is not trusted."
        ) from None
    return broker


def limited_user(url: str) -> str | None:
    first = _BETWEEN_SERVERS.split(url)[0]
    try:
        parts = urlsplit(first if "://" in first else f"//{first}")
        _ = parts.port
    except ValueError:  # its text quotes a part of the password
        raise StartupError(
            "DEPUTY_NATS_URL cannot be used: it is not a valid NATS URL. A password cannot have / ? # [ or ]."
        ) from None
    return parts.username if parts.username in PERMISSIONS else None
