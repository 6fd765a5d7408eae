"""WilmerAI runs as a black box, from a temporary copy of the checkout that WILMER names."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from deputy_cli.launcher.ports import free_port
from tests.conformance.observing import nodes_in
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


@pytest.fixture(scope="session")
def configs(checkout, backend):
    """Every address, in whatever key, becomes the backend's."""
    root, ours = checkout / "Public/Configs", urlsplit(backend.url)
    files = {}
    for path in root.rglob("*.json"):
        content = json.loads(re.sub(r'https?://[^/"\\\s]+', backend.url, path.read_text("utf-8")))
        if path.parent.name == "Users" and "currentUser" not in content:
            for service in ("offlineWikiApi", "offlineResearcherApi"):
                content |= {f"{service}Host": ours.hostname, f"{service}Port": ours.port}
        for node in nodes_in(content):
            if node.get("type") == "ImageProcessor":  # each engine words its own default
                node.setdefault("message", "Seen: [IMAGE_BLOCK]")
        files[path.relative_to(root).as_posix()] = content
    return files
