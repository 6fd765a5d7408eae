"""MongoDB: the connection, schema migrations, and values too large for one document."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import ParamSpec, TypeVar

from bson import Int64, MaxKey
from bson.codec_options import TypeDecoder, TypeRegistry
from motor.motor_asyncio import (
    AsyncIOMotorClient,
    AsyncIOMotorClientSession,
    AsyncIOMotorCollection,
    AsyncIOMotorDatabase,
)
from pymongo import ReadPreference
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    ConnectionFailure,
    OperationFailure,
    PyMongoError,
    WriteConcernError,
)
from pymongo.read_concern import ReadConcern

from deputy.faults import Json, StartupError, Unavailable
from deputy.settings import DatabaseSettings

P = ParamSpec("P")
T = TypeVar("T")
Database = AsyncIOMotorDatabase[Json]
Collection = AsyncIOMotorCollection[Json]
Session = AsyncIOMotorClientSession
Migration = Callable[[Database], Awaitable[None]]

PART_BYTES = 4 << 20
_ELECTION_SECONDS = 15  # with MongoDB's own settings, a new primary takes about 12
_DUPLICATE_KEY = 11000
# What drivers retry once, and then a cursor, a query or a transaction that the server has ended.
_PASSING = {6, 7, 89, 91, 134, 189, 262, 9001, 10107, 11600, 11602, 13435, 13436} | {43, 175, 237, 290, 11601}
_PASSING_LABELS = ("RetryableWriteError", "TransientTransactionError", "UnknownTransactionCommitResult")
REFUSED = (13, 18)  # Unauthorized, AuthenticationFailed
RESTORING = {"_id": "restoring"}  # in `schema`, until a restore is whole
UNFINISHED_RESTORE = "A restore of this data has not finished; run `deputy restore` again."


class _PlainIntegers(TypeDecoder):
    """From 2**31 on, the driver would give a subclass of int, which msgspec cannot encode."""

    bson_type = Int64

    def transform_bson(self, value: Int64) -> int:
        return int(value)


async def open_database(service: str, migrations: Sequence[Migration]) -> Database:
    settings = DatabaseSettings.load()
    url = settings.mongo_url.get_secret_value()
    try:
        client: AsyncIOMotorClient[Json] = AsyncIOMotorClient(
            url,
            w="majority",
            tz_aware=True,
            type_registry=TypeRegistry([_PlainIntegers()]),
            serverSelectionTimeoutMS=_ELECTION_SECONDS * 1000,
            **settings.tls_options,
        )
    except (ConfigurationError, ValueError):
        raise StartupError("DEPUTY_MONGO_URL cannot be used: it is not a valid MongoDB URL.") from None
    database = client[f"deputy_{service}"]
    try:
        await migrate(database, migrations)
    except ConnectionFailure:
        raise StartupError("MongoDB does not answer at DEPUTY_MONGO_URL.") from None
    except OperationFailure as failure:
        if failure.code not in REFUSED:
            raise
        raise StartupError(f"The credentials in DEPUTY_MONGO_URL do not open {database.name}.") from None
    return database


async def migrate(database: Database, migrations: Sequence[Migration]) -> None:
    """Applies the steps not yet applied. Replicas may race, so each step must be safe to repeat."""
    if await database.schema.find_one(RESTORING):
        raise StartupError(UNFINISHED_RESTORE)
    stored = await database.schema.find_one({"_id": "version"})
    version = stored["version"] if stored else 0
    if version > len(migrations):
        raise StartupError(
            f"{database.name} has schema version {version} and this Deputy knows {len(migrations)}; "
            "upgrade Deputy."
        )
    for number, step in enumerate(migrations[version:], version + 1):
        await step(database)
        await database.schema.update_one({"_id": "version"}, {"$max": {"version": number}}, upsert=True)


def is_outage(error: BaseException) -> bool:
    """No server answers, or the one that did has stepped down, is stopping, or lacks a majority."""
    if isinstance(error, BulkWriteError):
        details = error.details
        return bool(details["writeConcernErrors"]) or any(
            e["code"] in _PASSING for e in details["writeErrors"]
        )
    return isinstance(error, ConnectionFailure | WriteConcernError) or (
        isinstance(error, OperationFailure)
        and (error.code in _PASSING or any(map(error.has_error_label, _PASSING_LABELS)))
    )


def patient(handle: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Makes a handler tell a database that is away, which is worth waiting for, from a bug."""

    async def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await handle(*args, **kwargs)
        except PyMongoError as error:
            if is_outage(error):
                raise Unavailable("database") from error
            raise

    return wrapped


async def transaction(database: Database, work: Callable[[Session], Awaitable[T]]) -> T:
    """Runs `work`, again if it conflicts with another transaction. An exception aborts it."""

    async def attempt(session: Session) -> T:
        return await work(session)

    async with await database.client.start_session() as session:
        result: T = await session.with_transaction(
            attempt, read_concern=ReadConcern("snapshot"), read_preference=ReadPreference.PRIMARY
        )
    return result


async def insert_new(collection: Collection, documents: list[Json]) -> None:
    """Inserts those documents that are not there yet, which makes a redelivery harmless."""
    try:
        await collection.insert_many(documents, ordered=False)
    except BulkWriteError as failure:
        details = failure.details
        if details["writeConcernErrors"] or any(e["code"] != _DUPLICATE_KEY for e in details["writeErrors"]):
            raise


async def take_numbers(database: Database, environment: str, counter: str, count: int) -> range:
    document = await database.counters.find_one_and_update(
        {"_id": environment}, {"$inc": {counter: count}}, upsert=True, return_document=True
    )
    return range(document[counter] - count + 1, document[counter] + 1)


async def erase_environment(database: Database, environment: str) -> None:
    """From every collection there is. A row names its environment as `env`, or as the start of its `_id`."""
    own = {"env": environment}
    for name in await database.list_collection_names():
        await database[name].delete_many(own | {"tombstone": {"$exists": False}})
        await database[name].delete_many({"_id": {"$gte": own, "$lt": own | {"last": MaxKey()}}})
    await database.counters.delete_one({"_id": environment})


class Blobs:
    """Sealed values of any size, stored in parts, each optionally for a limited time."""

    def __init__(self, database: Database, environment: str, session: Session | None = None) -> None:
        self._parts = database.blobs
        self._environment = environment
        self._session = session

    @staticmethod
    async def create_indexes(database: Database) -> None:
        await database.blobs.create_index([("env", 1), ("name", 1), ("part", 1)], unique=True)
        await database.blobs.create_index("expires", expireAfterSeconds=0)

    async def put(self, name: str, data: bytes, seconds: float | None = None) -> None:
        expires = _after(seconds) if seconds else None
        for part, start in enumerate(range(0, len(data), PART_BYTES)):
            await self._parts.update_one(
                {**self._named(name), "part": part},
                {"$set": {"data": data[start : start + PART_BYTES], "expires": expires}},
                upsert=True,
                session=self._session,
            )

    async def get(self, name: str) -> bytes:
        """Empty if there is no such value."""
        parts = await self._parts.find(self._named(name), session=self._session).sort("part").to_list(None)
        return b"".join(part["data"] for part in parts)

    async def expire(self, name: str, seconds: float) -> None:
        change = {"$set": {"expires": _after(seconds)}}
        await self._parts.update_many(self._named(name), change, session=self._session)

    async def delete(self, name: str) -> None:
        await self._parts.delete_many(self._named(name), session=self._session)

    def _named(self, name: str) -> Json:
        return {"env": self._environment, "name": name}


def _after(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
