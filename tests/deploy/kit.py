"""What the tests of the chart and of the compose file share."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from deputy.named_secrets import FOLDER
from deputy.settings import DatabaseSettings, NatsTrustSettings, ServiceSettings
from deputy_cli.launcher.servers import STORES
from deputy_cli.launcher.up import _OWN_SETTINGS
from tests.support.stack import ROOT, running

DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm/deputy"


def settings_of(service):
    kinds = [ServiceSettings, NatsTrustSettings, *_OWN_SETTINGS[service]]
    kinds += [DatabaseSettings] if service in STORES else []
    secrets = [FOLDER] if service in ("orchestrator", "toolrunner") else []
    return {"OTEL_EXPORTER_OTLP_ENDPOINT", *secrets, *(name for kind in kinds for name in kind.variables())}


def add_namespace(cluster, name, level):
    labels = {f"pod-security.kubernetes.io/{mode}": level for mode in ("enforce", "warn")}
    metadata = {"name": name, "labels": labels}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    account = {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "default", "namespace": name},
    }
    cluster.kubectl("create", "--filename=-", input=listed([namespace, account]))


def listed(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


def install(cluster, namespace, values):
    """Installs or upgrades. Gives what the API server then holds, by kind and component."""
    release = ("deputy", CHART, "--namespace", namespace)
    cluster.helm("upgrade", "--install", "--skip-crds", *release, "--values=-", input=values)
    manifest = cluster.helm("get", "manifest", "deputy", "--namespace", namespace)
    stored = cluster.kubectl("get", "--namespace", namespace, "--filename=-", "--output=json", input=manifest)
    applied = {}
    for item in json.loads(stored)["items"]:
        component = item["metadata"].get("labels", {}).get("app.kubernetes.io/component")
        applied.setdefault(item["kind"], {})[component] = item
    return applied


def pod_of(deployment):
    return deployment["spec"]["template"]["spec"]


def container_of(deployment):
    [container] = pod_of(deployment)["containers"]
    return container


def image_entrypoint():
    """Without the tini before it."""
    words = json.loads(re.search(r"^ENTRYPOINT (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[1])
    return words[words.index("--") + 1 :]


@contextmanager
def logged(log, *command, **variables):
    variables = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"} | variables
    with log.open("w") as file, running(*command, env=variables, stdout=file, stderr=file) as process:
        yield process


def set_up_mongodb(port, passwords):
    script = DEPLOY / "compose/set_up_mongodb.py"
    subprocess.run([sys.executable, script, f"127.0.0.1:{port}"], env=passwords, check=True, timeout=150)
