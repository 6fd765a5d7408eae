"""Three NATS nodes, three MongoDB members and two replicas of each service, all on loopback."""

import asyncio
import base64
import itertools
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp
from pymongo import AsyncMongoClient
from pymongo.errors import PyMongoError

from deputy_cli.launcher.ports import LOOPBACK, free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import inherited
from tests.chaos.programs import recent_nats
from tests.support.stack import CHEAP_PASSWORDS, ROOT, ROOT_PASSWORD

SERVICES = ("toolrunner", "memory", "audit", "sandbox", "orchestrator", "gateway")
PATIENCE = 150


async def until(check, what, seconds=PATIENCE):
    """Returns the first true result of `check`."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                with suppress(aiohttp.ClientError, PyMongoError):
                    if result := await check():
                        return result
                await asyncio.sleep(0.2)
    raise AssertionError(f"Waited {seconds} s for {what}.")


@dataclass(eq=False)
class Member:
    name: str
    command: list
    port: int
    health: str = ""
    settings: dict | None = None
    process: subprocess.Popen | None = None

    @property
    def address(self):
        return f"{LOOPBACK}:{self.port}"


class Cluster:
    def __init__(self, folder, http, model):
        self.folder, self.http = folder, http
        self.nats, self.mongods = [], []
        self.replicas = {service: [] for service in SERVICES}  # those that a load balancer would know
        self._settings = model.settings | CHEAP_PASSWORDS
        self._started, self._numbers = [], itertools.count(1)

    @property
    def gateways(self):
        return [f"http://{gateway.address}" for gateway in self.replicas["gateway"]]

    async def start(self):
        await asyncio.gather(self._start_nats(), self._start_mongodb())
        self._settings |= {
            "DEPUTY_NATS_URL": self.nats_url,
            "DEPUTY_MONGO_URL": self.mongo_url,
            "DEPUTY_MASTER_KEY": base64.b64encode(os.urandom(32)).decode(),
            "DEPUTY_ROOT_PASSWORD": ROOT_PASSWORD,
            "DEPUTY_LEARN": "false",
        }
        await asyncio.gather(*(self.add(service) for service in SERVICES * 2))

    async def add(self, service):
        """A new replica, once it is ready. The model knows each by its key."""
        name, port, metrics = f"{service}-{next(self._numbers)}", free_port(), free_port()
        own = {"DEPUTY_PORT": str(port), "DEPUTY_METRICS_PORT": str(metrics), "AI_API_KEY": name}
        command = [sys.executable, "-m", "deputy_cli", "serve", service]
        replica = Member(name, command, port, f"http://{LOOPBACK}:{metrics}/readyz", self._settings | own)
        await self.run(replica)
        self.replicas[service].append(replica)

    async def replace(self, service):
        """A rolling restart: one replica at a time, and the new one is ready first."""
        for old in list(self.replicas[service]):
            await self.add(service)
            self.replicas[service].remove(old)
            await asyncio.sleep(0.5)  # for requests that were already on their way to it
            old.process.terminate()
            assert await asyncio.to_thread(old.process.wait, PATIENCE) == 0, (
                f"{old.name} did not stop cleanly"
            )

    async def run(self, member, restarts=0):
        """A service that starts while MongoDB has no primary may give up, and be started again."""
        with (self.folder / f"{member.name}.log").open("a") as log:
            member.process = subprocess.Popen(  # noqa: ASYNC220
                [*map(str, member.command)],
                env=inherited() | (member.settings or {}),
                cwd=ROOT,
                stdout=log,
                stderr=log,
            )
        self._started.append(member.process)
        try:
            await self.until_healthy(member)
        except AssertionError:
            if not restarts or member.process.poll() is None:
                raise
            await self.run(member, restarts - 1)

    async def until_healthy(self, member):
        async def is_healthy():
            assert member.process.poll() is None, f"{member.name} exited with {member.process.returncode}"
            if not member.health:
                return await self._hello(member)
            async with self.http.get(member.health) as response:
                return response.ok

        await until(is_healthy, member.name)

    def stop(self):
        for process in self._started:
            process.kill()
            process.wait()

    async def _start_nats(self):
        program, peers = await recent_nats(), [f"{LOOPBACK}:{free_port()}" for _ in range(3)]
        for number, peer in enumerate(peers):
            name, port, monitor = f"nats-{number}", free_port(), f"{LOOPBACK}:{free_port()}"
            routes = [f"nats://{other}" for other in peers]
            config = {
                "server_name": name,
                "listen": f"{LOOPBACK}:{port}",
                "http": monitor,
                "jetstream": {"store_dir": str(self.folder / name)},
                # Nodes that start in the same instant can leave a pool of routes incomplete.
                "cluster": {"name": "deputy", "listen": peer, "routes": routes, "pool_size": -1},
            }
            (file := self.folder / f"{name}.conf").write_text(json.dumps(config, indent=2))
            self.nats.append(Member(name, [program, "--config", file], port, f"http://{monitor}/healthz"))
        self.nats_url = ",".join(f"nats://{node.address}" for node in self.nats)
        await asyncio.gather(*map(self.run, self.nats))
        await self.meta_leader()

    async def meta_leader(self):
        """Once the other two follow it."""

        async def look():
            for node, view in (await self.jetstream_views()).items():
                meta = view["meta_cluster"]
                followers = [replica for replica in meta.get("replicas", []) if replica["current"]]
                if meta.get("leader") == node.name and len(followers) == 2:
                    return node
            return None

        return await until(look, "a NATS leader")

    async def jetstream_views(self):
        """What each node says of itself."""
        views = {}
        for node in self.nats:
            async with self.http.get(node.health.replace("healthz", "jsz?consumers=true")) as response:
                views[node] = await response.json()
        return views

    async def streams(self):
        """Each stream's leader, and what it says of the stream."""
        return {
            stream["name"]: (node, stream)
            for node, view in (await self.jetstream_views()).items()
            for account in view.get("account_details", [])
            for stream in account.get("stream_detail", [])
            if stream.get("cluster", {}).get("leader") == node.name
        }

    async def _start_mongodb(self):
        program = await find_or_install("mongod")
        for number in range(3):
            name, port = f"mongodb-{number}", free_port()
            (self.folder / name).mkdir()
            command = [program, "--nounixsocket", "--quiet", "--replSet=deputy", f"--bind_ip={LOOPBACK}"]
            command += [f"--port={port}", f"--dbpath={self.folder / name}", "--wiredTigerCacheSizeGB=0.25"]
            command += ["--oplogSize=512", "--setParameter=transactionLifetimeLimitSeconds=10"]
            command += ["--setParameter=diagnosticDataCollectionEnabled=false"]
            self.mongods.append(Member(name, command, port))
        await asyncio.gather(*map(self.run, self.mongods))
        hosts = [member.address for member in self.mongods]
        self.mongo_url = f"mongodb://{','.join(hosts)}/?replicaSet=deputy"
        members = [{"_id": number, "host": host} for number, host in enumerate(hosts)]
        async with AsyncMongoClient(hosts[0], directConnection=True) as client:
            await client.admin.command("replSetInitiate", {"_id": "deputy", "members": members})
        await self.primary()

    async def primary(self):
        """Once the other two follow it."""

        async def look():
            hellos = {member: await self._hello(member) for member in self.mongods}
            if sum(hello["secondary"] for hello in hellos.values()) == 2:
                return next((member for member, hello in hellos.items() if hello["isWritablePrimary"]), None)
            return None

        return await until(look, "a MongoDB primary")

    async def _hello(self, member):
        async with AsyncMongoClient(member.address, directConnection=True) as client:
            return await client.admin.command("hello")


@asynccontextmanager
async def cluster_in(folder, model):
    async with aiohttp.ClientSession() as http:
        cluster = Cluster(folder, http, model)
        try:
            await cluster.start()
            yield cluster
        finally:
            cluster.stop()
