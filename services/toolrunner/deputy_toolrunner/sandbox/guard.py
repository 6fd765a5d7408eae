"""Decides where a request may go. Callers connect to the addresses that it vetted, not to the name."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv6Address, ip_address, ip_network

from msgspec.structs import replace

from deputy.faults import Fault
from deputy.messages.sandbox import Reach, refusal

_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PLATFORM = (ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24"))  # private, though not so registered


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        inner = ip_address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        return address in _GLOBAL_IPV6 and address.is_global
    return address.is_global and not address.is_multicast and not any(address in n for n in _PLATFORM)


def is_listed(patterns: list[str], host: str, port: int) -> bool:
    """A pattern is a name, `*.suffix`, either with `:port`, or a network."""
    spellings = (host, f"{host}:{port}", f"[{host}]", f"[{host}]:{port}")
    for pattern in (pattern.strip().lower() for pattern in patterns):
        with suppress(ValueError):
            if ip_address(host) in ip_network(pattern, strict=False):
                return True
        if pattern in spellings or (
            pattern.startswith("*") and any(fnmatchcase(s, pattern) for s in spellings[:2])
        ):
            return True
    return False


@dataclass(frozen=True)
class Guard:
    reach: Reach
    allowed: list[str]  # by the operator

    def for_proxy(self) -> "Guard":
        """A node's limits are on where the request ends up."""
        return Guard(replace(self.reach, only=[], public_only=False), self.allowed)

    async def vet(self, host: str, port: int) -> list[str]:
        """The addresses to connect to."""
        is_trusted = self._is_trusted(host := host.lower(), port)
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise refusal("ERR_REQUEST_FAILED", f"The host {host[:200]!r} was not found.") from None
        addresses = [*dict.fromkeys(str(info[4][0]) for info in found)]
        if is_trusted or (addresses := [a for a in addresses if is_public(a) or self._is_allowed(a, port)]):
            return addresses
        if self.reach.public_only:
            raise _refused(host, port, "it is not a public address, and blockPrivateAddresses is set")
        raise _refused(
            host,
            port,
            "a host that comes from data or from a redirect must be public, "
            "or be listed in allowedHosts or DEPUTY_ALLOWED_HOSTS",
        )

    async def vet_behind_proxy(self, host: str, port: int) -> None:
        """The proxy looks the name up for itself, and may know names that are unknown here."""
        if not self._is_trusted(host.lower(), port):
            await self.vet(host, port)

    def _is_trusted(self, host: str, port: int) -> bool:
        reach = self.reach
        if reach.only and not is_listed(reach.only, host, port):
            raise _refused(host, port, "it is not in allowedHosts")
        return not reach.public_only and ((host, port) in reach.written or self._is_allowed(host, port))

    def _is_allowed(self, host: str, port: int) -> bool:
        return not self.reach.public_only and is_listed([*self.reach.allowed, *self.allowed], host, port)


def _refused(host: str, port: int, cause: str) -> Fault:
    return refusal("ERR_ADDRESS_REFUSED", f"The request to {host[:200]}:{port} was refused: {cause}.")
