"""Which rows are whose."""

from deputy.faults import Json
from deputy.identity import Scope
from deputy.mongo import Blobs, Database


def owned(scope: Scope) -> Json:
    return {"env": scope.environment, "user": scope.user}


def one(scope: Scope, number: int) -> Json:
    return owned(scope) | {"id": number}


def inside(scope: Scope, number: int | None) -> Json:
    return owned(scope) | {"conversation": number}


async def delete_messages(database: Database, where: Json) -> None:
    """A large one's content goes first, since only its row leads to it."""
    for large in await database.messages.find(where | {"content": None}, ["env"]).to_list(None):
        await Blobs(database, large["env"]).delete(large["_id"])
    await database.messages.delete_many(where)
