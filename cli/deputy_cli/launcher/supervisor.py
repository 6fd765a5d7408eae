"""Keeps processes running, and leaves none behind."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from deputy.faults import StartupError
from deputy_cli.launcher.data_folder import DataFolder

START_SECONDS = 120
STOP_SECONDS = 15
STEADY_SECONDS = 10
MAX_DELAY = 10


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str]
    log: Path
    process: asyncio.subprocess.Process | None = None

    @property
    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").strip().splitlines()
        last = lines[-1] if lines else "it printed nothing"
        with suppress(ValueError, LookupError, TypeError):  # a service's log is JSON
            last = json.loads(last)["message"]
        return last[:400].rstrip(".")


class Supervisor:
    def __init__(self, data: DataFolder, logs: Path | None = None) -> None:
        self._logs = logs or data.path / "logs"
        try:
            self._logs.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise StartupError(f"The log folder {self._logs} cannot be used: {error.strerror}.") from None
        self._children: dict[str, Child] = {}
        self._keepers: list[asyncio.Task[None]] = []
        # Every child joins this shell's process group. Its input closes when the launcher ends, even by
        # kill -9, and it then ends the group. It holds the data folder's lock until that moment.
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[data.lock.fileno()],
            process_group=0,
        )

    async def start(self, name: str, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        child = self._children[name] = Child(name, command, environment, self._logs / f"{name}.log")
        if child.log.exists():
            child.log.replace(child.log.with_suffix(".previous.log"))
        try:
            await self._spawn(child)
        except OSError as error:
            raise StartupError(f"{command[0]} cannot be run: {error.strerror}.") from None

    async def run(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str] | None = None,
        *,
        quiet: bool = False,
    ) -> tuple[bool, str]:
        """Runs a command that must not outlive the launcher. Gives its success and, if quiet, its output."""
        process = await asyncio.create_subprocess_exec(
            *command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
            stderr=subprocess.STDOUT if quiet else None,
            process_group=self._reaper.pid,
        )
        try:
            output, _ = await process.communicate()
        except asyncio.CancelledError:
            process.kill()
            raise
        return process.returncode == 0, (output or b"").decode(errors="replace")

    async def until(self, what: str, is_ready: Callable[[], Awaitable[bool]]) -> None:
        """Waits for a start-up step. A process that dies meanwhile would only die again."""
        deadline = time.monotonic() + START_SECONDS
        while not await is_ready():
            for child in self._children.values():
                if child.process and child.process.returncode is not None:
                    raise StartupError(
                        f"{child.name} stopped while starting ({child.last_words}); see {child.log}."
                    )
            if time.monotonic() > deadline:
                raise StartupError(f"{what} was not ready after {START_SECONDS} seconds; see {self._logs}.")
            await asyncio.sleep(0.1)

    def keep_running(self) -> None:
        self._keepers = [asyncio.create_task(self._keep(child)) for child in self._children.values()]

    async def stop(self, *groups: Callable[[str], bool]) -> None:
        """Stops the processes that each test picks, group by group, and then the rest."""
        for keeper in self._keepers:
            keeper.cancel()
        for picks in (*groups, bool):
            running = [
                child.process for name, child in self._children.items() if picks(name) and child.process
            ]
            for process in running:
                with suppress(ProcessLookupError):
                    process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*(process.wait() for process in running)), STOP_SECONDS)
        self._reaper.communicate()

    async def _spawn(self, child: Child) -> None:
        with child.log.open("ab") as log:
            child.process = await asyncio.create_subprocess_exec(
                *child.command,
                env=child.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._reaper.pid,
            )

    async def _keep(self, child: Child) -> None:
        delay = 0.0
        while child.process:
            started = time.monotonic()
            status = await child.process.wait()
            crashes_at_once = status >= 0 and time.monotonic() - started < STEADY_SECONDS
            delay = min(delay * 2 or 0.5, MAX_DELAY) if crashes_at_once else 0
            with suppress(OSError):
                print(
                    f"{child.name} stopped (status {status}) and is being restarted; see {child.log}",
                    file=sys.stderr,
                )
            await asyncio.sleep(delay)
            await self._spawn(child)
