"""Each fault does its harm, and returns once that has been put right."""

import asyncio
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import nats
from nats.js.errors import NotFoundError

from deputy.bus import streams
from deputy.messages.runs import Appended
from tests.chaos.cluster import SERVICES, until

PAUSE_SECONDS = 7  # longer than a message may go without a heartbeat
TROUBLE_SECONDS = 3
RESUME_SECONDS = 10
LAST_WORDS_SECONDS = 0.5  # what a worker sent just before it died may arrive this much later
AT_ONCE = 3
KILL_WORKER = "kill orchestrator"


class Faults:
    def __init__(self, cluster, world, seed):
        self.injected = Counter()
        self.killed_workers = []  # when, and which
        self._cluster, self._world, self._dice = cluster, world, random.Random(seed)
        self._kinds = {  # what each needs to itself, and how it is done
            **{f"kill {name}": (name, partial(self._kill_replica, name)) for name in SERVICES},
            **{f"pause {name}": (name, partial(self._pause, name)) for name in SERVICES},
            **{f"model {name}": ("model", partial(self._trouble, name)) for name in ("stall", "drop", "429")},
            KILL_WORKER: ("orchestrator", self._kill_worker),
            "kill NATS stream leader": ("nats", self._kill_stream_leader),
            "kill NATS meta leader": ("nats", self._kill_meta_leader),
            "kill MongoDB primary": ("mongodb", self._kill_primary),
        }

    async def inject(self, count=None):
        """Every kind once in each round. They overlap, but never within one service or server."""
        kinds, count = [], count or len(self._kinds)
        while len(kinds) < count:
            kinds += self._dice.sample([*self._kinds], len(self._kinds))
        under_way = {}
        async with asyncio.TaskGroup() as group:
            for kind in kinds[:count]:
                target, harm = self._kinds[kind]
                most = 0 if kind == KILL_WORKER else AT_ONCE - 1  # it is timed, so it comes alone
                while len(busy := [t for t in under_way.values() if not t.done()]) > most or (
                    under_way.get(target) in busy
                ):
                    await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.sleep(self._dice.uniform(0.5, 2))
                self.injected[kind] += 1
                print(time.strftime("%H:%M:%S"), kind, flush=True)
                under_way[target] = group.create_task(harm(random.Random(self._dice.random())))
                if kind == KILL_WORKER:
                    await under_way[target]

    async def kill(self, member, seconds=1):
        member.process.kill()
        await asyncio.sleep(seconds)
        await asyncio.to_thread(member.process.wait)
        await self._cluster.run(member, restarts=2)

    async def _kill_replica(self, service, dice):
        await self.kill(dice.choice(self._cluster.replicas[service]))

    async def _kill_worker(self, dice):
        async def busy():
            return [one for one in self._cluster.replicas["orchestrator"] if self._world.answering[one.name]]

        await asyncio.sleep(2)  # what earlier faults held up has by now gone through
        victim = dice.choice(await until(busy, "a worker with a turn in hand"))
        self.killed_workers.append((time.monotonic(), victim.name))
        await self.kill(victim, RESUME_SECONDS - 3)

    async def _pause(self, service, dice):
        victim = dice.choice(self._cluster.replicas[service])
        victim.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(PAUSE_SECONDS)
        victim.process.send_signal(signal.SIGCONT)
        await self._cluster.until_healthy(victim)

    async def _trouble(self, trouble, _):
        world, before = self._world, self._world.troubled

        async def was_met():
            return world.troubled > before

        world.trouble = trouble
        await until(was_met, "a call to the model")
        await asyncio.sleep(PAUSE_SECONDS if trouble == "stall" else TROUBLE_SECONDS)
        world.trouble = None

    async def _kill_stream_leader(self, dice):
        name = dice.choice(["RUNS", "JOURNAL", "EVENTS", "KV_requests"])

        async def leader():
            return (await self._cluster.streams()).get(name)

        await self._kill_node((await until(leader, f"a leader of {name}"))[0])

    async def _kill_meta_leader(self, _):
        await self._kill_node(await self._cluster.meta_leader())

    async def _kill_node(self, node):
        await self.kill(node, PAUSE_SECONDS)
        for other in self._cluster.nats:
            await self._cluster.until_healthy(other)

    async def _kill_primary(self, _):
        await self.kill(await self._cluster.primary(), PAUSE_SECONDS)
        await self._cluster.primary()


async def resume_times(faults, cluster, world, turns):
    """For each turn in a killed worker's hands: how long until another claimed its journal, or it ended."""
    times = []
    async with await nats.connect(cluster.nats_url.split(",")) as connection:
        for killed, replica in faults.killed_workers:
            for turn in turns:
                holders = [who for at, who in world.asked[turn.name] if at <= killed]
                ends = [attempt.ended for attempt in turn.attempts]
                if holders[-1:] == [replica] and min(ends) > killed + LAST_WORDS_SECONDS:
                    appends = [at async for at in _appends(connection.jetstream(), turn)]
                    times.append(
                        min(at for at in appends + ends if at > killed + LAST_WORDS_SECONDS) - killed
                    )
    return times


async def _appends(jetstream, turn):
    """When its journal was written, by the monotonic clock."""
    run, position = next((attempt.run for attempt in turn.attempts if attempt.run), "unknown"), 0
    subject = f"{Appended.subject}.{turn.environment}.{run}"
    with suppress(NotFoundError):
        while entry := await jetstream.get_msg(streams.JOURNAL, position + 1, subject, next=True):
            position = entry.seq
            yield entry.time.timestamp() - time.time() + time.monotonic()
