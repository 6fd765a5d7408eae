"""Each scope's data key, kept wrapped by the master key."""

from cryptography.exceptions import InvalidTag
from msgspec import msgpack

from deputy.faults import StartupError
from deputy.identity import DEFAULT_ENVIRONMENT, Scope
from deputy.mongo import Database
from deputy.sealing import Key, new_key


class Keystore:
    def __init__(self, database: Database, master: bytes) -> None:
        self._keys = database.keys
        self._master = master

    async def lend(self, scope: Scope) -> bytes:
        wrapper = Key(self._master, msgpack.encode(scope))
        stored = await self._keys.find_one_and_update(
            {"env": scope.environment, "user": scope.user},
            {"$setOnInsert": {"wrapped": wrapper.seal(new_key())}},
            upsert=True,
            return_document=True,
        )
        return wrapper.open(stored["wrapped"], bytes)

    async def check_master(self) -> None:
        try:
            await self.lend(Scope(DEFAULT_ENVIRONMENT))
        except InvalidTag:
            raise StartupError("DEPUTY_MASTER_KEY is not the key that this data was sealed with.") from None
