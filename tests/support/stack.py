"""Real processes for tests and benchmarks: `deputy up`, and a scripted model for it to call."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
from pymongo import MongoClient

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited

ROOT = Path(__file__).parents[2]
ROOT_PASSWORD = "root-password"
CHEAP_PASSWORDS = {"DEPUTY_PASSWORD_MEGABYTES": "1"}  # the suite hashes thousands
DEPUTY = str(Path(sys.executable).with_name("deputy"))


def eventually(check, seconds=20):
    """Returns the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx2.TransportError):
            if result := check():
                return result
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


class Model:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.settings = {"AI_MODEL": "scripted", "AI_BASE_URL": f"{self.url}/v1", "AI_API_KEY": "model-key"}

    def requests(self, mentioning=""):
        return [
            r for r in httpx2.get(f"{self.url}/requests").json() if mentioning in json.dumps(r["messages"])
        ]

    def forget(self):
        httpx2.delete(f"{self.url}/requests")

    def open_answers(self):
        return httpx2.get(f"{self.url}/open").json()


@contextmanager
def scripted_model(*flags, port=None):
    model = Model(port := port or free_port())
    with running(sys.executable, ROOT / "tests/benchmarks/scripted_model.py", "--port", port, *flags):
        eventually(lambda: httpx2.get(f"{model.url}/open").is_success)
        yield model


class Stack:
    def __init__(self, process, port, data, output):
        self.process = process
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.second_url = f"http://127.0.0.1:{port + 1}"  # if there are two gateways
        self.data = data
        self._output = output

    @property
    def output(self):
        return self._output.read_text()

    @property
    def logs(self):
        files = (self.data / "logs").glob("*.log")
        return "".join(log.read_text() for log in files if "mongodb" not in log.name)

    @property
    def state(self):
        return json.loads((self.data / "credentials.json").read_text())

    @property
    def nats_url(self):
        return f"nats://deputy:{self.state['nats_password']}@127.0.0.1:{self.state['ports']['nats']}"

    def mongo_url(self, user="admin"):
        password, port = self.state["mongo_passwords"][user], self.state["ports"]["mongodb"]
        return f"mongodb://{user}:{password}@127.0.0.1:{port}/?directConnection=true"

    def mongo(self, user="admin"):
        return MongoClient(self.mongo_url(user))

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, name):
        """A service by its name, or a server by its program's."""
        for child in self.children():
            with suppress(psutil.Error):
                if child.name() == name or child.cmdline()[-2:] == ["serve", name]:
                    return child
        return None

    def metrics_url(self, service):
        return f"http://127.0.0.1:{self.state['ports'][f'{service} metrics']}"

    def wait_until_ready(self):
        eventually(lambda: httpx2.get(f"{self.url}/readyz").is_success, 60)


@contextmanager
def deputy_up(data, *flags, command=(DEPUTY, "up"), port=None, seconds=170, **settings):
    port, output = port or free_port(), data.with_suffix(".out")
    settings = inherited() | {"DEPUTY_ROOT_PASSWORD": ROOT_PASSWORD} | CHEAP_PASSWORDS | settings
    with (
        output.open("w") as file,
        running(
            *command,
            "--data",
            data,
            "--port",
            port,
            *flags,
            env=settings,
            cwd=data.parent,
            stdout=file,
            stderr=file,
        ) as process,
    ):
        stack = Stack(process, port, data, output)
        eventually(lambda: "Deputy is ready" in stack.output or process.poll() is not None, seconds)
        assert process.poll() is None, stack.output
        yield stack


def deputy(*arguments, input=None, **settings):
    command = [DEPUTY, *map(str, arguments)]
    env = inherited() | settings
    return subprocess.run(command, env=env, input=input or "", capture_output=True, text=True, timeout=120)
