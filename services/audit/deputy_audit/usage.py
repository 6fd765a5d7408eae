"""Tokens and cost, totalled by day as entries are stored. The totals outlive the entries."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from deputy.faults import Json
from deputy.identity import EVERYONE, GUESTS
from deputy.messages.audit import Entry, GetSpent, QueryUsage
from deputy.mongo import Database, Session

_KEY = ("day", "user", "username", "agent", "provider", "model")
_SUMS = ("turns", "inputTokens", "cachedTokens", "outputTokens", "cost", "unpricedTokens")


async def add(database: Database, environment: str, entries: list[Entry], session: Session) -> None:
    totals: defaultdict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for entry in entries:
        for spend in entry.spent:
            day, used = datetime.fromtimestamp(entry.at, UTC).date().isoformat(), spend.usage
            unpriced = used.input + used.output if used.cost is None else 0
            sums = (
                int(spend is entry.spent[0]),
                used.input,
                used.cached,
                used.output,
                used.cost or 0,
                unpriced,
            )
            key = (day, entry.user, entry.username, entry.agent, spend.provider, spend.model)
            totals[key].update(dict(zip(_SUMS, sums, strict=True)))
    for which, total in totals.items():
        where = {"env": environment} | dict(zip(_KEY, which, strict=True))
        await database.usage.update_one(where, {"$inc": dict(total)}, upsert=True, session=session)


async def totals(database: Database, query: QueryUsage) -> tuple[list[str], list[Json]]:
    where: Json = {"env": query.environment, "day": {"$gte": query.first_day, "$lte": query.last_day}}
    if query.user is not None:
        where["user"] = query.user
    group: Json = {"_id": {name: f"${name}" for name in query.by}} | {n: {"$sum": f"${n}"} for n in _SUMS}
    if "user" in query.by:
        group["username"] = {"$last": "$username"}
    stages: list[Json] = [{"$match": where}, {"$sort": {"day": 1}}, {"$group": group}, {"$sort": {"_id": 1}}]
    rows = [
        row | row["_id"] | {"cost": round(row["cost"], 8)} async for row in database.usage.aggregate(stages)
    ]
    columns = [name for name in (*_KEY, *_SUMS) if name in group or name in query.by]
    return columns, [{name: row[name] for name in columns} for row in rows]


async def spent(database: Database, query: GetSpent) -> int:
    where: Json = {"env": query.environment, "day": query.day}
    if query.holder != EVERYONE:
        where["user"] = {"$lt": GUESTS} if query.holder == GUESTS else query.holder
    total = {"_id": None, "tokens": {"$sum": {"$add": ["$inputTokens", "$outputTokens"]}}}
    stages: list[Json] = [{"$match": where}, {"$group": total}]
    return sum([row["tokens"] async for row in database.usage.aggregate(stages)])
