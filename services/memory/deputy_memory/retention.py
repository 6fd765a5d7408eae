"""Nothing else deletes the messages of turns that stood alone, since they are in no conversation."""

import time

from deputy.mongo import Database
from deputy_memory.rows import delete_messages

_AT_ONCE = 1000


async def drop_old_turns(database: Database, days: float) -> None:
    old = {"conversation": {"$type": "null"}, "at": {"$lt": time.time() - days * 86400}}
    while rows := await database.messages.find(old, ["_id"], limit=_AT_ONCE).to_list(None):
        await delete_messages(database, {"_id": {"$in": [row["_id"] for row in rows]}})
