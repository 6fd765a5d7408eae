"""The audit service's schema, one step for each version. A released step is never edited."""

from deputy.mongo import Database, Migration


async def _create_indexes(database: Database) -> None:
    for field in ("first", "events"):
        await database.batches.create_index(["env", field], unique=True)
    await database.batches.create_index(["env", "last", "first"])
    await database.batches.create_index(["at", "env"])
    await database.pages.create_index(["env", "first"], unique=True)
    await database.usage.create_index(["env", "day", "user"])


async def _add_erasures(database: Database) -> None:
    await database.erasures.create_index(["env", "user"], unique=True)


async def _add_events(database: Database) -> None:
    await database.batches.create_index(["at", "first"], partialFilterExpression={"unannounced": True})


MIGRATIONS: list[Migration] = [_create_indexes, _add_erasures, _add_events]
