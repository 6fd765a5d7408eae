"""Finds the servers that Deputy runs on, or installs them in the user's cache folder, with no root."""

import asyncio
import fcntl
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from platformdirs import user_cache_path

from deputy.faults import StartupError

_CONDA_PACKAGES = {
    "bwrap": "bubblewrap >=0.8",
    "mongod": "mongodb 8.0.*",
    "nats-server": "nats-server >=2.10.23",
    "node": "nodejs 24.*",
    "ollama": "ollama >=0.24 cpu*",
}
Install = Callable[[str, Path], Awaitable[None]]  # a program, into a prefix


class NotPublished(Exception):
    """conda-forge has no build for this machine."""


def cache_folder() -> Path:
    return user_cache_path("deputy", ensure_exists=True)


@asynccontextmanager
async def cache_lock(name: str) -> AsyncIterator[None]:
    """Lets only one `deputy up` at a time install a thing."""
    with (cache_folder() / f"{name}.lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.2)
        yield


async def find_or_install(name: str, *, from_path: bool = True, install: Install | None = None) -> Path:
    """One that Deputy installed comes first, so that data is not opened by a version that appeared later."""
    prefix = cache_folder() / "programs" / name
    program, complete = prefix / "bin" / name, prefix / ".complete"
    if from_path and not complete.exists() and (found := shutil.which(name)):
        return Path(found)
    async with cache_lock(name):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                await (install or _install)(name, prefix)
            except Exception as error:
                raise download_failed(name, error, "or put it on PATH") from None
            complete.touch()
    return program


def download_failed(what: str, error: Exception, otherwise: str) -> StartupError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
    return StartupError(f"Could not download {what} ({cause}); check the network and try again, {otherwise}.")


async def _install(name: str, prefix: Path) -> None:
    try:
        await from_conda_forge(name, prefix, _CONDA_PACKAGES.get(name, name))
    except NotPublished:
        if name != "nats-server" or not shutil.which("apt-get"):
            raise
        print(f"Installing {name} from the system's packages into {prefix}", flush=True)
        await asyncio.to_thread(from_apt, name, prefix)


async def from_conda_forge(name: str, prefix: Path, package: str) -> None:
    import rattler  # large, and not needed once the programs are there
    from rattler.exceptions import SolverError

    print(f"Looking for {name} on conda-forge", flush=True)
    packages = cache_folder() / "packages"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    except SolverError:
        raise NotPublished("conda-forge has no build for this machine") from None
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Installing {name} ({megabytes:.0f} MB) into {prefix}", flush=True)
    await rattler.install(records, prefix, cache_dir=packages, show_progress=True)


def from_apt(name: str, prefix: Path, source: str = "", package: str = "") -> None:
    """From the system's sources, or from the one that a line of a source list names."""
    with tempfile.TemporaryDirectory() as work:

        def run(*command: str | Path) -> None:
            done = subprocess.run(command, cwd=work, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(done.stderr.strip().rpartition("\n")[2])

        Path(work, "lists", "partial").mkdir(parents=True)
        private = ["-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}"]
        if source:
            Path(work, "source.list").write_text(source)
            private += ["-o", f"Dir::Etc::SourceList={work}/source.list", "-o", "Dir::Etc::SourceParts=-"]
        run("apt-get", *private, "update")
        run("apt-get", *private, "download", package or name)
        run("dpkg", "-x", *Path(work).glob("*.deb"), "unpacked")
        (prefix / "bin").mkdir(parents=True)
        shutil.move(next(Path(work).glob(f"unpacked/usr/*bin/{name}")), prefix / "bin")
