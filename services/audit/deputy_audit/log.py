"""Adds to each environment's chain, and erases from it in ways that leave it verifiable."""

import time
from functools import partial

from msgspec import msgpack

from deputy.faults import ERASED, Fault, Json
from deputy.identity import Caller, Scope
from deputy.messages.audit import Audited, EraseLog, Log, QueryLog, entry_by
from deputy.messages.memory import TurnEnded
from deputy.mongo import Database, Session, transaction
from deputy.sealing import Keyring
from deputy_audit import batches, usage
from deputy_audit.batches import Row
from deputy_audit.events import KINDS
from deputy_audit.index import Index

_NEWEST_FIRST = [("first", -1)]


class AuditLog:
    def __init__(self, database: Database, keys: Keyring, *, announces: bool = False) -> None:
        self._announces = announces
        self._database = database
        self._keys = keys

    async def append(self, messages: list[Audited | TurnEnded]) -> None:
        by_environment: dict[str, dict[str, Audited]] = {}
        for message in messages:
            event = message.event if isinstance(message, TurnEnded) else message
            by_environment.setdefault(event.environment, {})[event.id] = event
        for environment, events in by_environment.items():
            try:
                await transaction(self._database, partial(self.append_within, environment, events))
            except Fault as fault:
                if fault.problem.code != ERASED:  # a deleted environment has no log
                    raise

    async def append_within(self, environment: str, events: dict[str, Audited], session: Session) -> None:
        """Two replicas would both store the same next number, so one of them conflicts and starts again."""
        stored, mine = self._database.batches, {"env": environment}
        repeats = stored.find(mine | {"events": {"$in": [*events]}}, ["events"], session=session)
        known = {id for batch in await repeats.to_list(None) for id in batch["events"]}
        if not (fresh := [event for id, event in events.items() if id not in known]):
            return
        among = mine | {"user": {"$in": [*{entry.user for event in fresh for entry in event.entries}]}}
        if erased := set(await self._database.erasures.distinct("user", among, session=session)):
            fresh = [_without(erased, event) for event in fresh]
        head = await stored.find_one(mine, ["last", "hash"], sort=_NEWEST_FIRST, session=session)
        linked = [*batches.link(fresh, head, batches.signer(await self._keys.get(Scope(environment))))]
        entries = [entry for event in fresh for entry in event.entries]
        if self._announces and any(entry.log in KINDS for entry in entries):
            linked = [batch | {"unannounced": True} for batch in linked]
        await stored.insert_many(linked, session=session)
        await Index(self._database, environment, session).add(linked[0]["first"], entries)
        await usage.add(self._database, environment, entries, session)

    async def erase(self, request: EraseLog) -> int:
        """The erasure is logged first, and covers what came before it."""
        environment, stored = request.caller.environment, self._database.batches
        notice = entry_by(
            request.caller, log=Log.ERASURES, action="ERASE", resource=request.log, status=200, ip=request.ip
        )
        await self.append([Audited(environment, request.id, [notice])])
        before = (await stored.find_one({"env": environment, "events": request.id}, ["first"]) or {})["first"]
        numbers = await Index(self._database, environment).search(
            QueryLog(environment=environment, log=request.log, skip=0, limit=0)
        )
        if count := int((numbers < before).sum()):
            holding = {"env": environment, "first": {"$lt": before}, "last": {"$gte": int(numbers[0])}}
            for batch in await stored.find(holding, ["_id"]).to_list(None):
                await transaction(self._database, partial(self._erase_from, batch, request.log))
        return count

    async def _erase_from(self, which: Json, log: str, session: Session) -> None:
        batch = await self._database.batches.find_one(which, session=session)
        rows = batches.rows_of(batch) if batch else []
        if batch and any(row.log == log and row.entry for row in rows):
            kept = msgpack.encode([Row(log, row.digest) if row.log == log else row for row in rows])
            await self._database.batches.update_one(which, {"$set": {"rows": kept}}, session=session)
            await Index(self._database, batch["env"], session).blank(batch["first"], batch["last"], log)

    async def expire(self, days: float) -> None:
        """Drops the oldest batches. An entry says how far, so that nobody else can shorten the chain."""
        stored, old = self._database.batches, {"at": {"$lt": time.time() - days * 86400}}
        for environment in await stored.distinct("env", old):
            if newest := await stored.find_one(old | {"env": environment}, ["last"], sort=_NEWEST_FIRST):
                await self._drop_through(environment, newest["last"])

    async def _drop_through(self, environment: str, last: int) -> None:
        database, host = self._database, Caller.anonymous(environment)
        notice = entry_by(host, log=Log.ERASURES, action="EXPIRE", resource=str(last), status=200)
        await self.append([Audited(environment, f"expire.{last}", [notice])])
        await transaction(database, lambda session: Index(database, environment, session).drop_through(last))
        await database.batches.delete_many({"env": environment, "first": {"$lte": last}})


def _without(erased: set[int], event: Audited) -> Audited:
    """What arrives after its user's erasure is anonymous from the start."""
    entries = [entry.anonymous() if entry.user in erased else entry for entry in event.entries]
    content = event.content if event.content and entries[0].content else None
    return Audited(event.environment, event.id, entries, content)
