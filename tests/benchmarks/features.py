"""Times each workload at its usual size and at ten times that, on a Deputy of its own."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import orjson
import psutil
import uvloop

from deputy_cli.defaults import SERVICES
from tests.benchmarks.load import cpu_seconds
from tests.benchmarks.measuring import CORES, as_root, fresh_deputy, pin, set_apart
from tests.benchmarks.table import tenfold
from tests.benchmarks.workloads import WORKLOADS, Bench, many_agents
from tests.support.definitions import write_folder
from tests.support.stack import deputy_up, scripted_model

CLIENTS = 8
LOOK_SECONDS = 0.25
IDLE_SHARE = 0.2  # of a core


def feature_rows(options):
    with scripted_model() as model:
        for name, (prepare, size) in WORKLOADS.items():
            if options.only.lower() not in name.lower():
                continue
            with fresh_deputy("--sample-data", **model.settings) as stack:
                set_apart(stack.process.pid)
                bench, meter = Bench(stack, as_root(stack)[0]), Meter(stack, options.seconds / 2)
                figures = [
                    uvloop.run(meter.measure(bench.root, prepare(bench, n))) for n in (size, 10 * size)
                ]
            yield tenfold(name, *figures)


class Meter:
    def __init__(self, stack, seconds):
        self.pids, self.seconds = [stack.process.pid], seconds
        self.services = [stack.child(name) for name in SERVICES]
        self.idle = self.megabytes()

    def megabytes(self):
        return sum(service.memory_info().rss for service in self.services) / 1e6

    async def measure(self, person, work):
        """The time with one client, and then the CPU and the added memory with several."""
        headers = person.headers | {"content-type": "application/json", "accept": "application/json, */*"}
        async with aiohttp.ClientSession(person.url, headers=headers) as http:

            async def send(path, body, expected, method="POST"):
                data = orjson.dumps(body) if isinstance(body, dict) else body
                async with http.request(method, path, data=data) as response:
                    answer = await response.read()
                assert expected.encode() in answer, f"{path}: {response.status} {answer[-300:]}"
                return answer

            async def client(seconds):
                until, times = time.monotonic() + seconds, []
                while (started := time.monotonic()) < until:
                    await work(send)
                    times.append(time.monotonic() - started)
                return times

            await work(send)
            alone = statistics.median(await client(self.seconds / 2))
            before, sizes = await self._cpu_at_rest(), []
            watching = asyncio.create_task(self._watch(sizes))
            done = await asyncio.gather(*(client(self.seconds) for _ in range(CLIENTS)))
            cpu = (await self._cpu_at_rest() - before) / sum(map(len, done))
            watching.cancel()
        return {"CPU ms": cpu * 1000, "ms": alone * 1000, "MB": max(sizes) - self.idle}

    async def _watch(self, sizes):
        while True:
            sizes.append(self.megabytes())
            await asyncio.sleep(0.02)

    async def _cpu_at_rest(self):
        """Work that is put off until after the reply is charged too."""
        while True:
            before = cpu_seconds(self.pids)
            await asyncio.sleep(LOOK_SECONDS)
            if (after := cpu_seconds(self.pids)) - before < LOOK_SECONDS * IDLE_SHARE:
                return after


def start_rows(_):
    """On every core, as people start it. The first start makes the data folder, and is not timed."""
    pin(psutil.Process(), CORES)
    figures = []
    with tempfile.TemporaryDirectory() as folder, scripted_model() as model:
        for agents in (100, 1000):
            config = write_folder(Path(folder, f"config{agents}"), many_agents(agents))
            for _ in range(2):
                started = time.monotonic()
                with deputy_up(Path(folder, "deputy"), "--config", config, **model.settings) as stack:
                    taken = {"s": time.monotonic() - started, "MB in all": Meter(stack, 0).idle}
            figures.append(taken)
    yield tenfold("Start-up, 100 agents", *figures)
