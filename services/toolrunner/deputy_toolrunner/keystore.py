"""Each scope's data key, kept wrapped by a master key.

The master key in force is the one that wraps the default environment's key. Only a rotation changes
it, so replicas that were given a newer one make nothing that the others cannot open.
"""

import asyncio
from contextlib import suppress
from functools import partial

from cryptography.exceptions import InvalidTag
from msgspec import msgpack

from deputy.faults import Json, StartupError, Unavailable, user_erased
from deputy.identity import DEFAULT_ENVIRONMENT, Scope
from deputy.mongo import Database, Session, transaction
from deputy.sealing import Key, new_key
from deputy.settings import ToolrunnerSettings

REWRAPPED_AT_ONCE = 200
_FIRST = Scope(DEFAULT_ENVIRONMENT)
_LIVE = {"wrapped": {"$exists": True}}  # the row of an erased user stays, so that no new key is made


class Keystore:
    def __init__(self, database: Database, settings: ToolrunnerSettings) -> None:
        self._database = database
        self._keys = database.keys
        self._settings = settings
        self._making = asyncio.Lock()  # all conflict, so queueing is cheaper than retrying

    async def start(self) -> None:
        try:
            first = {"$setOnInsert": _wrapped(_FIRST, new_key(), self._given()[0])}
        except OSError as error:
            raise StartupError(f"DEPUTY_MASTER_KEY_FILE cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise StartupError(f"DEPUTY_MASTER_KEY_FILE cannot be used: {error}.") from None
        await self._keys.update_one(owned_by(_FIRST), first, upsert=True)
        try:
            for master in {None, *await self._keys.distinct("master")}:
                if row := await self._keys.find_one(_LIVE | {"master": master}):
                    self._unwrap(row)
        except Unavailable:
            raise StartupError(
                "DEPUTY_MASTER_KEY is not the key that this data was sealed with. "
                "Until a rotation is over, give the old one as DEPUTY_PREVIOUS_MASTER_KEY."
            ) from None

    async def lend(self, scope: Scope) -> bytes:
        if not (row := await self._keys.find_one(owned_by(scope))):
            async with self._making:
                row = await transaction(self._database, partial(self._make, scope))
        if "wrapped" not in row:
            raise user_erased()
        return self._unwrap(row)[0]

    @property
    def newest(self) -> str:
        return _fingerprint(self._masters()[0])

    async def rewrap_some(self) -> int:
        """Puts the newest master key in force, and gives how many data keys it does not wrap yet."""
        newest = self._masters()[0]
        stale = _LIVE | {"master": {"$ne": _fingerprint(newest)}}
        for where in (stale | owned_by(_FIRST), stale):
            for row in await self._keys.find(where, limit=REWRAPPED_AT_ONCE).to_list(None):
                change = {"$set": _wrapped(scope_of(row), self._unwrap(row)[0], newest)}
                await self._keys.update_one({"_id": row["_id"], "wrapped": row["wrapped"]}, change)
        return await self._keys.count_documents(stale)

    async def _make(self, scope: Scope, session: Session) -> Json:
        """Writing to the first row makes this conflict with a rotation, which would else miss the new key."""
        first = await self._keys.find_one_and_update(owned_by(_FIRST), {"$inc": {"made": 1}}, session=session)
        deleted = {"_id": scope.environment, "deleteTime": {"$exists": True}}
        if await self._database.environments.find_one(deleted, session=session):
            raise user_erased()
        made = {"$setOnInsert": _wrapped(scope, new_key(), self._unwrap(first)[1])}
        return await self._keys.find_one_and_update(
            owned_by(scope), made, upsert=True, return_document=True, session=session
        )

    def _unwrap(self, row: Json) -> tuple[bytes, bytes]:
        """The data key, and the master key that wraps it."""
        context = msgpack.encode(scope_of(row))
        for master in self._masters():
            with suppress(InvalidTag):
                return Key(master, context).open(row["wrapped"], bytes), master
        raise Unavailable("master key")

    def _masters(self) -> list[bytes]:
        try:
            return self._given()
        except (OSError, ValueError):
            raise Unavailable("master key") from None

    def _given(self) -> list[bytes]:
        if given := self._settings.master_keys():
            return given
        raise StartupError(
            "Set DEPUTY_MASTER_KEY to what `openssl rand -base64 32` prints, and keep it safe."
        )


async def destroy_key(database: Database, scope: Scope, session: Session | None) -> None:
    await database.keys.replace_one(owned_by(scope), owned_by(scope), upsert=True, session=session)


async def destroy_keys(database: Database, environment: str, session: Session | None) -> None:
    """Writing to the first row makes this conflict with the making of a key, which would else be missed."""
    await database.keys.update_one(owned_by(_FIRST), {"$inc": {"made": 1}}, session=session)
    await database.keys.delete_many({"env": environment}, session=session)


def owned_by(scope: Scope) -> Json:
    return {"env": scope.environment, "user": scope.user}


def scope_of(row: Json) -> Scope:
    return Scope(row["env"], int(row["user"]))  # a guest's id is read as BSON's own kind of integer


def _wrapped(scope: Scope, key: bytes, master: bytes) -> Json:
    return {"wrapped": Key(master, msgpack.encode(scope)).seal(key), "master": _fingerprint(master)}


def _fingerprint(master: bytes) -> str:
    return Key(master).digest(b"fingerprint")
