"""A model with no set-up: weights from Hugging Face, served by Ollama."""

import re
import shutil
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

    name = re.sub(r"[^a-z0-9.]+", "-", repository.lower())

    async def create(source: str | Path, *flags: str) -> None:
        modelfile = home / MODELFILE.name
        modelfile.write_text(f'FROM "{source}"\n{MODELFILE.read_text()}')
        command = [str(program), "create", name, "-f", str(modelfile), *flags]
        created, output = await supervisor.run(command, environment, quiet=True)
        _remove_leftovers(home / "models")
        if not created:
            complaint = output.rpartition("Error:")[2].strip()[-200:]
            raise StartupError(f"Ollama could not convert {repository} ({complaint}).")

    async with cache_lock("models"):
        _remove_leftovers(home / "models")  # of a conversion that was cut short
        await supervisor.start("ollama", [program, "serve"], environment)
        await supervisor.until("Ollama", lambda: is_listening(port))
        if (await supervisor.run([program, "show", name], environment, quiet=True))[0]:
            await create(name)  # keeps the weights, and takes this release's template
        else:
            folder = cache_folder() / "downloads" / name
            # In a process of its own, because the library's threads would outlast Ctrl-C.
            download = [sys.executable, "-P", "-m", "deputy_cli.launcher.weights", repository, str(folder)]
            if not (await supervisor.run(download))[0]:
                raise SystemExit(1)  # it has said why
            print("Converting it for Ollama, which takes a minute or two", flush=True)
            await create(folder, "-q", "q8_0")
            shutil.rmtree(folder)
    return {"AI_MODEL": name, "AI_BASE_URL": f"http://{LOOPBACK}:{port}/v1", "AI_API_KEY": "ollama"}


def _remove_leftovers(models: Path) -> None:
    """Converting leaves two full-size copies of the weights, which no manifest names."""
    manifests = "".join(file.read_text() for file in models.glob("manifests/*/*/*/*"))
    for blob in models.glob("blobs/*"):
        if blob.name.replace("-", ":") not in manifests:
            blob.unlink()
    for scratch in models.glob("ollama-safetensors*"):
        shutil.rmtree(scratch)
