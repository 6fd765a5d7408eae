"""Definitions are stored whole and sealed, under their digest, so a run keeps the ones that it began with."""

from functools import cache, partial
from typing import Literal

from deputy.faults import Fault
from deputy.identity import DEFAULT_ENVIRONMENT, Caller, Scope
from deputy.messages.audit import Log, audited
from deputy.messages.toolrunner import SetDefinitions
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


async def replace(transaction: Transaction, snapshot: Snapshot | None, by: Literal["host", "api"]) -> str:
    ledger, environment = transaction.ledger, transaction.environment
    digest = snapshot.digest if snapshot and snapshot.files else ""
    before = await ledger.database.environments.find_one_and_update(
        {"_id": environment}, {"$set": {"definitions": digest, "definedBy": by}}, session=transaction.session
    )
    if (replaced := before.get("definitions", "")) != digest:
        await transaction.blobs.expire(f"definitions.{replaced}", KEEP_SECONDS)
        if digest:
            key = await ledger.keys.get(Scope(environment))
            await transaction.blobs.put(f"definitions.{digest}", key.seal(snapshot))
    return digest


async def set_from_host(ledger: Ledger, request: SetDefinitions) -> None:
    host, snapshot = Caller.anonymous(DEFAULT_ENVIRONMENT), request.snapshot

    async def write(transaction: Transaction) -> None:
        digest, key = await replace(transaction, snapshot, "host"), await ledger.keys.get(host.scope)
        what = {"action": "HOST", "resource": "definitions", "status": 200}
        transaction.audit(audited(request.id, host, key, {"digest": digest}, log=Log.CONSOLE, **what))

    stored = await ledger.database.environments.find_one({"_id": DEFAULT_ENVIRONMENT}) or {}
    if snapshot or (stored.get("definedBy") == "host" and stored["definitions"]):
        await ledger.transact(DEFAULT_ENVIRONMENT, write)
