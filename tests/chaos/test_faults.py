"""Deputy's promises, on a cluster whose parts fail. docs/faults.md describes it."""

import asyncio
import random
import shutil
import signal
import statistics
import time
from collections import Counter

import pytest
from pymongo import AsyncMongoClient

from deputy.bus import streams
from tests.chaos.checker import violations
from tests.chaos.clients import Clients, add_environment, script
from tests.chaos.cluster import SERVICES, cluster_in, until
from tests.chaos.faults import RESUME_SECONDS, Faults, resume_times
from tests.chaos.history import LEFT
from tests.chaos.stores import read_stores
from tests.chaos.world import outside_world

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(0)]  # every wait has a deadline of its own
ENVIRONMENTS = 6
LEAST_RATE = 8  # turns a second
FAULT_SECONDS = 5  # roughly, from one to the next


@pytest.fixture(scope="module")
async def world():
    async with outside_world() as world:
        yield world


@pytest.fixture(scope="module")
async def cluster(tmp_path_factory, world):
    folder = tmp_path_factory.mktemp("chaos")
    print(f"\nLogs are in {folder}")
    async with cluster_in(folder, world) as cluster:
        yield cluster
    for member in (*cluster.nats, *cluster.mongods):
        shutil.rmtree(folder / member.name)


@pytest.fixture
async def clients(cluster, world):
    roots = [await asyncio.to_thread(add_environment, cluster, world) for _ in range(ENVIRONMENTS)]
    async with Clients(cluster, roots) as clients:
        yield clients


async def under_load(clients, work, seed, rate=LEAST_RATE, turns=0):
    async with asyncio.TaskGroup() as group:
        working = group.create_task(work)
        await clients.keep_coming(seed, rate, lambda: working.done() and len(clients.turns) >= turns)


def listed(counts):
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "none"


async def test_every_stream_and_bucket_is_on_three_nodes(cluster):
    kept = {
        name: len(stream["cluster"]["replicas"]) + 1
        for name, (_, stream) in (await cluster.streams()).items()
    }
    assert {streams.JOURNAL, f"KV_{streams.REQUESTS}", f"OBJ_{streams.PAYLOADS}"} <= kept.keys()
    assert set(kept.values()) == {3}


async def test_the_promises_hold_under_faults(cluster, world, clients, pytestconfig):
    least, count, seed = map(pytestconfig.getoption, ("turns", "faults", "seed"))
    faults, began, turns = Faults(cluster, world, seed), time.monotonic(), clients.turns
    rate = max(LEAST_RATE, least / (max(count or 0, 100) * FAULT_SECONDS))
    await under_load(clients, faults.inject(count), seed, rate, least)
    seconds, stores = time.monotonic() - began, await read_stores(cluster, world, clients)
    found, resumes = violations(turns, stores), await resume_times(faults, cluster, world, turns)
    unknown = len({entry["call"] for entry in stores.entries if entry["is_unknown"] and entry.get("call")})
    plans = Counter(plan["status"] for plan in stores.plans)
    answered = sum(bool(turn.answers) for turn in turns)
    attempts = Counter(attempt.error or "answered" for turn in turns for attempt in turn.attempts)
    print(f"Turns: {len(turns)} in {seconds:.0f} s with seed {seed}; {answered} answered")
    print(f"Requests: {listed(attempts)}")
    print(f"Effects: {stores.effects.total()}. Outcomes unknown: {unknown}. Plans: {listed(plans)}")
    print(f"Faults: {faults.injected.total()}: {listed(faults.injected)}")
    print(f"Violations: {listed({rule: len(cases) for rule, cases in found.items()})}")
    if resumes:
        middle, longest = statistics.median(resumes), max(resumes)
        print(f"Killed workers' turns: {len(resumes)}, resumed in {middle:.1f} s, at most {longest:.1f} s")
    assert not found, found
    assert max(resumes, default=0) < RESUME_SECONDS
    # A run in which nothing happens breaks no rule. One killed worker's turn may have been about to end.
    assert resumes or len(faults.killed_workers) < 3
    due = [turn for turn in turns if turn.action == "post" or turn.decision == "approve"]
    assert sum(stores.effects[turn.name] for turn in due) >= 0.75 * len(due) > 0


async def test_a_rolling_restart_fails_no_turn(cluster, world, clients):
    async def roll():
        for service in SERVICES:
            await cluster.replace(service)

    await under_load(clients, roll(), seed=2, rate=5, turns=50)
    stores = await read_stores(cluster, world, clients)
    print(f"Turns during a rolling restart: {len(clients.turns)}")
    failed = [turn for turn in clients.turns if any(a.error not in (None, LEFT) for a in turn.attempts)]
    assert not failed, "\n".join(map(str, failed))
    assert not [entry for entry in stores.entries if entry["is_unknown"]]
    assert not violations(clients.turns, stores)


async def test_the_checker_catches_a_broken_ledger(cluster, world, clients):
    """The ledger loses a call's row, and the worker dies before it has journalled the result."""
    turn = clients.new_turn(next(iter(clients.roots)), "post")
    taking = asyncio.create_task(clients.take(turn, random.Random(0), script(turn, "@ponder 2000")))

    async def was_made():
        return world.asked[turn.name][1:]

    [(_, name)] = await until(was_made, "the call")
    [worker] = [replica for replica in cluster.replicas["orchestrator"] if replica.name == name]
    worker.process.send_signal(signal.SIGSTOP)
    async with AsyncMongoClient(cluster.mongo_url) as mongo:
        await mongo.deputy_toolrunner.ledger.delete_many({"env": turn.environment})
    await asyncio.gather(Faults(cluster, world, 0).kill(worker), taking)
    found = violations(clients.turns, await read_stores(cluster, world, clients))
    assert found == {"no_effect_happens_twice": [f"{turn.name} took effect 2 times"]}
