"""The log as a list and as an export."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from functools import reduce

import msgspec
from msgspec import Raw

from deputy import chain
from deputy.faults import ERASED, Fault, Json
from deputy.identity import Scope
from deputy.messages.audit import Bookmark, Content, Export, Exported, GetSigner, QueryLog
from deputy.mongo import Database
from deputy.sealing import Keyring
from deputy_audit.batches import Row, checkpoint_of, rows_of, signer
from deputy_audit.index import Index

EXPORT_PART_BYTES = 600 << 10
_MATCHED = ("id", "matchType", "action", "permID")
_encode = msgspec.json.encode


class Reader:
    def __init__(self, database: Database, keys: Keyring) -> None:
        self._database = database
        self._keys = keys

    async def query(self, query: QueryLog) -> bytes:
        numbers = await Index(self._database, query.environment).search(query)
        numbers = numbers if query.number is None else numbers[numbers == query.number]
        wanted = (numbers if query.oldest_first else numbers[::-1])[query.skip : query.skip + query.limit]
        rows = self.rows(query.environment, sorted(wanted.tolist()))
        if query.is_brief:
            rows = ((n, msgspec.structs.replace(row, content=None)) async for n, row in rows)
        views = [await self.view(query.environment, n, row) async for n, row in rows if row.entry]
        return _encode({"accessLogs": views if query.oldest_first else views[::-1], "total": len(numbers)})

    async def public_key(self, request: GetSigner) -> str:
        key = signer(await self._keys.get(Scope(request.environment))).public_key()
        return key.public_bytes_raw().hex()

    async def export(self, request: Export, since: int = 0) -> Exported:
        environment, stored = request.environment, self._database.batches
        key, mine, lines = signer(await self._keys.get(Scope(environment))), {"env": environment}, []
        if not (mark := request.bookmark):
            oldest, newest = [
                await stored.find_one(
                    mine | {"first": {"$gte": since}}, ["first", "last"], sort=[("first", way)]
                )
                for way in (1, -1)
            ]
            mark = (
                Bookmark(oldest["first"], newest["last"], b"") if oldest and newest else Bookmark(1, 0, b"")
            )
            start = chain.Start(
                environment=environment, format=1, first=mark.next, last=mark.last, at=int(time.time())
            )
            lines.append(_encode(start.signed(key)))
        following, size = mark.next, 0
        left = mine | {"first": {"$gte": mark.next, "$lte": mark.last}}
        cursor = stored.find(left, sort=[("first", 1)], batch_size=8)
        async for batch in cursor:
            added = []
            with suppress(msgspec.DecodeError):  # damage is exported as it is, for `verify` to name
                for n, row in enumerate(rows_of(batch), batch["first"]):
                    added.append(await self._line(environment, n, row))
            lines += [*added, _encode(checkpoint_of(batch))]
            following, size = batch["last"] + 1, size + sum(map(len, added))
            if size > EXPORT_PART_BYTES:
                break
        await cursor.close()
        digest = reduce(chain.with_line, lines, mark.digest)
        if is_over := not mark.next < following <= mark.last:
            lines.append(_encode(chain.End(environment=environment, digest=digest.hex()).signed(key)))
        return Exported(
            b"\n".join([*lines, b""]), None if is_over else Bookmark(following, mark.last, digest)
        )

    async def rows(self, environment: str, numbers: list[int]) -> AsyncIterator[tuple[int, Row]]:
        """Each read starts at a wanted entry, and takes more batches only while the entries lie close."""
        done = 0
        while done < len(numbers):
            near = numbers[bisect_right(numbers, numbers[done] + 1000) - 1]
            where = {"env": environment, "last": {"$gte": numbers[done]}, "first": {"$lte": near}}
            found = self._database.batches.find(where, ["first", "last", "rows"], sort=[("last", 1)])
            for batch in await found.to_list(None):
                inside = numbers[
                    bisect_left(numbers, batch["first"], done) : bisect_right(
                        numbers, min(near, batch["last"])
                    )
                ]
                rows = rows_of(batch) if inside else []
                for n in inside:
                    yield n, rows[n - batch["first"]]
            done = bisect_right(numbers, near)

    async def _content(self, environment: str, row: Row, secret: bytes = b"") -> Content | None:
        """There is none if it is damaged, its owner's key is gone, or it belongs to another API key."""
        try:
            if row.content:
                key = await self._keys.get(Scope(environment, row.read().user))
                return key.open_with(secret, row.content, Content)
        except msgspec.DecodeError:
            pass
        except Fault as fault:
            if fault.problem.code != ERASED:
                raise
        return None

    async def _line(self, environment: str, n: int, row: Row) -> bytes:
        content = await self._content(environment, row)
        shown = chain.Shown(content.salt, Raw(content.body), Raw(content.result)) if content else None
        salt, entry = row.salt.hex() or None, Raw(row.entry or b"null")
        return _encode(chain.Line(n, row.log, row.digest.hex(), salt, entry, shown))

    async def view(self, environment: str, n: int, row: Row, secret: bytes = b"") -> Json:
        entry, content = row.read(), await self._content(environment, row, secret)
        matched = (
            {name: getattr(entry.rule, name) for name in _MATCHED} | {"appID": entry.log}
            if entry.rule
            else {}
        )
        links = {
            "targetAppID": entry.app,
            "viaKeyID": entry.via,
            "agent": entry.agent,
            "runID": entry.run,
            "sessionID": entry.conversation,
            "callID": entry.call,
            "tool": entry.tool,
            "planID": entry.plan,
            "decision": entry.decision,
            "approver": entry.approver,
            "usage": entry.spent or None,
            "keyed": (entry.keyed and not content) or None,
            "erased": entry.erased or None,
            "result": Raw(content.result) if content and content.result != b"null" else None,
        }
        return {
            "id": n,
            "appID": entry.log,
            "userID": str(entry.user),
            "username": entry.username,
            "nickname": entry.nickname,
            "action": entry.action,
            "resName": entry.resource,
            "matchedResource": matched,
            "status": entry.status,
            "body": Raw(content.body) if content else {},
            "contentType": None,
            "date": datetime.fromtimestamp(entry.at).astimezone().date(),
            "accessTime": entry.at,
            "ip": entry.ip,
        } | {name: value for name, value in links.items() if value is not None}
