from datetime import datetime

import msgspec

from deputy.faults import Json
from deputy.identity import Scope
from deputy.messages.audit import Audited, Details, QueryLog
from deputy.messages.memory import TurnEnded
from deputy.mongo import Database, insert_new, take_numbers
from deputy.sealing import Keyring


class AuditLog:
    def __init__(self, database: Database, keys: Keyring) -> None:
        self._database = database
        self._keys = keys

    async def append(self, events: list[Audited | TurnEnded]) -> None:
        rows = []
        for environment in {event.entry.environment for event in events}:
            entries = [event.entry for event in events if event.entry.environment == environment]
            numbers = await take_numbers(self._database, environment, "entries", len(entries))
            for entry, number in zip(entries, numbers, strict=True):
                row = {
                    name: value for name, value in msgspec.structs.asdict(entry).items() if value is not None
                }
                row |= {"_id": f"{environment}.{row.pop('id')}", "env": row.pop("environment"), "n": number}
                rows.append(row)
        await insert_new(self._database.entries, rows)

    async def query(self, query: QueryLog) -> bytes:
        where, entries = _matching(query), self._database.entries
        order = [("n", 1 if query.oldest_first else -1)]
        rows = await entries.find(where, sort=order, skip=query.skip, limit=query.limit).to_list(None)
        views = [await self._view(row) for row in rows]
        return msgspec.json.encode({"accessLogs": views, "total": await entries.count_documents(where)})

    async def _view(self, row: Json) -> Json:
        key = await self._keys.get(Scope(row["env"], row["user"]))
        return {
            "id": row["n"],
            "appID": row["log"],
            "userID": str(row["user"]),
            "username": row["username"],
            "nickname": row["nickname"],
            "action": row["action"],
            "resName": row["resource"],
            "status": row["status"],
            "body": msgspec.Raw(key.open(row["details"], Details).body),
            "date": datetime.fromtimestamp(row["at"]).astimezone().date(),
            "accessTime": row["at"],
            "ip": row["ip"],
            "targetAppID": row.get("app"),
            "runID": row.get("run"),
            "planID": row.get("plan"),
            "sessionID": row.get("conversation"),
        }


def _matching(query: QueryLog) -> Json:
    exact = {"action": query.action, "resource": query.resource, "ip": query.ip, "status": query.status}
    conditions: list[Json] = [{"env": query.environment, "log": query.log}]
    conditions += [{name: value} for name, value in exact.items() if value is not None]
    if query.reader is not None:
        conditions.append({"$or": [{"user": query.reader}, {"app": {"$in": query.reader_apps}}]})
    if query.username:
        conditions.append({"$or": [{"username": query.username}, {"nickname": query.username}]})
    for comparison, moment in (("$gte", query.since), ("$lte", query.until)):
        if moment is not None:
            conditions.append({"at": {comparison: moment}})
    return {"$and": conditions}
