import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import httpx2
import openai
import psutil
import pytest
from pymongo import MongoClient
from pymongo.errors import OperationFailure

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited
from tests.support.people import Person
from tests.support.stack import deputy, deputy_up, eventually


@pytest.fixture(scope="module")
def first_start(tmp_path_factory, _model):
    """A stack that may be broken, with a generated password and an awkward path."""
    data = tmp_path_factory.mktemp("launcher") / 'Zoë\'s "données" 数据 $HOME'
    with deputy_up(data, "--sample-data", DEPUTY_ROOT_PASSWORD="", **_model.settings) as stack:
        yield stack


@pytest.fixture
def no_network(tmp_path, closed_url):
    """Settings for an empty cache, no programs, and downloads that go to a closed port."""
    addresses = dict.fromkeys(["HTTPS_PROXY", "https_proxy", "HF_ENDPOINT"], closed_url)
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "HF_HOME", "PATH"], str(tmp_path))
    return addresses | folders | dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1")


def complaint(done):
    assert done.returncode == 1
    assert re.fullmatch(r"deputy: .+\.\n", done.stderr)
    return done.stderr


def printed_password(stack):
    return re.search(r"root / (\S+)", stack.output)[1]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_busy_port_gets_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Port {port} is already in use" in complaint(deputy("up", "--data", tmp_path, "--port", port))


def test_a_failed_program_download_gets_one_sentence(tmp_path, no_network):
    done = deputy("up", "--data", tmp_path / "data", "--port", free_port(), **no_network)
    assert "Could not download nats-server" in complaint(done)


def test_a_failed_model_download_gets_one_sentence(tmp_path, no_network):
    command = [sys.executable, "-m", "deputy_cli.launcher.weights", "some/model", tmp_path / "model"]
    done = subprocess.run(command, env=inherited() | no_network, capture_output=True, text=True)
    assert "Could not download some/model" in complaint(done)


def test_a_bad_setting_is_reported_before_anything_is_made(tmp_path):
    assert "AI_MAX_TURNS" in complaint(deputy("up", "--data", tmp_path / "data", AI_MAX_TURNS="lots"))
    assert not (tmp_path / "data").exists()


def test_a_data_folder_in_use_gets_one_sentence(first_start):
    done = deputy("up", "--data", first_start.data, "--port", free_port())
    assert f"Another Deputy is using the data folder {first_start.data}" in complaint(done)


def test_the_first_start_prints_the_address_a_password_and_a_request_that_works(first_start):
    assert f"Deputy is ready at {first_start.url}" in first_start.output
    root = Person.sign_in(first_start.url, password=printed_password(first_start))
    assert root.ids("role") == ["admin", "editor", "viewer"]
    commands = first_start.output.partition("another terminal:")[2]
    done = subprocess.run(["sh", "-ec", commands], env=inherited(), input="", capture_output=True, text=True)
    answer, _, chat = done.stdout.partition("\n")
    assert json.loads(answer)["choices"][0]["message"]["content"].startswith("w0 w1")
    assert "acting as root" in chat


def test_everything_listens_on_loopback_only(first_start):
    sockets = [found for child in first_start.children() for found in child.net_connections()]
    listening = {tuple(found.laddr) for found in sockets if found.status == psutil.CONN_LISTEN}
    ports = [first_start.port, *first_start.state["ports"].values()]
    assert listening == {("127.0.0.1", port) for port in ports}


def test_the_servers_refuse_a_client_with_no_credentials(first_start):
    ports = first_start.state["ports"]
    with socket.create_connection(("127.0.0.1", ports["nats"]), 20) as nats:
        nats.sendall(b"CONNECT {}\r\nPING\r\n")
        assert "Authorization Violation" in nats.makefile().read()
    with MongoClient("127.0.0.1", ports["mongodb"]) as mongo, pytest.raises(OperationFailure, match="auth"):
        mongo.deputy_toolrunner.users.find_one()
    assert httpx2.get(f"{first_start.url}/v1/models").status_code == 401
    assert (first_start.data / "credentials.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["gateway", "nats-server", "mongod"])
def test_a_killed_process_is_restarted_and_requests_work_again(first_start, name):
    root = Person.sign_in(first_start.url, password=printed_password(first_start))
    victim = first_start.child(name)
    victim.kill()
    eventually(lambda: first_start.child(name) not in (None, victim))
    first_start.wait_until_ready()
    assert root.use_tool("create_application", id=name, name=name)["application"]["id"] == name
    assert eventually(lambda: any(entry["body"]["id"] == name for entry in root.log("ai-agent")))


def test_data_outlives_a_stop_and_no_process_does(tmp_path):
    with deputy_up(tmp_path / "data") as first:
        root, children = Person.sign_in(first.url), first.children()
        root.wolf("POST", "application", id="kept", name="Kept")
    assert first.process.returncode == 0
    assert not any(map(alive, children))

    with deputy_up(tmp_path / "data", port=first.state["ports"]["mongodb"]) as second:  # MongoDB must move
        assert root.at(second.url).wolf("GET", "application/get", id="kept")["application"]["name"] == "Kept"
        assert "root, with the password you have" in second.output
        with pytest.raises(openai.APIStatusError) as refused:
            root.at(second.url).ask("Hello")
        assert refused.value.code == "AI_NOT_CONFIGURED"
        assert {item["configured"] for item in root.at(second.url).api("GET", "ai/models")["items"]} == {
            False
        }
        children = second.children()
        second.process.send_signal(signal.SIGKILL)
        assert eventually(lambda: not any(map(alive, children)))
