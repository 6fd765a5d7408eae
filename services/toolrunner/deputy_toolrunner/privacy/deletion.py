"""One transaction destroys an environment's keys and credentials. Its row is then a job, as an erasure is."""

import asyncio
import logging
import time

from deputy.faults import Fault, Json
from deputy.identity import Scope
from deputy.messages.privacy import HOLDERS, EraseEnvironment, UserErased
from deputy.messages.toolrunner import Versions
from deputy.mongo import erase_environment
from deputy_toolrunner.keystore import destroy_keys
from deputy_toolrunner.ledger import Ledger, Transaction, living
from deputy_toolrunner.privacy.erasure import AGAIN_SECONDS, CLAIM_SECONDS, PATIENCE, RETRY_SECONDS

log = logging.getLogger(__name__)

SWEEP_SECONDS = 30  # for one service, before it is asked again


async def begin(transaction: Transaction, environment: str) -> bool:
    """False if there is nothing to delete. Raising the version conflicts with its own writes."""
    database, session = transaction.ledger.database, transaction.session
    if not (row := await database.environments.find_one(living(environment), session=session)):
        return False
    job = {"version": row["version"] + 1, "deleteTime": int(time.time()), "left": HOLDERS, "due": 0}
    job["createTime"] = row.get("createTime")
    await database.environments.replace_one({"_id": environment}, job, session=session)
    await destroy_keys(database, environment, session)
    for rows in (database.users, database.credentials):
        await rows.delete_many({"env": environment}, session=session)
    await database.plans.delete_many({"env": environment, "status": "pending"}, session=session)
    return True


async def announce(ledger: Ledger, row: Json) -> None:
    """Ends its runs, and whatever replicas have cached of it."""
    await ledger.bus.tell(Versions({row["_id"]: row["version"]}))
    await ledger.bus.tell(UserErased(Scope(row["_id"])))


async def carry_on(ledger: Ledger) -> None:
    jobs = ledger.database.environments
    while job := await jobs.find_one_and_update(
        {"due": {"$lte": time.time()}}, {"$set": {"due": time.time() + CLAIM_SECONDS}}
    ):
        await announce(ledger, job)
        done = await asyncio.gather(*(_try(ledger, job["_id"], holder) for holder in job["left"] or HOLDERS))
        change: Json = {"$set": {"due": time.time() + (AGAIN_SECONDS if all(done) else RETRY_SECONDS)}}
        is_over = all(done) and not job["left"]
        await jobs.update_one({"_id": job["_id"]}, {"$unset": {"due": ""}} if is_over else change)


async def erase_here(ledger: Ledger, request: EraseEnvironment) -> None:
    await erase_environment(ledger.database, request.environment)


async def _try(ledger: Ledger, environment: str, holder: str) -> bool:
    try:
        await ledger.bus.ask(EraseEnvironment(environment), holder, patience=PATIENCE, takes=SWEEP_SECONDS)
    except Fault as fault:
        log.warning("The deletion of the environment %s waits: %s", environment, fault)
        return False
    await ledger.database.environments.update_one({"_id": environment}, {"$pull": {"left": holder}})
    return True
