"""Checks passwords, and refuses to after too many wrong ones."""

import asyncio
import hashlib
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

from pydantic import SecretStr

from deputy.faults import Fault, Json
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import stamp_of
from deputy_toolrunner.identity.passwords import is_password

WINDOW = timedelta(minutes=5)
FROM_ONE_ADDRESS = 10
FROM_ANYWHERE = 50  # higher, so that one guesser cannot lock the owner out
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def knows_password(
    directory: Directory, username: str, user: Json | None, given: SecretStr, ip: str
) -> bool:
    """An unknown user is throttled like a known one. A new password starts the count again."""
    failures = directory.database.failures
    account = hashlib.sha256(
        f"{directory.environment} {stamp_of(user or {})} {username}".encode()
    ).hexdigest()
    async with _turns.setdefault(account, asyncio.Lock()):  # or guesses sent together would all be tried
        now = datetime.now(UTC)
        recent = await failures.find({"account": account, "expires": {"$gt": now}}).to_list(None)
        for counted, limit in (
            ([f for f in recent if f["ip"] == ip], FROM_ONE_ADDRESS),
            (recent, FROM_ANYWHERE),
        ):
            if len(counted) >= limit:
                wait = (min(failure["expires"] for failure in counted) - now).seconds + 1
                message = f"Too many wrong passwords. Try again in {wait} seconds."
                raise Fault(429, "ERR_TOO_MANY_ATTEMPTS", message, retry_after=wait)
        if not await is_password(given, user["password"] if user else None):
            await failures.insert_one({"account": account, "ip": ip, "expires": now + WINDOW})
            return False
        if recent:
            await failures.delete_many({"account": account, "ip": ip})
        return True
