"""Installs a script's packages. Only wheels, since building one would run its code unconfined."""

import asyncio
import hashlib
import json
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path
from uv import find_uv_bin

from deputy.cache import Cache
from deputy.faults import Fault
from deputy.messages.sandbox import refusal
from deputy_toolrunner.sandbox.bubblewrap import INTERPRETER

INSTALL_SECONDS = 300


async def _install(packages: tuple[str, ...]) -> Path:
    root = user_cache_path("deputy") / "script-packages"
    folder = root / hashlib.sha256(json.dumps([sys.version, packages]).encode()).hexdigest()[:24]
    if folder.exists():
        return folder
    try:
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as draft:
            await _run_uv(packages, target := Path(draft, "packages"))
            with suppress(OSError):  # another replica was first
                await asyncio.to_thread(target.rename, folder)
    except OSError as error:
        raise _not_installed(packages, f"{root} cannot be written ({error.strerror})") from None
    return folder


async def _run_uv(packages: tuple[str, ...], target: Path) -> None:
    process = await asyncio.create_subprocess_exec(
        *(find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--no-cache", "--only-binary=:all:"),
        *("--compile-bytecode", "--python", INTERPRETER, "--target", str(target), "--", *packages),
        cwd=target.parent,
        stdin=DEVNULL,
        stderr=PIPE,
    )
    try:
        _, errors = await asyncio.wait_for(process.communicate(), INSTALL_SECONDS)
    except TimeoutError:
        raise _not_installed(packages, f"it took over {INSTALL_SECONDS} s") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        raise _not_installed(packages, " ".join(errors.decode(errors="replace").split())[:600].rstrip("."))


def _not_installed(packages: tuple[str, ...], cause: str) -> Fault:
    names = ", ".join(package.partition("@")[0].strip() for package in packages)  # a URL may hold a key
    return refusal("ERR_PACKAGES", f"The script's packages ({names}) cannot be installed: {cause}.")


INSTALLED: Cache[tuple[str, ...], Path] = Cache(_install, seconds=0)  # jobs that come together share one
