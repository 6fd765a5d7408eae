"""A model with no set-up: weights from Hugging Face, served by Ollama."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

from deputy.faults import StartupError
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.ports import LOOPBACK
from deputy_cli.launcher.programs import cache_folder, cache_lock, find_or_install
from deputy_cli.launcher.servers import inherited, is_listening
from deputy_cli.launcher.supervisor import Supervisor

MODELFILE = Path(__file__).with_name("Modelfile")


async def serve_local_model(repository: str, data: DataFolder, supervisor: Supervisor) -> dict[str, str]:
    """Returns the AI_* settings that reach it."""
    program, port, home = await find_or_install("ollama"), data.port("ollama"), cache_folder() / "ollama"
    home.mkdir(exist_ok=True)
    environment = inherited() | {
        "HOME": str(home),
        "OLLAMA_HOST": f"{LOOPBACK}:{port}",
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_KEEP_ALIVE": "-1",  # unloading would lose the cached prompt, which is slow to read again
        "OLLAMA_NO_CLOUD": "1",
    }

    async def ollama(*arguments: str | Path) -> tuple[bool, str]:
        process = await asyncio.create_subprocess_exec(
            program, *arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output, _ = await process.communicate()
        return process.returncode == 0, output.decode(errors="replace").rpartition("Error:")[2].strip()

    name = re.sub(r"[^a-z0-9.]+", "-", repository.lower())
    async with cache_lock("models"):
        await supervisor.start("ollama", [program, "serve"], environment)
        await supervisor.until("Ollama", lambda: is_listening(port))
        if not (await ollama("show", name))[0]:
            folder = cache_folder() / "downloads" / name
            await _download(repository, folder)
            print("Converting it for Ollama, which takes a minute or two", flush=True)
            shutil.copy(MODELFILE, folder)
            converted, complaint = await ollama("create", name, "-q", "q8_0", "-f", folder / MODELFILE.name)
            if not converted:
                raise StartupError(f"Ollama could not convert {repository} ({complaint[-200:]}).")
            shutil.rmtree(folder)
    return {"AI_MODEL": name, "AI_BASE_URL": f"http://{LOOPBACK}:{port}/v1", "AI_API_KEY": "ollama"}


async def _download(repository: str, folder: Path) -> None:
    """In a process of its own, because the library's threads would outlast Ctrl-C."""
    command = [sys.executable, "-m", "deputy_cli.launcher.weights", repository, str(folder)]
    process = await asyncio.create_subprocess_exec(*command)
    try:
        if await process.wait():
            raise SystemExit(1)  # it has said why
    finally:
        if process.returncode is None:
            process.kill()
