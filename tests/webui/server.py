"""A real Open WebUI, in an environment of its own, which knows no address but Deputy's."""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager

import httpx2
from uv import find_uv_bin

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import cache_folder
from tests.support.people import PASSWORD
from tests.support.stack import eventually, running

VERSION = "0.12.4"
ADMIN = "boss@example.com"
_FOR_LOCAL_MODELS = "torch\nsentence-transformers\naccelerate\n"  # several GB, and it starts without them
_OTHER_SERVICES = ("RAG", "IMAGES", "IMAGES_EDIT", "AUDIO_STT", "AUDIO_TTS", "AUDIO_REALTIME")


def install():
    folder, uv = cache_folder() / f"open-webui-{VERSION}", find_uv_bin()
    subprocess.run(
        [uv, "venv", "-q", "--allow-existing", "--no-project", "-p", ">=3.11,<3.13", folder], check=True
    )
    (left_out := folder / "left-out.txt").write_text(_FOR_LOCAL_MODELS)
    wanted = ["--excludes", left_out, f"open-webui=={VERSION}"]
    subprocess.run([uv, "pip", "install", "-q", "--no-config", "-p", folder, *wanted], check=True)
    return folder / "bin/open-webui"


def connection(dialect, url, key):
    """The variables that docs/clients.md gives."""
    if dialect == "openai":
        return {"OPENAI_API_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key, "ENABLE_OLLAMA_API": "false"}
    configs = json.dumps({"0": {"key": key}})
    return {"OLLAMA_BASE_URL": url, "OLLAMA_API_CONFIGS": configs, "ENABLE_OPENAI_API": "false"}


def _offline(url, key):
    """By default it asks OpenAI, Ollama's usual ports, GitHub and Hugging Face."""
    return {f"{service}_OPENAI_API_BASE_URL": f"{url}/v1" for service in _OTHER_SERVICES} | {
        "OFFLINE_MODE": "true",
        "ENABLE_COMMUNITY_SHARING": "false",
        "ENABLE_PIP_INSTALL_FRONTMATTER_REQUIREMENTS": "false",
        "OLLAMA_BASE_URL": url,
        "OPENAI_API_BASE_URL": f"{url}/v1",
        "RAG_EMBEDDING_ENGINE": "openai",
        "RAG_EMBEDDING_MODEL": "Vectors",
        "RAG_OPENAI_API_KEY": key,
    }


@contextmanager
def open_webui(program, folder, dialect, deputy_url, key, **more):
    port = free_port()
    own = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "DATA_DIR": str(folder),
        "WEBUI_SECRET_KEY": secrets.token_hex(),
        "WEBUI_ADMIN_EMAIL": ADMIN,
        "WEBUI_ADMIN_PASSWORD": PASSWORD,
    }
    settings = own | _offline(deputy_url, key) | connection(dialect, deputy_url, key) | more
    command, log = (program, "serve", "--host", "127.0.0.1", "--port", port), folder / "open-webui.log"
    with (
        log.open("w") as file,
        running(*command, env=settings, cwd=folder, stdout=file, stderr=file) as process,
    ):
        url = f"http://127.0.0.1:{port}"
        eventually(lambda: process.poll() is not None or httpx2.get(f"{url}/health").is_success, 300)
        assert process.poll() is None, log.read_text()
        yield url
