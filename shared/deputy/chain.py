"""The log's hash chain and its export format, for the audit service and `deputy audit verify`."""

import base64
import hashlib
from collections.abc import Iterable
from typing import Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Raw, Struct

GENESIS = "0" * 64


class Signed(Struct, frozen=True, kw_only=True, tag_field="type"):
    environment: str
    signature: str = ""

    def signed(self, key: Ed25519PrivateKey) -> Self:
        return msgspec.structs.replace(self, signature=base64.b64encode(key.sign(self._text)).decode())

    def check(self, key: Ed25519PublicKey) -> None:
        key.verify(base64.b64decode(self.signature, validate=True), self._text)

    @property
    def _text(self) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(self, signature=""))


class Start(Signed, frozen=True, tag="start"):
    format: int
    first: int
    last: int
    at: int


class Checkpoint(Signed, frozen=True, tag="checkpoint"):
    """Signed as its entries were stored. Its bounds are signed too, so that none can be merged away."""

    first: int
    last: int
    previous: str
    hash: str


class End(Signed, frozen=True, tag="end"):
    digest: str  # of every line before it


class Shown(Struct, frozen=True):
    salt: str
    body: Raw
    result: Raw


class Line(Struct, frozen=True, omit_defaults=True, tag="entry", tag_field="type"):
    n: int
    log: str
    digest: str
    salt: str | None  # erased with the entry, so that the digest confirms no guess at it
    entry: Raw
    content: Shown | None = None


def digest_of(salt: bytes, entry: bytes | Raw) -> bytes:
    return hashlib.sha256(salt + entry).digest()


def extend(previous: str, links: Iterable[tuple[str, bytes]]) -> str:
    """The chain's hash after some entries, each given as its log and its digest."""
    return hashlib.sha256(
        b"".join([previous.encode(), *(b"%b\n%b" % (log.encode(), d) for log, d in links)])
    ).hexdigest()


def with_line(digest: bytes, line: bytes) -> bytes:
    return hashlib.sha256(digest + line).digest()
