"""Each run's sealed record of its nodes."""

from datetime import UTC, datetime

from deputy.faults import Fault, Json
from deputy.identity import Scope
from deputy.messages import memory as asked
from deputy.messages.memory import TurnEnded
from deputy.mongo import Database
from deputy_memory.rows import inside, owned


async def get_trace(database: Database, request: asked.GetTrace) -> bytes:
    """The newest, since a run that answers early reports twice."""
    where = owned(request.scope) | {"run": request.run}
    if not (row := await database.traces.find_one(where, sort=[("position", -1)])):
        raise Fault(404, "ERR_RUN_NOT_FOUND", "You have no finished run with that id.")
    return bytes(row["content"])


async def list_traces(database: Database, request: asked.ListTraces) -> dict[str, bytes]:
    newest, found = [("at", -1), ("position", -1)], dict[str, bytes]()
    async for row in database.traces.find(owned(request.scope), sort=newest, limit=request.limit):
        found.setdefault(row["run"], row["content"])
    return found


def position_of(turn: TurnEnded) -> int:
    """Of its ending, in its run's journal."""
    return int(turn.event.id.rpartition(".")[2])


def trace_row(turn: TurnEnded) -> Json:
    event, [entry] = turn.event, turn.event.entries
    return inside(Scope(event.environment, entry.user), entry.conversation) | {
        "_id": f"{event.environment}.{event.id}",
        "run": entry.run,
        "position": position_of(turn),
        "at": datetime.fromtimestamp(entry.at, UTC),
        "content": turn.trace,
    }
