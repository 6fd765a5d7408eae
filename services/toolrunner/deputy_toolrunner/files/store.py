"""Files in MongoDB, with names and contents sealed for their owner. Letter case does not tell names apart."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import msgspec

from deputy import mongo
from deputy.faults import Json
from deputy.mongo import Session
from deputy.sealing import Key
from deputy.workflows.folder import fold
from deputy.workflows.paths import MAX_FILE_BYTES, bad_file
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.keystore import owned_by
from deputy_toolrunner.ledger import Outcome, Transaction
from deputy_toolrunner.operation import Context


@dataclass
class Files:
    context: Context
    key: Key
    session: Session | None = None

    def __post_init__(self) -> None:
        self._files = self.context.ledger.database.files
        self._owner = owned_by(self.context.caller.scope)

    @staticmethod
    async def of(context: Context) -> "Files":
        return Files(context, await context.ledger.keys.get(context.caller.scope))

    async def change(self, asked: Arguments, work: Callable[["Files"], Awaitable[Json]]) -> Json:
        """Once, however often the call comes. Only the same user's other changes wait for it."""
        ledger, caller, call = self.context.ledger, self.context.caller, self.context.id
        text = asked.model_dump_json().encode()

        async def attempt(session: Session) -> bytes:
            await ledger.database.file_owners.update_one(
                {"_id": self._owner}, {"$inc": {"changes": 1}}, upsert=True, session=session
            )
            transaction = Transaction(ledger, caller.environment, session)
            if not (outcome := await transaction.recall(call, text)):
                outcome = Outcome(msgspec.json.encode(await work(Files(self.context, self.key, session))))
                await transaction.settle(call, text, caller.user, outcome)
            return outcome.data

        return msgspec.json.decode(await mongo.transaction(ledger.database, attempt), type=Json)

    async def listing(self) -> list[Json]:
        rows = await self._files.find(self._owner, {"data": False}).to_list(None)
        files = (
            {"path": self.key.open(r["path"], str), "size": r["size"], "updateTime": r["at"]} for r in rows
        )
        return sorted(files, key=lambda file: file["path"])

    async def get(self, path: str) -> bytes | None:
        row = await self._files.find_one(self._named(path), session=self.session)
        return self.key.open(row["data"], bytes) if row else None

    async def put(self, path: str, data: bytes) -> None:
        settings, named = self.context.ledger.settings, self._named(path)
        if len(data) > MAX_FILE_BYTES:
            raise bad_file(path, f"would be over {MAX_FILE_BYTES >> 20} MB", 413)
        where = named | {"name": {"$ne": named["name"]}}
        others = await self._files.find(where, {"size": True, "_id": False}, session=self.session).to_list(
            None
        )
        if len(others) >= settings.files_count:
            raise bad_file(path, f"does not fit: you may keep {settings.files_count} files", 413)
        if len(data) + sum(row["size"] for row in others) > settings.files_megabytes << 20:
            raise bad_file(path, f"does not fit: you may keep {settings.files_megabytes} MB", 413)
        row = {
            "path": self.key.seal(path),
            "data": self.key.seal(data),
            "size": len(data),
            "at": int(time.time()),
        }
        await self._files.update_one(named, {"$set": row}, upsert=True, session=self.session)

    async def delete(self, path: str) -> bool:
        return bool((await self._files.delete_one(self._named(path), session=self.session)).deleted_count)

    def _named(self, path: str) -> Json:
        return self._owner | {"name": self.key.digest(fold(path).encode())}
