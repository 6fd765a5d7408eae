"""The backup file: a line in the clear, then records, compressed and encrypted as one stream."""

import gzip
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from argon2.low_level import Type, hash_secret_raw
from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from msgspec import Struct, msgpack

from deputy.faults import StartupError

FORMAT = 1
_ANY_FORMAT = re.compile(rb"deputy-backup (\d{1,9}) ")
_FIRST_LINE = re.compile(rb"deputy-backup 1 (passphrase|open) ([0-9a-f]{32})\n")
_KEY_CHECK_BYTES = 56  # Cobblestone begins with a commitment to its key
_LENGTH_BYTES = 4


class Manifest(Struct, tag="manifest"):
    deputy: str
    at: int
    schemas: dict[str, int]
    master_keys: list[bytes]  # the newest first


class Table(Struct, tag="collection"):
    service: str
    name: str
    indexes: list[bytes]  # BSON


class Rows(Struct, tag="rows"):
    """Of the collection that came last."""

    documents: bytes  # BSON, end to end


class Event(Struct, tag="event"):
    """One that was on the bus, and so perhaps not yet in a database."""

    kind: str
    environment: str
    id: str
    body: bytes


Record = Manifest | Table | Rows | Event
_decode = msgpack.Decoder(Record).decode


@contextmanager
def writing(out: BinaryIO, passphrase: str) -> Iterator[Callable[[Record], None]]:
    """Only a block that ends well finishes the stream, so a part of a backup never opens."""
    salt = os.urandom(16)
    line = f"deputy-backup {FORMAT} {'passphrase' if passphrase else 'open'} {salt.hex()}\n".encode()
    out.write(line)
    encryptor = Cobblestone256Encryptor(_key(passphrase, salt), line)
    with gzip.GzipFile("", "wb", 1, _Encrypting(out, encryptor), 0) as stream:

        def write(record: Record) -> None:
            data = msgpack.encode(record)
            stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)

        yield write
    out.write(encryptor.finalize())


class Archive:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._line = file.readline(200)
        if not (numbered := _ANY_FORMAT.match(self._line)):
            raise StartupError(f"{file.name} is not a backup made by `deputy backup`.")
        if int(numbered[1]) > FORMAT:
            raise self.too_new()
        if not (known := _FIRST_LINE.fullmatch(self._line)):
            raise self._damaged()
        self.has_passphrase, self._salt = known[1] == b"passphrase", bytes.fromhex(known[2].decode())

    def unlock(self, passphrase: str) -> Manifest:
        """Reads all of it, so that nothing is restored from a file that fails later."""
        self._key = _key(passphrase, self._salt)
        records = self.records()
        manifest = next(records)
        assert isinstance(manifest, Manifest)
        for _ in records:
            pass
        return manifest

    def records(self) -> Iterator[Record]:
        self._file.seek(len(self._line))
        decryptor = Cobblestone256Decryptor(self._key, self._line)
        try:
            decryptor.update(self._file.read(_KEY_CHECK_BYTES))
        except InvalidTag:
            wrong = f"The passphrase is wrong, or the start of {self._file.name} is damaged."
            raise StartupError(wrong) if self.has_passphrase else self._damaged() from None
        try:
            with gzip.GzipFile(fileobj=io.BufferedReader(_Decrypting(self._file, decryptor))) as stream:
                while length := stream.read(_LENGTH_BYTES):
                    yield _decode(stream.read(int.from_bytes(length)))
        except InvalidTag:
            raise self._damaged() from None

    def too_new(self) -> StartupError:
        return StartupError(f"{self._file.name} was made by a newer Deputy; upgrade this one to restore it.")

    def _damaged(self) -> StartupError:
        return StartupError(f"{self._file.name} is damaged: it was cut short or changed after it was made.")


def _key(passphrase: str, salt: bytes) -> bytes:
    """RFC 9106's second recommended setting. Keyboards differ in how they compose accents."""
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return hash_secret_raw(secret, salt, 3, 64 << 10, 4, 32, Type.ID)


class _Encrypting(io.RawIOBase):
    def __init__(self, out: BinaryIO, encryptor: Cobblestone256Encryptor) -> None:
        self._out, self._encryptor = out, encryptor

    def write(self, data: Any) -> int:
        self._out.write(self._encryptor.update(data))
        return len(data)


class _Decrypting(io.RawIOBase):
    def __init__(self, file: BinaryIO, decryptor: Cobblestone256Decryptor) -> None:
        self._file, self._decryptor = file, decryptor
        self._plain, self._is_over = io.BytesIO(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._plain.readinto(buffer)) and not self._is_over:
            self._is_over = not (data := self._file.read(1 << 20))
            self._plain = io.BytesIO(self._decryptor.update(data) if data else self._decryptor.finalize())
        return count
