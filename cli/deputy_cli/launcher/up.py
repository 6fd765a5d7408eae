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
from typing import Any

import httpx2

from deputy.identity import DEFAULT_ENVIRONMENT
from deputy.named_secrets import is_secret_variable
from deputy.oidc_settings import OidcSettings
from deputy.providers import ModelSettings
from deputy.settings import (
    AuditSettings,
    ClientSettings,
    ConcurrencySettings,
    LogSettings,
    MemorySettings,
    OrchestratorSettings,
    ProxySettings,
    SandboxSettings,
    Settings,
    ToolrunnerSettings,
)
from deputy_cli.client import Client
from deputy_cli.defaults import SERVICES
from deputy_cli.launcher.config import put_in_force
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.flags import Flags
from deputy_cli.launcher.local_model import serve_local_model
from deputy_cli.launcher.ports import LOOPBACK, claim_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.sandbox import sandbox_settings
from deputy_cli.launcher.servers import STORES, inherited, start_mongodb, start_nats
from deputy_cli.launcher.supervisor import Supervisor
from deputy_cli.launcher.welcome import add_sample_data, first_key, welcome
from deputy_cli.root_password import new_root_password

DRAIN_SECONDS = 5  # someone is waiting at the terminal
OPEN_FILES = 10_240
_OWN_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    "gateway": (LogSettings, ProxySettings, ClientSettings, ConcurrencySettings),
    "toolrunner": (LogSettings, ToolrunnerSettings, OidcSettings),
    "orchestrator": (LogSettings, OrchestratorSettings, ModelSettings, ConcurrencySettings),
    "sandbox": (LogSettings, SandboxSettings),
    "memory": (LogSettings, MemorySettings),
    "audit": (LogSettings, AuditSettings),
}


def up(**given: Any) -> None:
    flags = Flags(**given)
    for settings in chain(*_OWN_SETTINGS.values()):
        settings.load()  # a bad value is reported before anything is downloaded
    counts = dict.fromkeys(SERVICES, 1) | dict(flags.replicas)
    folder, port = DataFolder.take(flags.data_folder), flags.first_port
    for offset in range(counts["gateway"]):
        claim_port(port + offset)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # every open stream is a socket
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))
    asyncio.run(Launch(folder, Supervisor(folder, flags.log_folder), port, counts, flags).run())


@dataclass
class Launch:
    data: DataFolder
    supervisor: Supervisor
    port: int
    counts: dict[str, int]
    flags: Flags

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
        settings |= data.master_key_settings(settings)
        nats, mongod = await find_or_install("nats-server"), await find_or_install("mongod")
        settings |= await sandbox_settings(data, settings)
        if self.flags.local_model:
            settings |= await serve_local_model(self.flags.local_model, data, supervisor)
        print("Starting NATS, MongoDB and the services", flush=True)
        await start_nats(nats, data, supervisor)
        await start_mongodb(mongod, data, supervisor)
        urls = (f"http://{self.flags.address}:{self.port + n}" for n in range(self.counts["gateway"]))
        settings["DEPUTY_OWN_URLS"] = " ".join([*urls, settings.get("DEPUTY_OWN_URLS", "")])
        targets = await self._start_services(settings, [name for name in self.counts if name != "gateway"])
        config = self.flags.folder
        await put_in_force(data.nats_url, config.snapshot if config else None)  # before any client can ask
        targets += await self._start_services(settings, ["gateway"])
        for_prometheus = [{"targets": [address], "labels": {"service": name}} for name, address in targets]
        (data.path / "metrics-targets.json").write_text(json.dumps(for_prometheus, indent=2))
        supervisor.keep_running()
        print(await self._welcome(settings), flush=True)
        await (config.follow(data.nats_url) if config else asyncio.Event().wait())

    async def _start_services(self, settings: dict[str, str], services: list[str]) -> list[tuple[str, str]]:
        """Gives each process's service and metrics address."""
        targets = []
        for service in services:
            names = {name for kind in _OWN_SETTINGS[service] for name in kind.variables()}
            own = inherited() | {name: settings[name] for name in names & settings.keys()}
            own["DEPUTY_NATS_URL"] = self.data.nats_url_of(service)
            own["DEPUTY_DRAIN_SECONDS"] = str(DRAIN_SECONDS)
            if service in ("orchestrator", "toolrunner"):
                own |= {name: value for name, value in settings.items() if is_secret_variable(name)}
            if service == "gateway" and self.flags.listen:
                own |= {"DEPUTY_HOST": self.flags.listen, "DEPUTY_METRICS_HOST": LOOPBACK}
            if service in STORES:
                own["DEPUTY_MONGO_URL"] = self.data.mongo_url(service)
            for replica in range(self.counts[service]):
                name = f"{service}-{replica + 1}" if replica else service
                metrics = self.data.port(f"{name} metrics")
                ports = {"DEPUTY_METRICS_PORT": str(metrics), "DEPUTY_PORT": str(self.port + replica)}
                command = [sys.executable, "-P", "-m", "deputy_cli", "serve", service]
                await self.supervisor.start(name, command, own | ports)
                targets.append((service, f"{LOOPBACK}:{metrics}"))
        async with httpx2.AsyncClient(trust_env=False) as http:
            for service, address in targets:
                await self.supervisor.until(f"The {service}", partial(_is_ready, http, address))
        return targets

    async def _welcome(self, settings: dict[str, str]) -> str:
        url, state = f"http://{self.flags.address}:{self.port}", self.data.state
        generated = key = None
        if not state.welcomed:
            generated = await new_root_password(self.data.nats_url, DEFAULT_ENVIRONMENT, only_if_unset=True)
            state.welcomed = True
            self.data.save()
            if password := generated or (self.flags.sample_data and settings.get("DEPUTY_ROOT_PASSWORD")):
                client = Client(url)
                client.sign_in("root", password)
                if self.flags.sample_data:
                    add_sample_data(client)
                key = first_key(client)
                client.sign_out()
        lacking = "the assistant" if self.flags.folder else "chat"
        model = settings.get("AI_MODEL") or f"none, so {lacking} is off; set AI_MODEL or pass --local-model"
        if self.flags.local_model:
            model = f"{self.flags.local_model} (on a CPU its first answer can take a few minutes)"
        config = self.flags.folder.path if self.flags.folder else None
        return welcome(url, self.data.path, model, generated, key, config, sample=self.flags.sample_data)


async def _is_ready(http: httpx2.AsyncClient, address: str) -> bool:
    with suppress(httpx2.HTTPError):
        return (await http.get(f"http://{address}/readyz")).is_success
    return False
