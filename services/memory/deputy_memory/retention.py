"""Nothing else deletes the messages of turns that stood alone, since they are in no conversation."""

import time

from deputy.mongo import Blobs, Database

_AT_ONCE = 1000


async def drop_old_turns(database: Database, days: float) -> None:
    old = {"conversation": {"$type": "null"}, "at": {"$lt": time.time() - days * 86400}}
    fields = {"env": True, "is_large": {"$eq": ["$content", None]}}
    while rows := await database.messages.find(old, fields, limit=_AT_ONCE).to_list(None):
        for row in rows:
            if row["is_large"]:
                await Blobs(database, row["env"]).delete(row["_id"])
        await database.messages.delete_many({"_id": {"$in": [row["_id"] for row in rows]}})
