"""The audit service's schema, one step for each version. A released step is never edited."""

from deputy.mongo import Database, Migration


async def _create_indexes(database: Database) -> None:
    await database.entries.create_index(["env", "log", "n"])


MIGRATIONS: list[Migration] = [_create_indexes]
