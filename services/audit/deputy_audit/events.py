"""Tells subscribers of the AI logs' entries once they are chained. A batch is marked until that is done."""

from functools import partial

import msgspec
from nats.js import JetStreamContext

from deputy.bus import streams
from deputy.bus.bus import persist
from deputy.chat import Usage
from deputy.faults import Json
from deputy.messages.audit import AiEvent, Entry, Log
from deputy.mongo import Database
from deputy.views import usage_view
from deputy_audit.batches import rows_of

PAUSE_SECONDS = 0.25
KINDS: dict[str, str] = {Log.TURNS: "chat", Log.TOOLS: "tool", Log.PLANS: "pending_action"}
_FACTS = ("log", "at", "user", "action", "status", "agent", "run", "conversation")
_OF_A_CALL = ("tool", "call", "plan", "decision", "approver")


async def announce(database: Database, jetstream: JetStreamContext) -> None:
    """Replicas may do the same batch at once: the stream drops the repeats."""

    async def publish(subject: str, event: AiEvent, id: str, wait: float) -> None:
        await jetstream.publish(subject, msgspec.json.encode(event), wait, headers={"Nats-Msg-Id": id})

    while batch := await database.batches.find_one({"unannounced": True}, sort=[("at", 1), ("first", 1)]):
        for number, row in enumerate(rows_of(batch), batch["first"]):
            if row.entry and (kind := KINDS.get(row.log)):
                event = {"event": f"audit:ai:{kind}", "environment": batch["env"], "entry": number}
                subject = f"{streams.AI_EVENTS_SUBJECT}.{kind}.{batch['env']}"
                told, id = AiEvent(**event, **_facts(row.read())), f"{batch['env']}.{number}"
                await persist(partial(publish, subject, told, id), "message bus")
        await database.batches.update_one({"_id": batch["_id"]}, {"$unset": {"unannounced": ""}})


def _facts(entry: Entry) -> Json:
    return {name: getattr(entry, name) for name in (*_FACTS, *_OF_A_CALL)} | {
        "tokens": usage_view(sum((spend.usage for spend in entry.spent), Usage())),
        "models": [{"provider": s.provider, "model": s.model} | usage_view(s.usage) for s in entry.spent],
    }
