"""Messages as bytes: an envelope with the kind, version and trace context, then the body."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from msgspec import DecodeError, Raw, Struct, msgpack
from nats.js import JetStreamContext
from nats.js.api import ObjectMeta, ObjectMetaOptions
from nats.js.errors import NotFoundError
from nats.js.object_store import ObjectStore

from deputy.bus.streams import PAYLOADS
from deputy.messages.base import Message, new_id
from deputy.sealing import Key, new_key
from deputy.telemetry import traceparent

M = TypeVar("M", bound=Message)

# NATS allows 1 MiB, and closes the connection if headers push a message past it.
MAX_INLINE_BYTES = 900 << 10


class Unreadable(Exception):
    """No retry can help with this message."""


class TooNew(Exception):
    """Sent by a later release. During a rolling upgrade another replica can read it."""


class Parked(Struct, array_like=True):
    """A large body in the object store. Its one-time key keeps it unreadable in the store's files."""

    name: str
    key: bytes


class Envelope(Struct, array_like=True):
    kind: str
    version: int
    trace: str
    body: Raw
    parked: Parked | None = None
    question: str = ""  # the same each time that one is put again


_encode = msgpack.Encoder().encode
_decode_envelope = msgpack.Decoder(Envelope).decode


class Wire:
    def __init__(self, jetstream: JetStreamContext, payloads: ObjectStore | None) -> None:
        self._jetstream = jetstream
        self._store = payloads

    @property
    def _payloads(self) -> ObjectStore:
        if self._store is None:
            raise Unreadable("A large message needs the object store.")
        return self._store

    async def pack(self, message: Message, question: str = "") -> bytes:
        body, parked = _encode(message), None
        if len(body) > MAX_INLINE_BYTES:
            parked = Parked(new_id(), new_key())
            meta = ObjectMeta(options=ObjectMetaOptions(max_chunk_size=MAX_INLINE_BYTES))
            await self._payloads.put(parked.name, Key(parked.key).seal(body), meta)
            body = _encode(None)
        return _encode(Envelope(message.subject, message.version, traceparent(), Raw(body), parked, question))

    async def unpack(self, data: bytes, kinds: Sequence[type[M]]) -> tuple[M, Envelope]:
        try:
            envelope = _decode_envelope(data)
            kind = next((kind for kind in kinds if kind.subject == envelope.kind), None)
            if kind is None or envelope.version > kind.version:
                raise TooNew(f"{envelope.kind} version {envelope.version}")
            body: bytes | Raw = envelope.body
            if parked := envelope.parked:
                body = Key(parked.key).open(await self._fetch(parked.name), bytes)
            return msgpack.decode(body, type=kind), envelope
        except (DecodeError, NotFoundError, InvalidTag) as error:
            raise Unreadable(repr(error)) from error

    async def _fetch(self, name: str) -> bytes:
        """The store's own `get` stalls for a quarter of a second every few megabytes, on flow control."""
        info, parts, position = await self._payloads.get_info(name), [], 0
        read = partial(
            self._jetstream.get_msg, f"OBJ_{PAYLOADS}", subject=f"$O.{PAYLOADS}.C.{info.nuid}", next=True
        )
        for _ in range(info.chunks or 0):
            try:
                part = await read(position + 1, direct=True)
            except NotFoundError:  # that copy is behind. The leader is not, but answers in base64
                part = await read(position + 1)
            position = part.seq or 0
            parts.append(part.data or b"")
        return b"".join(parts)

    async def release(self, envelope: Envelope) -> None:
        """Frees the parked body of a message that has no other reader."""
        if envelope.parked:
            with suppress(NotFoundError):
                await self._payloads.delete(envelope.parked.name)
