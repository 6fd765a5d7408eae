"""One transaction destroys a user's key and leaves a job, which is tried until each service has done it."""

import asyncio
import logging
import time
from functools import partial

from msgspec import msgpack

from deputy.faults import Fault, Json
from deputy.identity import Scope
from deputy.messages.audit import Entry, EraseEntries
from deputy.messages.privacy import HOLDERS, EraseMemory, UserErased
from deputy.sealing import LOAN_SECONDS
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.images import remove_user_from_images
from deputy_toolrunner.keystore import destroy_key, owned_by, scope_of
from deputy_toolrunner.ledger import Ledger, Transaction
from deputy_toolrunner.records.access import all_objects
from deputy_toolrunner.tables import CREDENTIALS, IDENTITIES, USER_ROLES, USERS

log = logging.getLogger(__name__)

CLAIM_SECONDS = 5  # after which another replica joins in, which does no harm
PATIENCE = 3
RETRY_SECONDS = 2
# Everything is done a second time once no lent key can be left, for whatever was being written meanwhile.
AGAIN_SECONDS = 2 * LOAN_SECONDS
_CALLS_AT_ONCE = 1000


async def begin(transaction: Transaction, scope: Scope, notice: Entry) -> None:
    database, session = transaction.ledger.database, transaction.session
    await _remove(scope, transaction)
    await destroy_key(database, scope, session)
    kept = notice.anonymous() if notice.user == scope.user else notice
    job = {"notice": msgpack.encode(kept), "left": HOLDERS, "due": 0}
    await database.erasures.insert_one(owned_by(scope) | job, session=session)


async def carry_on(ledger: Ledger) -> None:
    jobs = ledger.database.erasures
    while job := await jobs.find_one_and_update(
        {"due": {"$lte": time.time()}}, {"$set": {"due": time.time() + CLAIM_SECONDS}}
    ):
        await ledger.bus.tell(UserErased(scope_of(job)))
        change: Json
        if not all(await asyncio.gather(*(_try(ledger, job, holder) for holder in job["left"] or HOLDERS))):
            change = {"$set": {"due": time.time() + RETRY_SECONDS}}
        elif job["left"]:
            change = {"$set": {"due": time.time() + AGAIN_SECONDS}}
        else:
            change = {"$unset": {"due": "", "notice": ""}}
        await jobs.update_one({"_id": job["_id"], "notice": {"$exists": True}}, change)


async def _try(ledger: Ledger, job: Json, holder: str) -> bool:
    scope = scope_of(job)
    try:
        if holder == "toolrunner":
            await _erase_here(ledger, scope)
        elif holder == "memory":
            await ledger.bus.ask(EraseMemory(scope), patience=PATIENCE)
        else:
            notice = msgpack.decode(job["notice"], type=Entry)
            after: int | None = 0
            while after is not None:
                after = await ledger.bus.ask(
                    EraseEntries(scope, notice, after), patience=PATIENCE, takes=PATIENCE
                )
    except Fault as fault:
        log.warning("The erasure of user %d waits: %s", scope.user, fault)
        return False
    await ledger.database.erasures.update_one({"_id": job["_id"]}, {"$pull": {"left": holder}})
    return True


async def _remove(scope: Scope, transaction: Transaction) -> None:
    """Leaves no images, so that nothing can undo it."""
    directory, database, session = transaction.directory(), transaction.ledger.database, transaction.session
    await directory.delete(USERS, id=scope.user)
    for table in (USER_ROLES, CREDENTIALS, IDENTITIES):
        await directory.delete(table, userID=scope.user)
    for side in ("user", "grantee"):
        await database.conversation_grants.delete_many(
            {"env": scope.environment, side: scope.user}, session=session
        )
    pending = owned_by(scope) | {"status": "pending"}
    await database.plans.update_many(pending, {"$set": {"status": "expired"}}, session=session)


async def _erase_here(ledger: Ledger, scope: Scope) -> None:
    database, own, environment = ledger.database, owned_by(scope), {"env": scope.environment}
    await remove_user_from_images(ledger, scope)
    await ledger.transact(scope.environment, partial(_remove, scope))  # an undo may have come in between
    for rows, field, blobs in (
        (database.ledger, "call", ("secrets", "outcome")),
        (database.plans, "id", ("calls", "checkpoint")),
    ):
        while ids := [r[field] for r in await rows.find(own, [field], limit=_CALLS_AT_ONCE).to_list(None)]:
            await database.images.update_many(
                environment | {"call": {"$in": ids}}, {"$set": {"username": ""}}
            )
            names = [f"{blob}.{id}" for blob in blobs for id in ids]
            await database.blobs.delete_many(environment | {"name": {"$in": names}})
            await rows.delete_many(own | {field: {"$in": ids}})
    objects = await all_objects(Directory(database, scope.environment))
    kept = [one.name for one in objects if one.onErasure == "keep"]
    await database.records.delete_many(environment | {"owner": scope.user, "object": {"$nin": kept}})
    await database.files.delete_many(own)
    await database.file_owners.delete_one({"_id": own})
