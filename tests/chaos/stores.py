"""Reads what Deputy has kept, once it has come to rest."""

import asyncio
import json
import time
from collections import Counter
from contextlib import suppress

from pymongo import AsyncMongoClient

from deputy.bus import streams
from deputy_toolrunner.outside.claims import UNKNOWN
from tests.chaos.cluster import until
from tests.chaos.history import Stores
from tests.chaos.world import NAME

SETTLE_SECONDS = 90


async def read_stores(cluster, world, clients):
    roots = [root.at(cluster.gateways[0]) for root in clients.roots.values()]
    ours = {"env": {"$in": [*clients.roots]}}
    async with AsyncMongoClient(cluster.mongo_url) as mongo:

        async def is_at_rest():
            return not await _leftovers(cluster, mongo, ours)

        with suppress(AssertionError):  # the checker says what is left
            await until(is_at_rest, "rest", SETTLE_SECONDS)
        leftovers = await _leftovers(cluster, mongo, ours)
        records = await mongo.deputy_toolrunner.records.find(ours).to_list()
        plans = await mongo.deputy_toolrunner.plans.find(ours, {"content": False}).to_list()
    leftovers["dead letters"] = (await cluster.streams())[streams.DEAD][1]["state"]["messages"]
    effects = Counter(record["values"]["subject"] for record in records)
    effects.update({turn.name: world.effects[turn.name] for turn in clients.turns})
    exports = await asyncio.to_thread(lambda: {root.environment: export_of(root) for root in roots})
    conversations = {(turn.environment, turn.conversation) for turn in clients.turns if turn.conversation}
    messages = await asyncio.to_thread(_messages, roots, conversations)
    entries = [entry for _, lines in exports.values() for entry in _entries(lines)]
    return Stores(+effects, entries, exports, plans, messages, +leftovers)


async def _leftovers(cluster, mongo, ours):
    found = Counter()
    due = {"at": {"$lte": time.time()}}  # the entry for an abandoned outside call waits for ten minutes
    found["letters in the outbox"] = await mongo.deputy_toolrunner.outbox.count_documents(ours | due)
    found["plans half carried out"] = await mongo.deputy_toolrunner.plans.count_documents(
        ours | {"status": "approved"}
    )
    found["conversations that seem to be running"] = await mongo.deputy_memory.conversations.count_documents(
        ours | {"turns": {"$ne": []}}
    )
    for node, view in (await cluster.jetstream_views()).items():
        for stream in (s for account in view["account_details"] for s in account["stream_detail"]):
            for consumer in stream.get("consumer_detail", []):
                leader = consumer["cluster"].get("leader")
                waiting = consumer["num_pending"] + consumer["num_ack_pending"] if leader == node.name else 0
                found[f"messages in {stream['name']} for {consumer['name']}"] += waiting if leader else 1
    return +found


def export_of(root):
    exported = root.request("GET", "/api/v1/audit/export").raise_for_status()
    return root.api("GET", "audit/key")["key"], exported.text.splitlines(keepends=True)


def _entries(lines):
    for line in map(json.loads, lines):
        if line["type"] == "entry":
            content = json.dumps(line.get("content"))
            subject = NAME.search(json.dumps((line.get("content") or {}).get("body")))
            yield line["entry"] | {
                "subject": subject and subject[0],
                "is_unknown": UNKNOWN.problem.code in content,
            }


def _messages(roots, conversations):
    return {
        (environment, number): root.api("GET", f"ai/conversations/{number}/messages", limit=100)["items"]
        for root in roots
        for environment, number in conversations
        if environment == root.environment
    }
