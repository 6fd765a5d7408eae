"""A real etcd and kube-apiserver on loopback. With no controllers and no kubelet, no pod ever runs."""

import asyncio
import json
import os
import secrets
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from deputy_cli.launcher.ports import LOOPBACK, free_port
from deputy_cli.launcher.programs import find_or_install, from_conda_forge

PACKAGES = {"helm": "kubernetes-helm", "kube-apiserver": "kubernetes-server", "kubectl": "kubernetes-client"}


@cache
def program(name):
    """Never from PATH, where a kubectl may be a wrapper for somebody's real cluster."""
    install = partial(from_conda_forge, package=PACKAGES.get(name, name))
    with ThreadPoolExecutor(1) as thread:  # the caller may have a loop running
        return thread.submit(asyncio.run, find_or_install(name, from_path=False, install=install)).result()


class Cluster:
    def __init__(self, folder, url, token):
        self.folder, self.url = folder, url
        self.kubeconfig = self.kubeconfig_for("admin", token)

    def kubeconfig_for(self, name, token):
        """Writes a kubeconfig, say for the token from `kubectl create token ACCOUNT`."""
        server = {"server": self.url, "certificate-authority": str(self.folder / "apiserver.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": name, "user": {"token": token.strip()}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        file = self.folder / f"{name}.kubeconfig"
        file.touch(0o600)
        file.write_text(json.dumps(config))
        return file

    def run(self, name, *arguments, input=None):
        """The finished process, whether it failed or not. An `input` that is not text is sent as JSON."""
        return subprocess.run(
            [program(name), "--kubeconfig", self.kubeconfig, *arguments],
            input=input if input is None or isinstance(input, str) else json.dumps(input),
            env={"HOME": str(self.folder), "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            timeout=120,
        )

    def kubectl(self, *arguments, input=None):
        return _output(self.run("kubectl", *arguments, input=input))

    def helm(self, *arguments, input=None):
        return _output(self.run("helm", *arguments, input=input))

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))


def _output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def _running(name, folder, options):
    flags = [f"--{option}={value}" for option, value in options.items()]
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen([program(name), *flags], stdout=log, stderr=log, env={})
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def kubernetes_api(folder):
    token, port = secrets.token_hex(), free_port()
    store, peer = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (folder / "accounts.key").write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
    }
    api = {
        "etcd-servers": store,
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "endpoint-reconciler-type": "none",  # it refuses to advertise loopback
        "secure-port": port,
        "cert-dir": folder,
        "authorization-mode": "RBAC",
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": f"https://{LOOPBACK}:{port}",
        "service-account-key-file": folder / "accounts.key",
        "service-account-signing-key-file": folder / "accounts.key",
        "service-cluster-ip-range": "10.96.0.0/16",
    }
    with ExitStack() as servers:
        servers.enter_context(_running("etcd", folder, etcd))
        server = servers.enter_context(_running("kube-apiserver", folder, api))
        cluster = Cluster(folder, f"https://{LOOPBACK}:{port}", token)
        program("kubectl")
        deadline = time.monotonic() + 120
        while cluster.run("kubectl", "get", "--raw=/readyz").returncode:
            alive = server.poll() is None and time.monotonic() < deadline
            assert alive, (folder / "kube-apiserver.log").read_text()[-3000:]
            time.sleep(0.5)
        yield cluster
