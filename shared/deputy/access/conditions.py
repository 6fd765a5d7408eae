"""A rule's conditions: hosts, addresses and expressions. Every list that has entries needs one that holds."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network

import msgspec
from msgspec import Struct

from deputy.access.expressions import holds
from deputy.faults import Json, bad_argument

_network = lru_cache(4096)(ip_network)


class Circumstances(Struct):
    """An access check's `query`, and the request that it asks about."""

    args: Json = {}
    headers: Json = {}
    remoteAddr: str = ""
    method: str = ""
    path: str = ""

    @staticmethod
    def of(query: object, method: str, path: str) -> "Circumstances":
        if not query:
            return Circumstances(method=method, path=path)
        try:
            given = msgspec.json.decode(str(query), type=Circumstances)
        except (msgspec.DecodeError, RecursionError) as error:
            raise bad_argument("query", f"must be JSON with args, headers and remoteAddr ({error})") from None
        given.method, given.path = method, path
        return given

    def meet(
        self, hosts: Sequence[str] | None, addresses: Sequence[str] | None, exprs: Sequence[str] | None
    ) -> bool:
        return (
            (not hosts or any(map(self._is_on_host, hosts)))
            and (not addresses or any(map(self._is_from, addresses)))
            and (not exprs or any(holds(expression, self._variables()) for expression in exprs))
        )

    def _is_on_host(self, wanted: str) -> bool:
        host = next((str(value) for name, value in self.headers.items() if name.lower() == "host"), "")
        host, wanted = host.lower(), wanted.lower()
        return host.endswith(wanted[1:]) if wanted.startswith("*.") else host == wanted

    def _is_from(self, network: str) -> bool:
        with suppress(ValueError):
            return ip_address(self.remoteAddr) in _network(network, strict=False)
        return False

    def _variables(self) -> Json:
        """Arguments come first: whoever sends a request chooses them, so they must not pose as the rest."""
        headers = {name.lower().replace("-", "_"): value for name, value in self.headers.items()}
        given = {name: _number_or_same(value) for name, value in (self.args | headers).items()}
        return given | {"method": self.method, "path": self.path}


def _number_or_same(value: object) -> object:
    if isinstance(value, str) and value.removeprefix("-").replace(".", "", 1).isdecimal():
        return float(value)
    return value
