"""An erasure is a row that is tried until each service that it has `left` has done its part."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from deputy.faults import Fault, Json
from deputy.messages.privacy import HOLDERS
from deputy.mongo import Collection
from deputy.sealing import LOAN_SECONDS

log = logging.getLogger(__name__)

NEW_JOB: Json = {"left": HOLDERS, "due": 0}
CLAIM_SECONDS = 5  # after which another replica joins in, which does no harm
PATIENCE = 3
RETRY_SECONDS = 2
# Everything is done a second time once no lent key can be left, for whatever was being written meanwhile.
AGAIN_SECONDS = 2 * LOAN_SECONDS


async def work_off(
    jobs: Collection,
    announce: Callable[[Json], Awaitable[None]],
    erase_in: Callable[[Json, str], Awaitable[None]],
    name: str,
) -> None:
    """`name` is for the log, with a job's fields in braces."""

    async def attempt(job: Json, holder: str) -> bool:
        try:
            await erase_in(job, holder)
        except Fault as fault:
            log.warning("%s waits: %s", name.format_map(job), fault)
            return False
        await jobs.update_one({"_id": job["_id"]}, {"$pull": {"left": holder}})
        return True

    while job := await jobs.find_one_and_update(
        {"due": {"$lte": time.time()}}, {"$set": {"due": time.time() + CLAIM_SECONDS}}
    ):
        await announce(job)
        is_done = all(await asyncio.gather(*(attempt(job, holder) for holder in job["left"] or HOLDERS)))
        change: Json = {"$set": {"due": time.time() + (AGAIN_SECONDS if is_done else RETRY_SECONDS)}}
        if is_done and not job["left"]:
            change = {"$unset": {"due": "", "notice": ""}}
        await jobs.update_one({"_id": job["_id"], "due": {"$exists": True}}, change)
