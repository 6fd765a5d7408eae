"""Authenticated encryption of content, with one key per scope."""

import hmac
import os
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import msgpack

from deputy.cache import Cache
from deputy.identity import Credential, Scope

T = TypeVar("T")

LOAN_SECONDS = 60
_FORMAT = b"\x01"  # then a 12-byte nonce, then AES-256-GCM's output
_BODY = len(_FORMAT) + 12


def new_key() -> bytes:
    return os.urandom(32)


class Key:
    """`context` is authenticated too, so sealed bytes cannot be moved to another owner."""

    def __init__(self, material: bytes, context: bytes = b"") -> None:
        self._cipher = AESGCM(material)
        self._digest_key = hmac.digest(material, b"digest", "sha256")
        self._narrowing_key = hmac.digest(material, b"narrow", "sha256")
        self._context = _FORMAT + context

    def seal(self, value: object) -> bytes:
        nonce = os.urandom(_BODY - 1)
        return _FORMAT + nonce + self._cipher.encrypt(nonce, msgpack.encode(value), self._context)

    def open(self, sealed: bytes, shape: type[T]) -> T:
        if len(sealed) <= _BODY or sealed[:1] != _FORMAT:
            raise InvalidTag
        plain = self._cipher.decrypt(sealed[1:_BODY], sealed[_BODY:], self._context)
        return msgpack.decode(plain, type=shape)

    def narrowed(self, purpose: bytes) -> "Key":
        """A key that needs both this one and `purpose`, which may itself be a secret."""
        return Key(hmac.digest(self._narrowing_key, purpose, "sha256"), self._context)

    def digest(self, data: bytes) -> str:
        """Keyed, so that a stored digest does not confirm a guess at the content."""
        return hmac.digest(self._digest_key, data, "sha256")[:16].hex()


def signing_secret(shared: Key, credential: Credential) -> str:
    """What a front end with this key signs its users with. It derives from the environment's key."""
    return shared.digest(f"forwarded by {credential.digest}".encode())


class Keyring(Cache[Scope, Key]):
    """Keys on loan, each forgotten after a minute."""

    def __init__(self, borrow: Callable[[Scope], Coroutine[Any, Any, bytes]]) -> None:
        async def load(scope: Scope) -> Key:
            return Key(await borrow(scope), msgpack.encode(scope))

        super().__init__(load, LOAN_SECONDS)
