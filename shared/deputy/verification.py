"""Checks the lines of an audit export, for `deputy audit verify` and for the audit service itself."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from deputy import chain
from deputy.messages.audit import Content, Entry, Log

_read_line = msgspec.json.Decoder(chain.Start | chain.Line | chain.Checkpoint | chain.End).decode


class Broken(Exception):
    pass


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
                self.take(line, f"line {number}")
        start = self.finish()
        self.require_expiry_before(start.first)
        taken = datetime.fromtimestamp(start.at, UTC)
        span = f"entries {start.first} to {start.last} of {start.environment!r} ({self._erased} erased)"
        return f"Verified {span}, exported {taken:%Y-%m-%d %H:%M} UTC."

    def take(self, line: bytes, called: str) -> None:
        try:
            self._take(line)
        except InvalidSignature:
            raise Broken(f"{called} was edited, or signed with another key") from None
        except (ValueError, RecursionError):
            raise Broken(f"{called} is not a line of an export") from None
        except Broken as broken:
            raise Broken(f"{called} {broken}") from None

    def finish(self) -> chain.Start:
        if not self._start or not self._is_over:
            raise Broken("its end is missing")
        for n in (*self._unexplained.values(), *self._rewritten):
            raise Broken(f"entry {n} was erased, and the log records no such erasure")
        return self._start

    def require_expiry_before(self, first: int) -> None:
        if first > self._expired + 1:
            raise Broken(f"the entries before {first} are gone, and the log records no such expiry")

    @property
    def next(self) -> int:
        """The number of the entry that should come now."""
        return self._next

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
