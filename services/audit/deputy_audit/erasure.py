"""Makes a user's entries anonymous. Each keeps its place in the chain, and a later entry vouches for it."""

import os
from bisect import bisect_right
from dataclasses import dataclass
from functools import partial

import msgspec
from msgspec import msgpack

from deputy import chain
from deputy.identity import Caller, Scope
from deputy.messages.audit import Audited, Entry, EraseEntries, Log, entry_by
from deputy.messages.base import new_id
from deputy.messages.privacy import EraseEnvironment
from deputy.mongo import Database, Session, erase_environment, transaction
from deputy_audit.batches import Row, rows_of
from deputy_audit.index import Index
from deputy_audit.log import AuditLog

BATCHES_AT_ONCE = 100
ROWS_AT_ONCE = 20_000  # that are read


@dataclass
class Erasure:
    database: Database
    log: AuditLog

    async def erase(self, request: EraseEntries) -> int | None:
        scope = request.scope
        if not request.after:
            own = {"env": scope.environment, "user": scope.user}
            await self.database.erasures.update_one(own, {"$set": own}, upsert=True)
            # An append that missed that row either comes before this one, or conflicts with it.
            await self.log.append([Audited(scope.environment, f"erase.{scope.user}", [request.notice])])
            await self.database.usage.update_many(own, {"$set": {"username": ""}})
        if not (numbers := await Index(self.database, scope.environment).of_user(scope.user, request.after)):
            return None
        return await transaction(self.database, partial(self._rewrite, scope, numbers))

    async def erase_environment(self, request: EraseEnvironment) -> None:
        await erase_environment(self.database, request.environment)

    async def _rewrite(self, scope: Scope, numbers: list[int], session: Session) -> int:
        """Gives the last number that it has dealt with."""
        stored, environment = self.database.batches, scope.environment
        entries, digests, done, read = dict[int, Entry](), dict[int, str](), 0, 0
        for _ in range(BATCHES_AT_ONCE):
            if done == len(numbers) or read > ROWS_AT_ONCE:
                break
            holding = {"env": environment, "last": {"$gte": numbers[done]}}
            if not (batch := await stored.find_one(holding, sort=[("last", 1)], session=session)):
                return numbers[-1]
            rows, before, end = rows_of(batch), len(entries), bisect_right(numbers, batch["last"])
            for n in numbers[done:end]:
                row = rows[n - batch["first"]] if n >= batch["first"] else None  # else it has just expired
                if row and row.entry and (entry := row.read()).user == scope.user and not entry.erased:
                    entries[n], salt = entry.anonymous(), os.urandom(len(row.salt))
                    text = msgspec.json.encode(entries[n])
                    rows[n - batch["first"]] = Row(row.log, row.digest, salt, text)
                    digests[n] = chain.digest_of(salt, text).hex()
            if len(entries) > before:
                change = {"$set": {"rows": msgpack.encode(rows)}}
                await stored.update_one({"_id": batch["_id"]}, change, session=session)
            done, read = end, read + len(rows)
        if entries:
            await Index(self.database, environment, session).rewrite(entries)
            what = {"action": "ANONYMIZE", "resource": str(scope.user), "status": 200, "rewrote": digests}
            record = Audited(
                environment, new_id(), [entry_by(Caller.anonymous(environment), log=Log.ERASURES, **what)]
            )
            await self.log.append_within(environment, {record.id: record}, session)
        return numbers[done - 1]
