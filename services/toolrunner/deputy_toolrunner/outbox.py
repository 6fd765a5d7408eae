"""Messages that are saved with a transaction and published after it, so neither exists alone."""

import time

from msgspec import msgpack
from pymongo.read_concern import ReadConcern

from deputy.bus import Bus
from deputy.faults import Json
from deputy.messages.audit import Audited
from deputy.messages.runs import RunRequested
from deputy.mongo import Database

_KINDS = {kind.subject: kind for kind in (Audited, RunRequested)}
_ABANDONED_SECONDS = 2


def letter(environment: str, id: str, message: Audited | RunRequested, delay: float = 0) -> Json:
    return {
        "_id": f"{environment}.{id}",
        "env": environment,
        "kind": message.subject,
        "body": msgpack.encode(message),
        "at": time.time() + delay,
    }


async def send(database: Database, bus: Bus, letters: list[Json]) -> None:
    for saved in letters:
        message = msgpack.decode(saved["body"], type=_KINDS[saved["kind"]])
        await bus.publish(message, saved["env"], id=saved["_id"])
    if letters:
        await database.outbox.delete_many({"_id": {"$in": [saved["_id"] for saved in letters]}})


async def send_abandoned(database: Database, bus: Bus) -> None:
    """Publishes what a process committed and then died before sending."""
    lasting = database.outbox.with_options(read_concern=ReadConcern("majority"))  # no election undoes these
    left = lasting.find({"at": {"$lt": time.time() - _ABANDONED_SECONDS}}, limit=500)
    await send(database, bus, await left.to_list(None))
