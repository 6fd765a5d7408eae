"""One transaction destroys an environment's keys and credentials. Its row is then a job, as an erasure is."""

import time
from functools import partial

from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages.privacy import EraseEnvironment, UserErased
from deputy.messages.toolrunner import Versions
from deputy.mongo import erase_environment
from deputy_toolrunner.keystore import destroy_keys
from deputy_toolrunner.ledger import Ledger, Transaction, living
from deputy_toolrunner.privacy.jobs import NEW_JOB, PATIENCE, work_off

SWEEP_SECONDS = 30  # for one service, before it is asked again


async def begin(transaction: Transaction, environment: str) -> bool:
    """False if there is nothing to delete. Raising the version conflicts with its own writes."""
    database, session = transaction.ledger.database, transaction.session
    if not (row := await database.environments.find_one(living(environment), session=session)):
        return False
    job = NEW_JOB | {"version": row["version"] + 1, "deleteTime": int(time.time())}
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
    async def erase_in(job: Json, holder: str) -> None:
        await ledger.bus.ask(EraseEnvironment(job["_id"]), holder, patience=PATIENCE, takes=SWEEP_SECONDS)

    name = "The deletion of the environment {_id}"
    await work_off(ledger.database.environments, partial(announce, ledger), erase_in, name)


async def erase_here(ledger: Ledger, request: EraseEnvironment) -> None:
    await erase_environment(ledger.database, request.environment)
