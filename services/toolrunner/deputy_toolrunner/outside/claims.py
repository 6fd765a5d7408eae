"""An outside effect happens at most once: the ledger binds its call to one ticket before it starts.

Whoever gets the call again follows that ticket, so the result outlives the toolrunner that claimed it.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace
from pymongo.errors import DuplicateKeyError

from deputy import mongo
from deputy.faults import Fault, Json, Unavailable
from deputy.messages.sandbox import Finished, Job, Ticket, failure
from deputy.mongo import Blobs, Session, insert_new
from deputy.sealing import Key
from deputy_toolrunner import outbox
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.ledger import Outcome, call_changed
from deputy_toolrunner.operation import Context
from deputy_toolrunner.outside import pool
from deputy_toolrunner.outside.secrets import Secrets

KEEP_SECONDS = 24 * 3600  # far longer than the journal of any run that could ask again
UNKNOWN = failure(
    "ERR_OUTCOME_UNKNOWN",
    "The outcome is unknown: the sandbox stopped while it had this step. It was not repeated.",
)
UNLOGGED_SECONDS = 600  # besides the job's own time limit, in which its call may still be sent again
_NOT_COLLECTED = replace(
    UNKNOWN.problem, message="The outcome is unknown: the toolrunner stopped, and nobody asked again."
)
Prepare = Callable[[Secrets], Awaitable[Job]]


async def run_read(context: Context, prepare: Prepare) -> Json:
    """For a job that changes nothing, and so needs no claim."""
    bus, secrets = context.ledger.bus, Secrets()
    job = await prepare(secrets)
    ticket = await pool.reserve(bus, job)
    try:
        finished = await pool.run(bus, ticket, job)
    except pool.Lost:
        raise Unavailable("sandbox") from None
    await pool.release(bus, ticket)
    return _result(secrets.hidden_in(finished))


async def run_once(context: Context, asked: Arguments, prepare: Prepare) -> Json:
    bus, secrets = context.ledger.bus, Secrets()
    key = (await context.ledger.keys.get(context.caller.scope)).keyed(context.secret)
    claim = Claim(context, key, key.digest(asked.model_dump_json().encode()))
    row = await claim.find()
    if not (row and row["isSettled"]):
        job = await prepare(secrets)
        row = row or await claim.make(job)
        if not row["isSettled"]:
            ticket = Ticket(*row["ticket"])
            try:
                await claim.settle(secrets.hidden_in(await pool.run(bus, ticket, job)))
                await pool.release(bus, ticket)
            except pool.Lost:
                await claim.settle(Finished(problem=UNKNOWN.problem))
    finished, context.stand_in = await claim.outcome(), claim.stand_in
    return _result(finished)


@dataclass
class Claim:
    context: Context
    key: Key
    digest: str

    def __post_init__(self) -> None:
        self._database, self._environment = self.context.ledger.database, self.context.caller.environment
        self._where: Json = {"env": self._environment, "call": self.context.id}
        self._blob = f"outcome.{self.context.id}"
        self.stand_in = f"{self._environment}.{self.context.id}.unlogged"

    async def find(self) -> Json | None:
        """A write that changes nothing. Unlike a read, it never shows a claim that an election could undo."""
        row: Json | None = await self._database.ledger.find_one_and_update(self._where, {"$set": self._where})
        if row and row["digest"] != self.digest:
            raise call_changed()
        return row

    async def make(self, job: Job) -> Json:
        """Returns the row that counts, which is another's if they came first."""
        bus, ticket = self.context.ledger.bus, None
        row = self._where | {"user": self.context.caller.user, "digest": self.digest}
        try:
            ticket = await pool.reserve(bus, job)
            row |= {"isSettled": False, "ticket": [ticket.replica, ticket.id]}
        except Fault as fault:  # recorded, or a repeat that is still waiting could run it after all
            row |= {"isSettled": True, "refusal": self.key.seal(Finished(problem=fault.problem))}
        if ticket:
            await self._leave_stand_in(job.seconds + UNLOGGED_SECONDS)
        with suppress(DuplicateKeyError):
            await self._database.ledger.insert_one(row)
            return row
        if ticket:
            await pool.release(bus, ticket)
        return await self.find() or row

    async def settle(self, finished: Finished) -> None:
        """The first outcome stands."""

        async def attempt(session: Session) -> None:
            where, change = self._where | {"isSettled": False}, {"$set": {"isSettled": True}}
            if (await self._database.ledger.update_one(where, change, session=session)).modified_count:
                blobs = Blobs(self._database, self._environment, session)
                await blobs.put(self._blob, self.key.seal(finished), KEEP_SECONDS)

        await mongo.transaction(self._database, attempt)

    async def outcome(self) -> Finished:
        sealed = await Blobs(self._database, self._environment).get(self._blob)
        sealed = sealed or (await self.find() or {}).get("refusal", b"")
        return self.key.open(sealed, Finished) if sealed else Finished(problem=UNKNOWN.problem)

    async def _leave_stand_in(self, delay: float) -> None:
        """The log's entry if this replica dies. A plan's calls need none: another replica takes those up."""
        if self.context.event:
            event = await self.context.event(Outcome(problem=_NOT_COLLECTED))
            letter = outbox.letter(self._environment, event.id, event, delay) | {"_id": self.stand_in}
            await insert_new(self._database.outbox, [letter])


def _result(finished: Finished) -> Json:
    if finished.problem:
        raise Fault.of(finished.problem)
    return msgspec.json.decode(finished.data, type=Json)
