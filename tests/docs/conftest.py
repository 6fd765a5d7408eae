"""A Deputy that the README's own command started, and a terminal in which to paste the manual's blocks."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited
from tests.docs.manual import block, on_loopback
from tests.support.people import PASSWORD, Person
from tests.support.stack import CHEAP_PASSWORDS, ROOT, Stack, eventually, running

MAKE_RUN = block("README", "AI_MODEL=")
SIGN_ON = block("single-sign-on", "DEPUTY_OIDC_ISSUER")
ORIGINS = block("ai-api", "DEPUTY_ALLOWED_ORIGINS")
MOUNTS = block("sandbox", "DEPUTY_MOUNTS")
STRICT = """set -eo pipefail
curl() { command curl --silent --show-error --fail --noproxy '*' "$@"; echo; }
"""


class Terminal:
    def __init__(self, folder, **variables):
        self.folder = folder
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / ".venv").symlink_to(sys.prefix)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.variables = inherited() | CHEAP_PASSWORDS | {"PATH": path, "UV_OFFLINE": "1"} | variables

    def __call__(self, text, input="", **variables):
        """What a block prints. Each of its commands and requests must succeed."""
        command = ["bash", "-c", STRICT + on_loopback(text, self.variables["DEPUTY_URL"])]
        options = {"cwd": self.folder, "env": self.variables | variables, "input": input, "timeout": 120}
        done = subprocess.run(command, **options, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == 0, done.stdout
        return done.stdout

    @contextmanager
    def serving(self, text, settings=""):
        """Runs a block that ends by starting Deputy, on a free port and with its data in this folder."""
        port, data, output = free_port(), self.folder / "deputy-data", self.folder / "output"
        make = f"""exec make -C '{ROOT}' run ARGS="--port {port} --data '{data}' \\1\""""
        text = re.sub(r'make run(?: ARGS="(.*)")?', make, on_loopback(text, f"http://127.0.0.1:{port}"))
        text = text.replace("deputy up", f"exec deputy up --port {port}")
        with output.open("w") as file:
            options = {"cwd": self.folder, "env": self.variables, "stdout": file, "stderr": file}
            with running("bash", "-eac", f"{settings}\n{text}", **options) as process:
                stack = Stack(process, port, data, output)
                eventually(lambda: "Deputy is ready" in stack.output or process.poll() is not None, 170)
                assert process.poll() is None, stack.output
                yield stack


@pytest.fixture(scope="session")
def stack(tmp_path_factory, _model):
    folder, mounted = tmp_path_factory.mktemp("manual"), tmp_path_factory.mktemp("mounted")
    (mounted / "pirate.txt").write_text("Arr.")
    settings = [
        SIGN_ON.replace("https://id.example.com", _model.url),
        ORIGINS,
        re.sub(r"/srv/notes|/home/me/personas|\./scripts", str(mounted), MOUNTS),
    ]
    terminal = Terminal(
        folder,
        AI_BASE_URL=f"{_model.url}/v1",
        DEPUTY_ROOT_PASSWORD=PASSWORD,
        DEPUTY_EVENT_HOURS="1",
        DEPUTY_SECRET_SHOP="the-shop-key",
        DEPUTY_SECRET_GITHUB="the-github-key",
        UV_FIND_LINKS=str(folder),
    )
    with terminal.serving(MAKE_RUN, "".join(settings)) as stack:
        yield stack


@pytest.fixture(scope="session")
def operator(stack):
    """Root, with the key that was printed."""
    return Person(stack.url, re.search(r"DEPUTY_KEY=(\S+)", stack.output)[1])


@pytest.fixture
def terminal(tmp_path, _model, operator):
    return Terminal(tmp_path, DEPUTY_URL=operator.url, DEPUTY_KEY=operator.token, **_model.settings)
