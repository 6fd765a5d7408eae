"""Entries as they are stored: many to a document, each document a signed link of its environment's chain."""

import os
import time
from collections.abc import Iterator

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct, msgpack

from deputy import chain
from deputy.faults import Json
from deputy.messages.audit import Audited, Entry
from deputy.sealing import Key

MAX_BYTES = 2 << 20
_SALT_BYTES = 16
_encode = msgspec.json.Encoder().encode


class Row(Struct, array_like=True, gc=False):
    """Erasure leaves only the first two fields."""

    log: str
    digest: bytes
    salt: bytes = b""
    entry: bytes = b""  # JSON
    content: bytes | None = None

    def read(self) -> Entry:
        return msgspec.json.decode(self.entry, type=Entry)


def signer(shared: Key) -> Ed25519PrivateKey:
    """Derived from the environment's key, so that the database alone is not enough to sign."""
    return Ed25519PrivateKey.from_private_bytes(shared.digest(b"audit signing key").encode())


def rows_of(batch: Json) -> list[Row]:
    return msgpack.decode(batch["rows"], type=list[Row])


def checkpoint_of(batch: Json) -> chain.Checkpoint:
    return msgspec.convert(batch | {"environment": batch["env"]}, chain.Checkpoint)


def link(events: list[Audited], before: Json | None, key: Ed25519PrivateKey) -> Iterator[Json]:
    """The batches that follow `before` and hold these events."""
    last, previous = (before["last"], before["hash"]) if before else (0, chain.GENESIS)
    for ids, rows in _packed(events):
        checkpoint = chain.Checkpoint(
            environment=events[0].environment,
            first=last + 1,
            last=last + len(rows),
            previous=previous,
            hash=chain.extend(previous, ((row.log, row.digest) for row in rows)),
        ).signed(key)
        batch = msgspec.structs.asdict(checkpoint)
        batch["env"] = batch.pop("environment")
        yield batch | {"events": ids, "rows": msgpack.encode(rows), "at": int(time.time())}
        last, previous = checkpoint.last, checkpoint.hash


def _packed(events: list[Audited]) -> Iterator[tuple[list[str], list[Row]]]:
    """One event can be too large for a document. Its rest then goes on under an id of its own."""
    ids: list[str] = []
    rows, size = list[Row](), 0
    for event in events:
        salts = os.urandom(_SALT_BYTES * len(event.entries))
        for start, entry in zip(range(0, len(salts), _SALT_BYTES), event.entries, strict=True):
            if size > MAX_BYTES:
                yield ids, rows
                ids, rows, size = [f"{event.id}+{start}"] if start else [], [], 0
            if not start:
                ids.append(event.id)
            salt, text = salts[start : start + _SALT_BYTES], _encode(entry)
            rows.append(Row(entry.log, chain.digest_of(salt, text), salt, text, event.content))
            size += len(text) + len(event.content or b"")
    yield ids, rows
