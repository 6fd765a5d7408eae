"""One transaction destroys a user's key and leaves a job, which is tried until each service has done it."""

from functools import partial

from msgspec import msgpack

from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages.audit import Entry, EraseEntries
from deputy.messages.privacy import EraseMemory, UserErased
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.images import remove_user_from_images
from deputy_toolrunner.keystore import destroy_key, owned_by, scope_of
from deputy_toolrunner.ledger import Ledger, Transaction
from deputy_toolrunner.privacy.jobs import NEW_JOB, PATIENCE, work_off
from deputy_toolrunner.rbac.users import remove_user
from deputy_toolrunner.records.access import all_objects

_CALLS_AT_ONCE = 1000


async def begin(transaction: Transaction, scope: Scope, notice: Entry) -> None:
    database, session = transaction.ledger.database, transaction.session
    await _remove(scope, transaction)
    await destroy_key(database, scope, session)
    kept = notice.anonymous() if notice.user == scope.user else notice
    job = NEW_JOB | {"notice": msgpack.encode(kept)}
    await database.erasures.insert_one(owned_by(scope) | job, session=session)


async def carry_on(ledger: Ledger) -> None:
    await work_off(
        ledger.database.erasures,
        lambda job: ledger.bus.tell(UserErased(scope_of(job))),
        partial(_erase_in, ledger),
        "The erasure of user {user}",
    )


async def _erase_in(ledger: Ledger, job: Json, holder: str) -> None:
    scope = scope_of(job)
    if holder == "toolrunner":
        await _erase_here(ledger, scope)
    elif holder == "memory":
        await ledger.bus.ask(EraseMemory(scope), patience=PATIENCE)
    else:
        notice = msgpack.decode(job["notice"], type=Entry)
        after: int | None = 0
        while after is not None:
            question = EraseEntries(scope, notice, after)
            after = await ledger.bus.ask(question, patience=PATIENCE, takes=PATIENCE)


async def _remove(scope: Scope, transaction: Transaction) -> None:
    """Leaves no images, so that nothing can undo it."""
    database, session = transaction.ledger.database, transaction.session
    await remove_user(transaction.directory(), scope.user)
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
