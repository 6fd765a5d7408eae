"""`make run` as a newcomer gets it: no settings, the sample data and the real local model."""

import re

import pytest

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited
from tests.support.people import Person
from tests.support.stack import ROOT, Stack, eventually, running

DOWNLOAD_SECONDS = 3000


@pytest.fixture(scope="session")
def live_stack(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("live"), free_port()
    data, output = folder / "data", folder / "output"
    command = ["make", "run", f"ARGS=--data '{data}' --port {port}"]
    with (
        output.open("w") as file,
        running(*command, cwd=ROOT, env=inherited(), stdout=file, stderr=file) as process,
    ):
        stack = Stack(process, port, data, output)
        eventually(lambda: "Deputy is ready" in stack.output or process.poll() is not None, DOWNLOAD_SECONDS)
        assert process.poll() is None, stack.output
        print(f"\n$ make run\n{stack.output.partition('  Sign in:')[0]}")
        yield stack


@pytest.fixture(scope="session")
def live_root(live_stack):
    return Person.sign_in(live_stack.url, password=re.search(r"root / (\S+)", live_stack.output)[1])
