"""The toolrunner's schema, one step for each version. A released step is never edited."""

from pymongo.errors import OperationFailure

from deputy.mongo import Blobs, Database, Migration

_NO_SUCH_INDEX = 27


async def _create_indexes(database: Database) -> None:
    unique = {
        "applications": ["id", "name"],
        "users": ["id", "username"],
        "categories": ["id", "appID name"],
        "permissions": ["appID id", "appID name"],
        "roles": ["appID id", "appID name"],
        "resources": ["id", "appID matchType name action"],
        "user_roles": ["appID userID"],
        "credentials": ["id", "digest"],
        "keys": ["user"],
        "ledger": ["call"],
        "images": ["call part"],
        "plans": ["id"],
    }
    plain = {
        "users": ["appIDs"],
        "resources": ["appID id", "appID permID"],
        "user_roles": ["userID", "appID roleIDs"],
        "credentials": ["userID", "appID"],
        "images": ["plan", "part version step", "rulesOf version"],
        "plans": ["user code", "user decided_in"],
    }
    for indexes in (unique, plain):
        for collection, keys in indexes.items():
            for fields in keys:
                await database[collection].create_index(["env", *fields.split()], unique=indexes is unique)
    await database.credentials.create_index("expires", expireAfterSeconds=0)
    await database.failures.create_index("expires", expireAfterSeconds=0)
    await database.failures.create_index("account")
    await database.plans.create_index(["status", "expires_at"])
    await database.outbox.create_index("at")
    await Blobs.create_indexes(database)


async def _index_files(database: Database) -> None:
    await database.files.create_index(["env", "user", "name"], unique=True)
    await database.files.create_index(["env", "user", "name", "size"])  # totals read no content


async def _add_erasures(database: Database) -> None:
    await database.erasures.create_index(["env", "user"], unique=True)
    await database.erasures.create_index("due", sparse=True)
    await database.keys.create_index("master")


async def _index_declarations(database: Database) -> None:
    await database.declarations.create_index(["env", "id"], unique=True)


async def _add_limits(database: Database) -> None:
    await database.limits.create_index(["env", "who"], unique=True)
    await database.environments.create_index("due", sparse=True)


async def _index_records(database: Database) -> None:
    await database.records.create_index(["env", "object", "id"], unique=True)
    await database.records.create_index(["env", "object", "createTime", "id"])
    await database.records.create_index(["env", "owner", "object", "createTime", "id"])


async def _index_conversation_grants(database: Database) -> None:
    await database.conversation_grants.create_index(["env", "user", "id"], unique=True)
    await database.conversation_grants.create_index(["env", "grantee"])


async def _index_identities(database: Database) -> None:
    await database.identities.create_index(["env", "userID"], unique=True)
    await database.identities.create_index(["env", "issuer", "subject"], unique=True)


async def _index_sorting(database: Database) -> None:
    """Each index on resources slows deleting an application, so these take the place of others."""
    await database.users.create_index(["env", "nickname", "id"])
    for collection, old, new, unique in (
        ("users", "appIDs", "appIDs id", False),
        ("resources", "appID permID", "appID permID id", False),
        ("resources", "appID matchType name action", "appID name matchType action", True),
    ):
        await database[collection].create_index(["env", *new.split()], unique=unique)
        try:
            await database[collection].drop_index(["env", *old.split()])
        except OperationFailure as failure:
            if failure.code != _NO_SUCH_INDEX:
                raise


MIGRATIONS: list[Migration] = [
    _create_indexes,
    _index_files,
    _add_erasures,
    _index_declarations,
    _add_limits,
    _index_records,
    _index_conversation_grants,
    _index_identities,
    _index_sorting,
]
