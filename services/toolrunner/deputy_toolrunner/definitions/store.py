"""Definitions are stored whole and sealed, under their digest, so a run keeps the ones that it began with."""

from functools import cache, partial
from typing import TypeVar

from deputy.faults import Fault
from deputy.identity import Caller, Scope
from deputy.mongo import Database
from deputy.workflows.library import Libraries, Library
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner.ledger import Ledger, Transaction

T = TypeVar("T")
KEEP_SECONDS = 32 * 24 * 3600  # replaced ones outlast any plan that waits


async def get_sealed(transaction: Transaction, name: str, shape: type[T]) -> T | None:
    """A value that is sealed for the whole environment."""
    if not (sealed := await transaction.blobs.get(name)):
        return None
    return (await transaction.ledger.keys.get(Scope(transaction.environment))).open(sealed, shape)


async def put_sealed(transaction: Transaction, name: str, value: object) -> None:
    key = await transaction.ledger.keys.get(Scope(transaction.environment))
    await transaction.blobs.delete(name)
    await transaction.blobs.put(name, key.seal(value))


async def digest_in_force(database: Database, environment: str) -> str:
    stored = await database.environments.find_one({"_id": environment}, {"definitions": True})
    return str((stored or {}).get("definitions", ""))


async def load(ledger: Ledger, environment: str, digest: str) -> Snapshot:
    if snapshot := await get_sealed(ledger.reader(environment), f"definitions.{digest}", Snapshot):
        return snapshot
    raise Fault(410, "ERR_DEFINITIONS_GONE", "The definitions that this run began with are no longer kept.")


async def library_of(ledger: Ledger, caller: Caller) -> Library:
    return await _libraries(ledger).get((caller.environment, caller.definitions))


@cache
def _libraries(ledger: Ledger) -> Libraries:
    return Libraries(partial(load, ledger))


async def in_force(transaction: Transaction) -> Snapshot:
    environments = transaction.ledger.database.environments
    row = await environments.find_one({"_id": transaction.environment}, session=transaction.session) or {}
    return await get_sealed(transaction, f"definitions.{row.get('definitions')}", Snapshot) or Snapshot({})


async def put_in_force(transaction: Transaction, snapshot: Snapshot, **about: str) -> str:
    ledger, environment = transaction.ledger, transaction.environment
    digest = snapshot.digest if snapshot.files or snapshot.declared else ""
    before = await ledger.database.environments.find_one_and_update(
        {"_id": environment}, {"$set": {"definitions": digest} | about}, session=transaction.session
    )
    if (replaced := before.get("definitions", "")) != digest:
        await transaction.blobs.expire(f"definitions.{replaced}", KEEP_SECONDS)
        if digest:
            await put_sealed(transaction, f"definitions.{digest}", snapshot)
    return digest
