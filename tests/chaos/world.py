"""What lies outside Deputy: the scripted model, made unreliable, and an API that counts its calls."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager

from aiohttp import web

from deputy_cli.launcher.ports import LOOPBACK, free_port
from tests.benchmarks.scripted_model import make_app
from tests.support.stack import Model

NAME = re.compile(r"turn-\d+")


class World(Model):
    def __init__(self, port):
        super().__init__(port)
        self.trouble = None
        self.troubled = 0
        self.asked = defaultdict(list)  # for each turn: when the model was asked, and by which replica
        self.answering = Counter()  # for each replica
        self.effects = Counter()

    @web.middleware
    async def unreliably(self, request, handler):
        if request.path != "/v1/chat/completions":
            return await handler(request)
        replica = request.headers["authorization"].removeprefix("Bearer ")
        for name in NAME.findall(await request.text())[-1:]:
            self.asked[name].append((time.monotonic(), replica))
        self.troubled += bool(self.trouble)
        if self.trouble == "429":
            return web.json_response({"error": "Slow down."}, status=429, headers={"retry-after": "1"})
        if self.trouble == "drop":  # some before their first word, and some in mid-answer
            asyncio.get_running_loop().call_later(self.troubled % 3 * 0.1, request.transport.abort)
        while self.trouble == "stall":  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        self.answering[replica] += 1
        try:
            return await handler(request)
        except ConnectionError:
            return web.Response()
        finally:
            self.answering[replica] -= 1

    async def take_effect(self, request):
        self.effects[(await request.json())["subject"]] += 1
        await asyncio.sleep(0.2)  # so that faults find calls that are made and not yet answered
        return web.json_response({})


@asynccontextmanager
async def outside_world():
    world, app = World(port := free_port()), make_app(record=False)
    app.middlewares.append(world.unreliably)
    app.router.add_post("/effects", world.take_effect)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, port).start()
    try:
        yield world
    finally:
        await runner.cleanup()
