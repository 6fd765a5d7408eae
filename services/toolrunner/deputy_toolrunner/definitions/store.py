"""Definitions are stored whole and sealed, under their digest, so a run keeps the ones that it began with."""

from functools import cache, partial

from deputy.faults import Fault, Json
from deputy.identity import Caller, Scope
from deputy.mongo import Blobs, Database
from deputy.workflows.library import Libraries, Library
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner.ledger import Ledger, Transaction

KEEP_SECONDS = 32 * 24 * 3600  # replaced ones outlast any plan that waits


async def digest_in_force(database: Database, environment: str) -> str:
    stored = await database.environments.find_one({"_id": environment}, {"definitions": True})
    return str((stored or {}).get("definitions", ""))


async def load(ledger: Ledger, environment: str, digest: str) -> Snapshot:
    if not (sealed := await Blobs(ledger.database, environment).get(f"definitions.{digest}")):
        raise Fault(
            410, "ERR_DEFINITIONS_GONE", "The definitions that this run began with are no longer kept."
        )
    return (await ledger.keys.get(Scope(environment))).open(sealed, Snapshot)


async def library_of(ledger: Ledger, caller: Caller) -> Library:
    return await _libraries(ledger).get((caller.environment, caller.definitions))


@cache
def _libraries(ledger: Ledger) -> Libraries:
    return Libraries(partial(load, ledger))


async def in_force(transaction: Transaction) -> tuple[Snapshot, Json]:
    """As the transaction sees it, with the environment's row."""
    ledger, environment = transaction.ledger, transaction.environment
    row = await ledger.database.environments.find_one({"_id": environment}, session=transaction.session) or {}
    sealed = await transaction.blobs.get(f"definitions.{row.get('definitions')}")
    return (await ledger.keys.get(Scope(environment))).open(sealed, Snapshot) if sealed else Snapshot({}), row


async def put_in_force(transaction: Transaction, snapshot: Snapshot, **about: str) -> str:
    ledger, environment = transaction.ledger, transaction.environment
    digest = snapshot.digest if snapshot.files or snapshot.declared else ""
    before = await ledger.database.environments.find_one_and_update(
        {"_id": environment}, {"$set": {"definitions": digest} | about}, session=transaction.session
    )
    if (replaced := before.get("definitions", "")) != digest:
        await transaction.blobs.expire(f"definitions.{replaced}", KEEP_SECONDS)
        if digest:
            key = await ledger.keys.get(Scope(environment))
            await transaction.blobs.put(f"definitions.{digest}", key.seal(snapshot))
    return digest
