"""A write is one transaction: its effect, a row that says it happened, and its audit event."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import Struct
from pymongo.errors import OperationFailure

from deputy import mongo
from deputy.bus import Bus
from deputy.cache import Batched
from deputy.faults import Fault, Json, Problem, no_environment
from deputy.identity import Scope
from deputy.messages.audit import Audited
from deputy.messages.toolrunner import Versions
from deputy.mongo import Blobs, Database, Session
from deputy.sealing import Keyring
from deputy.settings import ToolrunnerSettings
from deputy_toolrunner import outbox
from deputy_toolrunner.directory import Directory

T = TypeVar("T")

LONGEST_SECONDS = 10
FEW_ROWS = 20


def living(environment: str) -> Json:
    """A deleted environment's row stays, so that its id is never used again."""
    return {"_id": environment, "deleteTime": {"$exists": False}}


class Outcome(Struct, frozen=True, omit_defaults=True):
    """How a call ended, with any secret in its result hidden."""

    data: bytes = b"{}"
    problem: Problem | None = None
    held_in: str | None = None  # the run that put this call into a plan


@dataclass
class Transaction:
    ledger: "Ledger"
    environment: str
    session: Session | None  # none for a look from outside any transaction
    version: int = 0
    letters: list[Json] = field(default_factory=list)
    counts: list[Callable[[], None]] = field(default_factory=list)  # made only if it commits
    _directories: list[Directory] = field(default_factory=list)

    @property
    def rows(self) -> int:
        """How many it has changed so far."""
        return sum(len(directory.changes) for directory in self._directories)

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.ledger.database, self.environment, self.session)

    def directory(self) -> Directory:
        self._directories.append(Directory(self.ledger.database, self.environment, self.session))
        return self._directories[-1]

    def audit(self, event: Audited) -> None:
        self.letters.append(outbox.letter(self.environment, event.id, event))

    async def recall(self, call: str, asked: bytes) -> Outcome | None:
        """The outcome of a call that was settled before. `asked` must be what was asked then."""
        where = {"env": self.environment, "call": call}
        row = await self.ledger.database.ledger.find_one(where, session=self.session)
        if row is None:
            return None
        key = await self.ledger.keys.get(Scope(self.environment, row["user"]))
        if row["digest"] != key.digest(asked):
            raise call_changed()
        return key.open(row["outcome"], Outcome)

    async def settle(self, call: str, asked: bytes, user: int, outcome: Outcome) -> None:
        key = await self.ledger.keys.get(Scope(self.environment, user))
        row = {"env": self.environment, "call": call, "user": user, "digest": key.digest(asked)}
        await self.ledger.database.ledger.insert_one(
            row | {"outcome": key.seal(outcome)}, session=self.session
        )


class LedgerMismatch(Fault):
    """Fails the whole run, where other faults only fail their call."""


def call_changed() -> LedgerMismatch:
    return LedgerMismatch(409, "ERR_CALL_CHANGED", "This call was made before with other arguments.")


class Ledger:
    def __init__(self, database: Database, bus: Bus, keys: Keyring, settings: ToolrunnerSettings) -> None:
        self.settings = settings
        self.database = database
        self.bus = bus
        self.keys = keys
        self.versions: dict[str, int] = {}  # the newest that this replica has seen
        self._version_reads = Batched(self._read_version)  # shared only by those who asked before it began
        # An environment's writes all conflict, so queueing here is cheaper than retrying there.
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def directory(self, environment: str) -> Directory:
        """For reading, outside any transaction."""
        return Directory(self.database, environment)

    def reader(self, environment: str) -> Transaction:
        """The same, for what is not in the directory."""
        return Transaction(self, environment, None)

    async def transact(self, environment: str, work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Raising the version first rules out write skew, and tells caches that they are stale."""

        async def attempt(session: Session) -> tuple[T, Transaction]:
            raised = await self.database.environments.find_one_and_update(
                living(environment), {"$inc": {"version": 1}}, return_document=True, session=session
            )
            if raised is None:
                raise no_environment(environment)
            transaction, began = Transaction(self, environment, session, raised["version"]), time.monotonic()
            try:
                result = await work(transaction)
                if transaction.letters:
                    await self.database.outbox.insert_many(transaction.letters, session=session)
            except OperationFailure:
                # MongoDB ended it, and would again. A small one was only held up, as by a pause.
                if time.monotonic() - began > LONGEST_SECONDS and transaction.rows > FEW_ROWS:
                    advice = "This takes too long for one transaction; do it in parts."
                    raise Fault(413, "ERR_CHANGE_TOO_LARGE", advice) from None
                raise
            return result, transaction

        async with self._turns[environment]:
            result, done = await mongo.transaction(self.database, attempt)
        for count in done.counts:
            count()
        self._saw(environment, done.version)
        await self.bus.tell(Versions({environment: done.version}))
        await outbox.send(self.database, self.bus, done.letters)
        return result

    async def version(self, environment: str) -> int:
        """The current version, or 0 for an environment that does not exist."""
        return await self._version_reads.join(environment, None)

    async def _read_version(self, environment: str, _: list[None]) -> int:
        # By its id alone, which MongoDB answers with no planning.
        stored = await self.database.environments.find_one({"_id": environment}, ["version", "deleteTime"])
        return self._saw(environment, stored["version"]) if stored and "deleteTime" not in stored else 0

    async def announce_versions(self) -> None:
        """Repeats every version, for a gateway that missed the notice of a write."""
        stored = await self.database.environments.find({}, {"version": True}).to_list(None)
        await self.bus.tell(Versions({row["_id"]: row["version"] for row in stored}))

    def _saw(self, environment: str, version: int) -> int:
        self.versions[environment] = max(version, self.versions.get(environment, 0))
        return version
