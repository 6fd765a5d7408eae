"""The compose file as Compose resolves it, with its servers' own commands run as local processes."""

import json
import os
import shutil
import subprocess

import pytest
from pymongo import MongoClient
from pymongo.errors import OperationFailure

from deputy.bus import Bus
from deputy_cli.defaults import SERVICES
from deputy_cli.launcher.ports import LOOPBACK, free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import STORES
from tests.backup.making import KEPT, PASSPHRASE
from tests.chaos.programs import recent_nats
from tests.deploy.cluster import program
from tests.deploy.kit import DEPLOY, logged, set_up_mongodb, settings_of
from tests.support.stack import deputy

pytestmark = pytest.mark.deploy


def resolve(folder):
    files = ["--file", folder / "compose.yaml", "--file", folder / "compose/scripts.yaml"]
    command = [program("docker-compose"), *files, "--profile=admin", "config", "--format=json"]
    return subprocess.run(command, env={"HOME": str(folder)}, capture_output=True, text=True)


def write_env(folder):
    return subprocess.run(["sh", folder / "compose/write-env.sh"], capture_output=True).returncode


def copy_to(folder):
    return shutil.copytree(DEPLOY, folder / "deploy", ignore=shutil.ignore_patterns(".env"))


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    write_env(folder := copy_to(tmp_path_factory.mktemp("compose")))
    resolved = resolve(folder)
    assert resolved.stderr == ""
    return json.loads(resolved.stdout)["services"]


def test_there_are_no_default_passwords_and_none_is_ever_replaced(tmp_path):
    folder = copy_to(tmp_path)
    assert "write-env.sh" in resolve(folder).stderr
    assert write_env(folder) == 0
    written = (folder / ".env").read_text()
    assert write_env(folder)
    assert (folder / ".env").read_text() == written
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600


def test_ports_are_on_loopback_and_every_mounted_file_exists(services):
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", [])} == {LOOPBACK}
    mounts = [mount for one in services.values() for mount in one.get("volumes", [])]
    assert [m for m in mounts if m["type"] == "bind" and not os.access(m["source"], os.R_OK)] == []


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_is_given_only_settings_that_it_reads(services, service):
    assert services[service]["command"] == ["serve", service]
    assert set(services[service]["environment"]) <= settings_of(service)
    assert ("database" in services[service]["networks"]) == (service in STORES)


def test_the_nats_users_are_those_of_this_version():
    stored = (DEPLOY / "compose/nats-users.conf").read_text()
    assert stored == deputy("nats-config").stdout, "Run: deputy nats-config > deploy/compose/nats-users.conf"


@pytest.fixture
async def nats(services, tmp_path):
    nats, port = services["nats"], free_port()
    here = {mount["target"]: mount["source"] for mount in nats["volumes"]} | {"/data": tmp_path}
    command = [await recent_nats(), *(here.get(word, word) for word in nats["command"])]
    with logged(tmp_path / "nats.log", *command, "--addr", LOOPBACK, "--port", port, **nats["environment"]):
        yield lambda text: text.replace("@nats:4222", f"@{LOOPBACK}:{port}")


@pytest.fixture
async def mongodb(services, tmp_path):
    mongodb, port, mongod = services["mongodb"], free_port(), await find_or_install("mongod")
    here = {"--dbpath=/data/db": f"--dbpath={tmp_path}", "--bind_ip_all": f"--bind_ip={LOOPBACK}"}
    command = [here.get(word, word).replace("$$", "$") for word in mongodb["entrypoint"] + mongodb["command"]]
    variables = {"PATH": f"{mongod.parent}:{os.defpath}", "TMPDIR": str(tmp_path)}
    with logged(tmp_path / "mongodb.log", *command, "--port", port, "--nounixsocket", **variables):
        for _ in range(2):  # it runs at every start
            set_up_mongodb(port, services["mongodb-setup"]["environment"])
        yield lambda text: text.replace("@mongodb:27017", f"@{LOOPBACK}:{port}")


async def test_nats_admits_every_service(services, nats):
    for name in SERVICES:
        url = nats(services[name]["environment"]["DEPUTY_NATS_URL"])
        bus = await Bus.connect(url, name, stores=name != "sandbox")
        assert bus.connected
        await bus.close()


def test_mongodb_gives_each_store_its_own_database_with_transactions(services, mongodb):
    for name, other in zip(STORES, (*STORES[1:], STORES[0]), strict=True):
        url = mongodb(services[name]["environment"]["DEPUTY_MONGO_URL"])
        with MongoClient(url) as client, client.start_session() as session:
            with session.start_transaction():
                client[f"deputy_{name}"].rows.insert_one({}, session=session)
            with pytest.raises(OperationFailure, match="not authorized"):
                client[f"deputy_{other}"].rows.find_one()


def test_the_admin_service_restores_and_backs_up(services, nats, mongodb, tmp_path):
    settings = {name: nats(mongodb(value)) for name, value in services["admin"]["environment"].items()}
    settings["DEPUTY_BACKUP_PASSPHRASE"], key = PASSPHRASE, tmp_path / "master.key"
    assert deputy("restore", KEPT / "0.1.0.backup", "--save-master-key", key, **settings).stderr == ""
    settings["DEPUTY_MASTER_KEY"] = key.read_text().strip()
    assert deputy("backup", tmp_path / "new.backup", **settings).stdout.startswith("Backed up")
