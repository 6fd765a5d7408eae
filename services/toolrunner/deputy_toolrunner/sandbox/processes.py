"""Starts confined programs, and stops those that pass a limit."""

import asyncio
import json
import math
import os
import shutil
import signal
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from deputy.faults import Fault
from deputy.messages.sandbox import failure, refusal
from deputy.settings import SandboxSettings
from deputy_toolrunner.sandbox import bubblewrap
from deputy_toolrunner.sandbox.bubblewrap import PYTHON

MAX_OUTPUT_BYTES = 10 << 20
OPEN_FILES = 256
WATCH_SECONDS = 0.2
INSIDE = Path(__file__).with_name("inside")
_ENTER = (INSIDE / "enter.py").read_text()


@dataclass
class Launch:
    name: str  # as errors call it
    command: Sequence[str]
    seconds: float
    sees: Sequence[str] = ()  # of the host's files, besides the interpreter
    aliases: dict[str, str] = field(default_factory=dict)  # more of them, by where it finds them
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = ""
    network: bool = False
    proc: bool = True

    def over(self, limit: str) -> Fault:
        return failure("ERR_LIMIT_EXCEEDED", f"{self.name} was stopped at its limit of {limit}.")


@dataclass
class Running:
    launch: Launch
    process: Process

    def __post_init__(self) -> None:
        assert self.process.stdin
        assert self.process.stdout
        assert self.process.stderr
        self.stdin, self.stdout, self.stderr = self.process.stdin, self.process.stdout, self.process.stderr

    async def read(self, stream: asyncio.StreamReader, limit: int = MAX_OUTPUT_BYTES) -> bytes:
        data = bytearray()
        while chunk := await stream.read(1 << 16):
            data += chunk
            if len(data) > limit:
                raise self.launch.over(f"{limit:,} bytes of output")
        return bytes(data)


@contextmanager
def job_folder() -> Iterator[Path]:
    """Open to the confined user, inside one that is closed to the host's other users."""
    with tempfile.TemporaryDirectory(prefix="deputy-", ignore_cleanup_errors=True) as private:
        (folder := Path(private, "job")).mkdir()
        yield folder


def last_line(errors: bytes) -> str:
    return (
        errors.decode(errors="replace").strip().rpartition("\n")[2][:500].rstrip(".") or "it printed nothing"
    )


class Processes:
    def __init__(self, settings: SandboxSettings) -> None:
        self.settings = settings
        self._bwrap = ""  # once it is known to work

    def out_of_memory(self, launch: Launch) -> Fault:
        return launch.over(f"{self.settings.sandbox_memory_megabytes} MB of memory")

    async def run(
        self, launch: Launch, given: bytes, limit: int = MAX_OUTPUT_BYTES
    ) -> tuple[int, bytes, bytes]:
        """Its status, output and errors."""
        async with self.started(launch) as running, asyncio.TaskGroup() as group:
            running.stdin.write(given)
            running.stdin.close()
            output = group.create_task(running.read(running.stdout, limit))
            errors = group.create_task(running.read(running.stderr))
            status = await running.process.wait()
        return status, output.result(), errors.result()

    @asynccontextmanager
    async def started(self, launch: Launch) -> AsyncIterator[Running]:
        """Nothing that the program started outlives the block."""
        await self._find_confinement(launch)
        with job_folder() as scratch:
            process = await self._spawn(launch, self._bwrap, scratch)
            try:
                async with asyncio.timeout(launch.seconds), asyncio.TaskGroup() as group:
                    watching = group.create_task(self._watch(launch, process.pid))
                    yield Running(launch, process)
                    watching.cancel()
            except TimeoutError:
                raise failure(
                    "ERR_TIMED_OUT", f"{launch.name} was stopped after {launch.seconds:g} s."
                ) from None
            except ExceptionGroup as errors:
                raise first_of(errors) from None
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process._transport.close()  # type: ignore[attr-defined]  # or unread output keeps its pipe open

    async def _find_confinement(self, launch: Launch) -> None:
        if self._bwrap:
            return
        reason = "bubblewrap is not installed, and exists only for Linux"
        if found := shutil.which(self.settings.bwrap):
            bwrap = os.path.realpath(found)  # noqa: ASYNC240
            trial = await self._spawn(Launch("", [*PYTHON, "-c", ""], 10), bwrap, Path())
            reason = last_line((await trial.communicate())[1])
            self._bwrap = "" if trial.returncode else bwrap
        if not (self._bwrap or self.settings.sandbox_unconfined):
            raise refusal(
                "ERR_CANNOT_CONFINE",
                f"{launch.name} was not run, since this machine cannot confine it ({reason}). "
                "Its operator can set DEPUTY_SANDBOX_UNCONFINED=true to run such programs all the same.",
            )

    async def _spawn(self, launch: Launch, bwrap: str, scratch: Path) -> Process:
        settings, home = self.settings, bubblewrap.SCRATCH if bwrap else str(scratch)
        scratch_bytes = settings.sandbox_scratch_megabytes << 20
        command = [*PYTHON, "-c", _ENTER, *launch.command]
        limits = {
            "RLIMIT_DATA": settings.sandbox_memory_megabytes << 20,
            "RLIMIT_FSIZE": scratch_bytes,
            "RLIMIT_CPU": math.ceil(launch.seconds + 1) * (os.cpu_count() or 1),  # should the pool die
            "RLIMIT_NOFILE": OPEN_FILES,
            "RLIMIT_CORE": 0,
        }
        variables = {"HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", "PATH": os.getenv("PATH", os.defpath)}
        variables["OMP_NUM_THREADS"] = "1"  # threads count as processes
        variables |= bubblewrap.TRUST | launch.variables
        if bwrap:
            limits["RLIMIT_NPROC"] = settings.sandbox_processes  # which only its own namespace counts towards
            network = (*bubblewrap.CERTIFICATES, *bubblewrap.NAME_SERVICE) if launch.network else ()
            visible = {path: path for path in (*bubblewrap.RUNTIME, *network, *launch.sees)} | launch.aliases
            rights = {"network": launch.network, "proc": launch.proc}
            command = (
                bubblewrap.confining(bwrap, visible, scratch_bytes, launch.folder or home, **rights) + command
            )
        if any("\0" in text for text in (*command, *variables.values())):
            raise refusal("ERR_PROGRAM_FAILED", f"{launch.name} cannot be given a NUL character.")
        try:
            return await asyncio.create_subprocess_exec(
                *command,
                env={"DEPUTY_ENTER": json.dumps([limits, variables])},
                cwd="/" if bwrap else launch.folder or home,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                limit=MAX_OUTPUT_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise refusal(
                "ERR_PROGRAM_FAILED", f"{launch.name} cannot be started: {error.strerror}."
            ) from None

    async def _watch(self, launch: Launch, pid: int) -> None:
        """The kernel limits each process's own memory. This limits their sum."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            sizes = await asyncio.to_thread(_sizes, pid)
            if sum(sizes) > self.settings.sandbox_memory_megabytes << 20:
                raise self.out_of_memory(launch)
            if not self._bwrap and len(sizes) > self.settings.sandbox_processes:
                raise launch.over(f"{self.settings.sandbox_processes} processes")


def first_of(error: BaseException) -> BaseException:
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _sizes(pid: int) -> list[int]:
    sizes = []
    with suppress(psutil.Error):
        for process in (first := psutil.Process(pid), *first.children(recursive=True)):
            with suppress(psutil.Error):
                sizes.append(process.memory_info().rss)
    return sizes
