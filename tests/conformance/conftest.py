"""WilmerAI runs as a black box, from a temporary copy of the checkout that WILMER names."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from deputy_cli.launcher.ports import free_port
from tests.support.backend import recording_backend
from tests.support.people import Person
from tests.support.stack import eventually, running


@pytest.fixture(scope="session")
def checkout():
    return Path(os.environ["WILMER"]).expanduser().resolve()


@pytest.fixture(scope="session")
def backend():
    with recording_backend() as backend:
        yield backend


@pytest.fixture(scope="session")
def run_wilmer(checkout, tmp_path_factory):
    """Starts it on a folder of definitions. The copy has none of its own, so it knows no other address."""
    home, uv = tmp_path_factory.mktemp("wilmer") / "copy", Path(sys.executable).with_name("uv")
    shutil.copytree(checkout, home, ignore=shutil.ignore_patterns(".*", "venv", "Configs", "Docs", "Tests"))
    python = home / ".venv/bin/python"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable], cwd=home, check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, "-r", "requirements.txt"], cwd=home, check=True)

    @contextmanager
    def start(configs, *users):
        flags = ["--ConfigDirectory", configs, "--port", port := free_port(), "--concurrency", 0]
        flags += [part for user in users for part in ("--User", user)]
        settings = {name: value for name, value in os.environ.items() if name in ("PATH", "TZ")}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with running(python, "run_eventlet.py", *flags, cwd=home, env=settings, **quiet):
            wilmer = Person(f"http://127.0.0.1:{port}")
            eventually(lambda: wilmer.request("GET", "/v1/models").is_success, 60)
            yield wilmer

    return start
