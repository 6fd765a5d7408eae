"""Plays the kubelet: each applied Deployment becomes a local process, on servers that demand TLS."""

import asyncio
import base64
import secrets
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest
from pymongo import MongoClient

from deputy.bus import Bus
from deputy.faults import StartupError
from deputy_cli.defaults import SERVICES
from deputy_cli.launcher.data_folder import new_master_key
from deputy_cli.launcher.ports import LOOPBACK, free_port
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import STORES
from tests.chaos.programs import recent_nats
from tests.deploy.kit import (
    add_namespace,
    container_of,
    image_entrypoint,
    install,
    logged,
    pod_of,
    set_up_mongodb,
)
from tests.support.people import Person
from tests.support.stack import ROOT_PASSWORD, deputy, eventually

pytestmark = pytest.mark.deploy


def certificate(folder, name):
    """Its own authority. Gives it alone, and with its key."""
    public, private, both = (folder / f"{name}.{kind}" for kind in ("crt", "key", "pem"))
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    request += ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-out", public, "-keyout", private]
    subprocess.run(request, check=True, capture_output=True)
    both.write_text(public.read_text() + private.read_text())
    return public, both


def start_nats(program, folder, processes):
    port, (authority, pem) = free_port(), certificate(folder, "nats")
    passwords = {user: f"p{secrets.token_hex()}" for user in ("deputy", *SERVICES)}
    (config := folder / "nats.conf").write_text(deputy("nats-config").stdout)
    flags = ["--config", config, "--addr", LOOPBACK, "--port", port, "--jetstream", "--store_dir", folder]
    flags += ["--tls", "--tlscert", pem, "--tlskey", pem]
    variables = {f"NATS_PASSWORD_{user.upper()}": password for user, password in passwords.items()}
    processes.enter_context(logged(folder / "nats.log", program, *flags, **variables))
    return authority, {f"{u}-nats-url": f"tls://{u}:{passwords[u]}@{LOOPBACK}:{port}" for u in SERVICES}


def start_mongodb(program, folder, processes):
    port, (authority, pem) = free_port(), certificate(folder, "mongodb")
    passwords = {user: secrets.token_hex() for user in ("admin", *STORES)}
    (folder / "db").mkdir()
    (key := folder / "members.key").touch(0o600)
    key.write_text(secrets.token_hex())
    flags = ["--dbpath", folder / "db", "--bind_ip", LOOPBACK, "--port", port, "--nounixsocket"]
    flags += ["--replSet=deputy", "--keyFile", key, "--tlsMode=preferTLS", "--tlsCertificateKeyFile", pem]
    flags += ["--tlsCAFile", authority, "--tlsAllowConnectionsWithoutCertificates"]
    processes.enter_context(logged(folder / "mongodb.log", program, *flags))
    set_up_mongodb(port, {f"MONGO_PASSWORD_{user.upper()}": word for user, word in passwords.items()})
    urls = {
        user: f"mongodb://{user}:{passwords[user]}@{LOOPBACK}:{port}/?replicaSet=deputy" for user in passwords
    }
    with MongoClient(urls["admin"]) as client:
        client.admin.command("setParameter", tlsMode="requireTLS")
    return authority, {f"{user}-mongo-url": urls[user] for user in STORES}


def environment_of(deployment, stored, root):
    """Mounts the pod's Secrets under `root`, and gives its variables as the kubelet would."""
    container, variables = container_of(deployment), {}
    volumes = {volume["name"]: volume.get("secret") for volume in pod_of(deployment)["volumes"]}
    for mount in container["volumeMounts"]:
        (folder := root / mount["mountPath"].lstrip("/")).mkdir(parents=True)
        for item in (volumes[mount["name"]] or {}).get("items", []):
            (folder / item["path"]).write_text(stored[volumes[mount["name"]]["secretName"]][item["key"]])
    for entry in container["env"]:
        if "value" in entry:
            variables[entry["name"]] = entry["value"].replace("$$", "$").replace("/etc/", f"{root}/etc/")
        elif (source := entry["valueFrom"]["secretKeyRef"])["key"] in stored[source["name"]]:
            variables[entry["name"]] = stored[source["name"]][source["key"]]
        else:
            assert source.get("optional"), source
    return variables


class Pod:
    def __init__(self, deployment, stored, root, processes):
        self.container, self.log = container_of(deployment), root.with_suffix(".log")
        self.ports = {
            "http": free_port(),
            "metrics": free_port(),
        }  # these share one network
        self.variables = environment_of(deployment, stored, root) | {
            "DEPUTY_HOST": LOOPBACK,
            "DEPUTY_PORT": str(self.ports["http"]),
            "DEPUTY_METRICS_PORT": str(self.ports["metrics"]),
        }
        command = [*image_entrypoint(), *self.container["args"]]
        self.process = processes.enter_context(logged(self.log, *command, **self.variables))

    def passes(self, probe):
        assert self.process.poll() is None, self.log.read_text()
        request = self.container[f"{probe}Probe"]["httpGet"]
        return httpx2.get(f"http://{LOOPBACK}:{self.ports[request['port']]}{request['path']}").is_success


@pytest.fixture(scope="module")
async def programs():
    return await recent_nats(), await find_or_install("mongod")


@pytest.fixture(scope="module")
def release(cluster, programs, _model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with ExitStack() as processes:
        nats_authority, nats_urls = start_nats(programs[0], folder, processes)
        mongodb_authority, mongodb_urls = start_mongodb(programs[1], folder, processes)
        keys = {"master-key": new_master_key(), "root-password": ROOT_PASSWORD, "ai-api-key": "model-key"}
        stored = {
            "deputy": nats_urls | mongodb_urls | keys,
            "nats-ca": {"ca.crt": nats_authority.read_text()},
            "mongodb-ca": {"ca.crt": mongodb_authority.read_text()},
        }
        model = {name: _model.settings[name] for name in ("AI_MODEL", "AI_BASE_URL")}
        values = {server: {"caSecret": f"{server}-ca"} for server in ("nats", "mongodb")}
        values["services"] = {"orchestrator": {"env": model}, "audit": {"env": {"DEPUTY_EVENT_HOURS": 1}}}
        add_namespace(cluster, "serving", "restricted")
        deployments = install(cluster, "serving", values)["Deployment"]
        pods = {name: Pod(deployments[name], stored, folder / name, processes) for name in SERVICES}
        for pod in pods.values():
            eventually(lambda pod=pod: all(map(pod.passes, ("startup", "liveness", "readiness"))), 120)
        yield SimpleNamespace(
            pods=pods, url=f"http://{LOOPBACK}:{pods['gateway'].ports['http']}", folder=folder
        )
    assert "Violation" not in (folder / "nats.log").read_text()


def test_the_deployments_serve_a_large_turn_and_log_it(release, model):
    root = Person.sign_in(release.url)
    text = base64.b64encode(secrets.token_bytes(1_500_000)).decode()  # too large for one NATS message
    chat = {"model": "assistant", "messages": [{"role": "user", "content": text}]}
    answer = root.request("POST", "/v1/chat/completions", chat)
    assert answer.is_success, answer.text
    assert model.requests(text[:100])
    eventually(lambda: root.wolf("GET", "access-log/list", appID="ai-chat")["total"])


async def test_nats_is_not_used_if_another_authority_signed_its_certificate(release, monkeypatch, caplog):
    monkeypatch.setenv("DEPUTY_NATS_CA_FILE", str(release.folder / "mongodb.crt"))
    with pytest.raises((TimeoutError, StartupError)):
        await asyncio.wait_for(Bus.connect(release.pods["audit"].variables["DEPUTY_NATS_URL"], "audit"), 1.5)
    assert "certificate verify failed" in caplog.text


def test_a_gateway_stays_in_service_while_another_service_is_away(release):
    release.pods["audit"].process.terminate()
    assert release.pods["audit"].process.wait(30) == 0
    assert httpx2.get(f"{release.url}/readyz").status_code == 503
    assert release.pods["gateway"].passes("readiness")
