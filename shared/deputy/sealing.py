"""Authenticated encryption of content, with one key per scope."""

import hmac
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import msgpack

from deputy.cache import Cache
from deputy.chat import ChatMessage
from deputy.identity import Credential, Scope
from deputy.messages.privacy import UserErased

T = TypeVar("T")

LOAN_SECONDS = 60
_FORMAT = b"\x01"  # then a 12-byte nonce, then AES-256-GCM's output
_BODY = len(_FORMAT) + 12


def new_key() -> bytes:
    return os.urandom(32)


def secret_of(api_key: str) -> bytes:
    """The key is the message, since HMAC would replace a long one by the very digest that is stored."""
    return hmac.digest(b"content", api_key.encode(), "sha256")


class Key:
    """`context` is authenticated too, so sealed bytes cannot be moved to another owner."""

    def __init__(self, material: bytes, context: bytes = b"", *, is_keyed: bool = False) -> None:
        self.is_keyed = is_keyed  # it needs an API key too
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
        plain = self._cipher.decrypt(sealed[1:_BODY], memoryview(sealed)[_BODY:], self._context)
        return msgpack.decode(plain, type=shape)

    def open_message(self, sealed: bytes) -> ChatMessage:
        return self.open(sealed, ChatMessage)  # type: ignore[arg-type]

    def open_with(self, secret: bytes, sealed: bytes, shape: type[T]) -> T | None:
        """For what may belong to an API key. None if it is another's."""
        with suppress(InvalidTag):
            return self.open(sealed, shape)
        with suppress(InvalidTag):
            return self.keyed(secret).open(sealed, shape)
        return None

    def keyed(self, secret: bytes) -> "Key":
        """For content that belongs to the API key with this secret, if there is one."""
        return self.narrowed(b"\0" + secret, is_keyed=True) if secret else self

    def narrowed(self, purpose: bytes, *, is_keyed: bool = False) -> "Key":
        """A key that needs both this one and `purpose`, which may itself be a secret."""
        return Key(hmac.digest(self._narrowing_key, purpose, "sha256"), self._context, is_keyed=is_keyed)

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

    def drop(self, notice: UserErased) -> None:
        self.forget_where(notice.covers)
