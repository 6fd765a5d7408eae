"""Tells the operator's webhook that a plan waits for an approver, until it has listened or the wait ends."""

import asyncio
import hmac
import logging
import time

import httpx2
import msgspec

from deputy.faults import Json
from deputy.views import iso
from deputy_toolrunner.ledger import Ledger

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
RETRY_SECONDS = 2  # at first; then as long as the plan has waited
LONGEST_RETRY_SECONDS = 600


async def announce_waiting(ledger: Ledger) -> None:
    plans = ledger.database.plans
    while row := await plans.find_one_and_update(
        {"status": "pending", "announce_at": {"$lte": time.time()}},
        {"$set": {"announce_at": time.time() + 2 * TIMEOUT_SECONDS}},  # in case this replica dies
    ):
        again = None
        try:
            await _post(ledger, row)
        except (httpx2.HTTPError, TimeoutError) as error:  # whose text has the URL, which may be a secret
            cause = (
                error.response.status_code
                if isinstance(error, httpx2.HTTPStatusError)
                else type(error).__name__
            )
            log.warning("The approval webhook failed (%s), and will be tried again", cause)
            again = time.time() + min(RETRY_SECONDS + time.time() - row["proposed_at"], LONGEST_RETRY_SECONDS)
        await plans.update_one({"_id": row["_id"]}, {"$set": {"announce_at": again}})


async def _post(ledger: Ledger, plan: Json) -> None:
    url, secret = ledger.settings.approval_webhook_url, ledger.settings.approval_webhook_secret
    assert secret
    requester = await ledger.database.users.find_one({"env": plan["env"], "id": plan["user"]}) or {}
    body = msgspec.json.encode(
        {
            "type": "pending_action.waiting",
            "environment": plan["env"],
            "id": plan["id"],
            "proposed_by": requester.get("username"),
            "expires_at": iso(plan["expires_at"]),
        }
    )
    now = str(int(time.time()))
    signature = hmac.digest(secret.get_secret_value().encode(), now.encode() + b"." + body, "sha256").hex()
    headers = {"content-type": "application/json", "x-deputy-timestamp": now, "x-deputy-signature": signature}
    async with asyncio.timeout(TIMEOUT_SECONDS), httpx2.AsyncClient(timeout=None) as client:
        (await client.post(str(url), content=body, headers=headers)).raise_for_status()
