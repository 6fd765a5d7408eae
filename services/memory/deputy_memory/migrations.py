"""The memory service's schema, one step for each version. A released step is never edited."""

from deputy.mongo import Blobs, Database, Migration


async def _create_indexes(database: Database) -> None:
    await database.conversations.create_index(["env", "user", "id"], unique=True)
    await database.conversations.create_index(["env", "user", "request"], unique=True)
    await database.conversations.create_index(["env", "user", "updated"])
    await database.messages.create_index(["env", "user", "conversation", "id"])
    await Blobs.create_indexes(database)


async def _add_traces(database: Database) -> None:
    await database.traces.create_index(["env", "user", "conversation"])
    await database.traces.create_index("run")
    await database.traces.create_index("at", expireAfterSeconds=7 * 24 * 3600)


async def _add_collections(database: Database) -> None:
    await database.collections.create_index(["env", "user", "name"], unique=True)
    await database.items.create_index(["env", "user", "name", "key"], unique=True)
    await database.items.create_index(["env", "user", "name", "version"])
    await database.items.create_index("deleted", expireAfterSeconds=24 * 3600, sparse=True)
    await database.conversations.update_many({"learned": {"$exists": False}}, {"$set": {"unread": True}})
    await database.conversations.create_index(["env", "user", "unread", "updated"])


async def _add_erasures(database: Database) -> None:
    await database.erasures.create_index(["env", "user"], unique=True)
    await database.messages.create_index(["env", "user", "id"])


async def _add_agents(database: Database) -> None:
    await database.conversations.update_many({"agent": None}, {"$set": {"agent": "assistant"}})
    await database.conversations.create_index(["env", "id"])


async def _index_recent_traces(database: Database) -> None:
    await database.traces.create_index(["env", "user", "at", "position"])


async def _index_turns_alone(database: Database) -> None:
    await database.messages.create_index("at", partialFilterExpression={"conversation": {"$type": "null"}})


MIGRATIONS: list[Migration] = [
    _create_indexes,
    _add_traces,
    _add_collections,
    _add_erasures,
    _add_agents,
    _index_recent_traces,
    _index_turns_alone,
]
