"""Keeps the definitions in force the same as the last good state of the --config folder."""

import asyncio
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from deputy.faults import StartupError
from deputy.messages.base import new_id
from deputy.messages.toolrunner import SetDefinitions
from deputy.workflows.snapshot import Snapshot, paths_in, read_folder
from deputy_cli.definitions import usable
from deputy_cli.host import as_host
from deputy_cli.python_definitions import with_python_run

POLL_SECONDS = 0.3  # polling also works on network drives and container mounts
POLL_SHARE = 0.01  # of a core, for a large folder in which nothing changes
LONGEST_POLL_SECONDS = 3


@dataclass
class ConfigFolder:
    path: Path
    profiles: tuple[str, ...]

    def __post_init__(self) -> None:
        self._seen = self._stamps()
        self.snapshot = self._read()

    async def follow(self, nats_url: str) -> None:
        latest, spent = self._seen, 0.0
        while True:
            at_rest = min(spent / POLL_SHARE, LONGEST_POLL_SECONDS) if latest == self._seen else 0
            await asyncio.sleep(max(POLL_SECONDS, at_rest))
            began = time.process_time()
            before, latest = latest, await asyncio.to_thread(self._stamps)
            spent = time.process_time() - began
            if latest == before != self._seen:  # changed, and no longer being written
                self._seen = latest
                await self._reload(nats_url)

    async def _reload(self, nats_url: str) -> None:
        try:
            self.snapshot = await asyncio.to_thread(self._read)
        except StartupError as error:
            print(f"{error}\nThe last good definitions stay in force.", file=sys.stderr, flush=True)
            return None
        while True:
            with suppress(StartupError):  # a service is restarting
                await put_in_force(nats_url, self.snapshot)
                return print(f"Reloaded {self.path}.", flush=True)
            await asyncio.sleep(1)

    def _read(self) -> Snapshot:
        return usable(with_python_run(read_folder(self.path, self.profiles), self.path), self.path)

    def _stamps(self) -> list[object]:
        with suppress(OSError, StartupError):  # reading it will say why
            stats = ((path, path.stat()) for path in paths_in(self.path))
            return [(path, stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size) for path, stat in stats]
        return [None]


async def put_in_force(nats_url: str, snapshot: Snapshot | None) -> None:
    async with as_host(nats_url) as bus:
        await bus.ask(SetDefinitions(new_id(), snapshot))
