import asyncio
import json
import os
import resource
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import httpx2

from deputy.identity import DEFAULT_ENVIRONMENT
from deputy.named_secrets import is_secret_variable
from deputy.providers import ModelSettings
from deputy.settings import (
    AuditSettings,
    ConcurrencySettings,
    LogSettings,
    OrchestratorSettings,
    ProxySettings,
    Settings,
    ToolrunnerSettings,
)
from deputy_cli.client import Client
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.local_model import serve_local_model
from deputy_cli.launcher.ports import LOOPBACK, claim_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import STORES, inherited, start_mongodb, start_nats
from deputy_cli.launcher.supervisor import Supervisor
from deputy_cli.launcher.welcome import add_sample_data, first_key, welcome
from deputy_cli.main import SERVICES
from deputy_cli.root_password import new_root_password

OPEN_FILES = 10_240
_OWN_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    "gateway": (LogSettings, ProxySettings, ConcurrencySettings),
    "toolrunner": (LogSettings, ToolrunnerSettings),
    "orchestrator": (LogSettings, OrchestratorSettings, ModelSettings, ConcurrencySettings),
    "memory": (LogSettings,),
    "audit": (LogSettings, AuditSettings),
}


def up(
    data: Path, port: int, replicas: list[tuple[str, int]], local_model: str | None, sample_data: bool
) -> None:
    for settings in chain(*_OWN_SETTINGS.values()):
        settings.load()  # a bad value is reported before anything is downloaded
    counts = dict.fromkeys(SERVICES, 1) | dict(replicas)
    folder = DataFolder.take(data)
    for offset in range(counts["gateway"]):
        claim_port(port + offset)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # every open stream is a socket
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))
    asyncio.run(Launch(folder, Supervisor(folder), port, counts, local_model, sample_data).run())


@dataclass
class Launch:
    data: DataFolder
    supervisor: Supervisor
    port: int
    counts: dict[str, int]
    local_model: str | None
    sample_data: bool

    async def run(self) -> None:
        living = asyncio.create_task(self._live())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, living.cancel)
        try:
            with suppress(asyncio.CancelledError):
                await living
        finally:
            # Turns in progress finish first, while what they depend on is still there.
            await self.supervisor.stop(
                lambda name: name.startswith("gateway"),
                lambda name: name.startswith("orchestrator"),
                lambda name: name.startswith(SERVICES),
            )

    async def _live(self) -> None:
        data, supervisor, settings = self.data, self.supervisor, dict(os.environ)
        settings["DEPUTY_MASTER_KEY"] = settings.get("DEPUTY_MASTER_KEY") or data.master_key()
        nats, mongod = await find_or_install("nats-server"), await find_or_install("mongod")
        if self.local_model:
            settings |= await serve_local_model(self.local_model, data, supervisor)
        print("Starting NATS, MongoDB and the services", flush=True)
        await start_nats(nats, data, supervisor)
        await start_mongodb(mongod, data, supervisor)
        await self._start_services(settings)
        supervisor.keep_running()
        print(await self._welcome(settings), flush=True)
        await asyncio.Event().wait()

    async def _start_services(self, settings: dict[str, str]) -> None:
        targets = []
        for service, count in self.counts.items():
            names = {name for kind in _OWN_SETTINGS[service] for name in kind.variables()}
            own = inherited() | {name: settings[name] for name in names & settings.keys()}
            own["DEPUTY_NATS_URL"] = self.data.nats_url
            if service in ("orchestrator", "toolrunner"):
                own |= {name: value for name, value in settings.items() if is_secret_variable(name)}
            if service in STORES:
                own["DEPUTY_MONGO_URL"] = self.data.mongo_url(service)
            for replica in range(count):
                name = f"{service}-{replica + 1}" if replica else service
                metrics = self.data.port(f"{name} metrics")
                ports = {"DEPUTY_METRICS_PORT": str(metrics), "DEPUTY_PORT": str(self.port + replica)}
                command = [sys.executable, "-P", "-m", "deputy_cli", "serve", service]
                await self.supervisor.start(name, command, own | ports)
                targets.append((service, f"{LOOPBACK}:{metrics}"))
        for_prometheus = [
            {"targets": [address], "labels": {"service": service}} for service, address in targets
        ]
        (self.data.path / "metrics-targets.json").write_text(json.dumps(for_prometheus, indent=2))
        async with httpx2.AsyncClient(trust_env=False) as http:
            for service, address in targets:
                await self.supervisor.until(f"The {service}", partial(_is_ready, http, address))

    async def _welcome(self, settings: dict[str, str]) -> str:
        url, state = f"http://{LOOPBACK}:{self.port}", self.data.state
        generated = key = None
        if not state.welcomed:
            generated = await new_root_password(self.data.nats_url, DEFAULT_ENVIRONMENT, only_if_unset=True)
            state.welcomed = True
            self.data.save()
            if password := generated or (self.sample_data and settings.get("DEPUTY_ROOT_PASSWORD")):
                client = Client(url)
                client.sign_in("root", password)
                if self.sample_data:
                    add_sample_data(client)
                key = first_key(client)
                client.sign_out()
        model = settings.get("AI_MODEL") or "none, so chat is off; set AI_MODEL or pass --local-model"
        if self.local_model:
            model = f"{self.local_model} (on a CPU its first answer can take a few minutes)"
        return welcome(url, self.data.path, model, generated, key, sample=self.sample_data)


async def _is_ready(http: httpx2.AsyncClient, address: str) -> bool:
    with suppress(httpx2.HTTPError):
        return (await http.get(f"http://{address}/readyz")).is_success
    return False
