"""The audit log's public key, its export, and checking an export with no server."""

import os
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from deputy import chain
from deputy.faults import StartupError
from deputy.messages.audit import Content, Entry, Log
from deputy_cli.client import signed_in
from deputy_cli.saving import replacing

_read_line = msgspec.json.Decoder(chain.Start | chain.Line | chain.Checkpoint | chain.End).decode


class Broken(Exception):
    pass


def key() -> None:
    with signed_in() as client:
        print(client.call("GET", "/api/v1/audit/key")["key"])


def export(file: Path) -> None:
    with (
        replacing(file) as out,
        signed_in() as client,
        client.request("GET", "/api/v1/audit/export") as response,
    ):
        out.writelines(response.iter_bytes())
    print(f"Wrote {file}. Check it with: deputy audit verify {shlex.quote(str(file))} --key KEY")


def verify(file: Path, key: str) -> None:
    try:
        given = Path(key).read_text("utf-8-sig") if os.path.isfile(key) else key  # noqa: PTH113
        check = Verification(Ed25519PublicKey.from_public_bytes(bytes.fromhex(given.strip())))
    except OSError as error:
        raise StartupError(f"{key} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise StartupError("--key must be what `deputy audit key` prints, or a file that holds it.") from None
    try:
        with file.open(encoding="utf-8-sig") as lines:
            print(check.run(lines))
    except OSError as error:
        raise StartupError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise StartupError(f"{file} does not verify: it is not UTF-8 text.") from None
    except Broken as broken:
        raise StartupError(f"{file} does not verify: {broken}.") from None


class Verification:
    def __init__(self, key: Ed25519PublicKey) -> None:
        self._key = key
        self._start: chain.Start | None = None
        self._is_over = False
        self._lines = b""  # their digest
        self._next = 0
        self._hash: str | None = None
        self._unsigned: list[tuple[str, bytes]] = []
        self._unexplained: dict[str, int] = {}  # a log, and an entry of it that is erased
        self._rewritten: dict[int, str] = {}  # anonymous entries that nothing vouches for yet, with digests
        self._expired = 0
        self._erased = 0

    def run(self, lines: Iterable[str]) -> str:
        for number, text in enumerate(lines, 1):
            if line := text.rstrip("\n").encode():
                try:
                    self._take(line)
                except InvalidSignature:
                    raise Broken(f"line {number} was edited, or signed with another key") from None
                except (ValueError, RecursionError):
                    raise Broken(f"line {number} is not a line of an export") from None
                except Broken as broken:
                    raise Broken(f"line {number} {broken}") from None
        if not (start := self._start) or not self._is_over:
            raise Broken("its end is missing")
        for n in (*self._unexplained.values(), *self._rewritten):
            raise Broken(f"entry {n} was erased, and the log records no such erasure")
        if start.first > self._expired + 1:
            raise Broken(f"the entries before {start.first} are gone, and the log records no such expiry")
        taken = datetime.fromtimestamp(start.at, UTC)
        span = f"entries {start.first} to {start.last} of {start.environment!r} ({self._erased} erased)"
        return f"Verified {span}, exported {taken:%Y-%m-%d %H:%M} UTC."

    def _take(self, text: bytes) -> None:
        line = _read_line(text)
        _require(not self._is_over, "comes after the end")
        _require(
            isinstance(line, chain.Start) == (self._start is None),
            "is out of place: an export begins with its start",
        )
        if isinstance(line, chain.Signed):
            _require(msgspec.json.encode(line) == text, "was edited")
            line.check(self._key)
        match line:
            case chain.Start():
                _require(line.format == 1, "is in a later format; upgrade Deputy")
                self._start, self._next = line, line.first
                self._hash = chain.GENESIS if line.first == 1 else None
            case chain.Line():
                self._take_entry(line)
            case chain.Checkpoint():
                _require(self._hash in (None, line.previous), "does not follow the checkpoint before it")
                signed = (line.last + 1, line.hash)
                _require(
                    signed == (self._next, chain.extend(line.previous, self._unsigned)), "signs other entries"
                )
                self._hash, self._unsigned = line.hash, []
            case chain.End() if self._start:
                _require(not self._unsigned and self._next == self._start.last + 1, "comes too early")
                _require(line.digest == self._lines.hex(), "signs other lines than those before it")
                self._is_over = True
        self._lines = chain.with_line(self._lines, text)

    def _take_entry(self, line: chain.Line) -> None:
        _require(line.n == self._next, f"holds entry {line.n} where entry {self._next} should be")
        self._next += 1
        self._unsigned.append((line.log, bytes.fromhex(line.digest)))
        if line.salt is None:
            self._unexplained[line.log] = line.n
            self._erased += 1
            return
        entry = msgspec.json.decode(line.entry, type=Entry)
        for n, vouched in (entry.rewrote or {}).items():
            if self._rewritten.get(n) == vouched:
                del self._rewritten[n]
        if (digest := chain.digest_of(bytes.fromhex(line.salt), line.entry).hex()) != line.digest:
            _require(entry.erased, "was edited")
            self._rewritten[line.n] = digest
        self._erased += entry.erased
        _require(line.content or not entry.content or entry.keyed, "has lost its arguments and result")
        if shown := line.content:
            _require(
                Content(shown.salt, bytes(shown.body), bytes(shown.result)).digest == entry.content,
                "was edited",
            )
        if (entry.log, entry.action) == (Log.ERASURES, "ERASE"):
            self._unexplained.pop(entry.resource, None)
        elif (entry.log, entry.action) == (Log.ERASURES, "EXPIRE"):
            self._expired = max(self._expired, int(entry.resource))  # replicas log them in any order


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)
