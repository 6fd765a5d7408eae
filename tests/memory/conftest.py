"""One more Deputy, which learns, embeds, has Redis and runs two of the memory service."""

import asyncio
from subprocess import DEVNULL

import pytest

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.programs import find_or_install
from tests.support.people import Person
from tests.support.stack import deputy_up, running, scripted_model


@pytest.fixture(scope="session")
def _model():
    """Its own, since background work that is tried again would land among other tests' requests."""
    with scripted_model("--record") as model:
        yield model


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    program, port = asyncio.run(find_or_install("redis-server")), free_port()
    with running(
        program,
        "--port",
        port,
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        cwd=tmp_path_factory.mktemp("redis"),
        stdout=DEVNULL,
    ):
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def stack(tmp_path_factory, _model, redis_url):
    settings = _model.settings | {"AI_EMBEDDING_MODEL": "letters", "DEPUTY_REDIS_URL": redis_url}
    data = tmp_path_factory.mktemp("memory") / "data"
    with deputy_up(data, "--replicas", "memory=2", **settings) as stack:
        yield stack
        logs = stack.logs
    assert "Traceback" not in logs


@pytest.fixture(scope="session")
def operator(stack):
    return Person.sign_in(stack.url)
