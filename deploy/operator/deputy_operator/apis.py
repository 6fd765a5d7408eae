"""The two APIs that a pass talks to."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2
import kopf
import msgspec

from deputy.faults import Json, StartupError
from deputy.sources import Synced
from deputy_operator.kinds import GROUP, KINDS, VERSION, Kind
from deputy_operator.settings import OperatorSettings

Resources = dict[str, tuple[Kind, Json]]  # by KIND/NAME


class Trouble(Exception):
    """It stops a whole pass, and is no one resource's fault."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def login(**_: Any) -> kopf.ConnectionInfo:
    """Never ~/.kube/config unasked, which may name a cluster that nobody meant."""
    method = kopf.login_with_kubeconfig if os.getenv("KUBECONFIG") else kopf.login_with_service_account
    try:
        connection = method(settings=kopf.OperatorSettings())
    except (OSError, KeyError, kopf.LoginError) as error:
        raise StartupError(f"The credentials for Kubernetes cannot be read: {error}") from None
    if not connection:
        raise StartupError("This is not a pod with a service account. Name a cluster with KUBECONFIG.")
    return connection


class Kubernetes:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http
        self.refusal = ""  # of a patch, which stops no other

    @staticmethod
    @asynccontextmanager
    async def connected(namespace: str) -> AsyncIterator["Kubernetes"]:
        """Afresh, since a service account's token is replaced every so often."""
        to = login()
        url = f"{to.server.rstrip('/')}/apis/{GROUP}/{VERSION}/namespaces/{namespace}/"
        async with httpx2.AsyncClient(
            base_url=url,
            headers=to.as_http_headers(),
            verify=to.as_ssl_context(),
            timeout=30,
            trust_env=False,
        ) as http:
            yield Kubernetes(http)

    async def resources(self) -> Resources:
        """All or none: one that was missed would be deleted from Deputy."""
        found: Resources = {}
        for kind in KINDS:
            for item in (await self._call("GET", kind.plural)).json()["items"]:
                found[f"{kind.name}/{item['metadata']['name']}"] = kind, item
        return found

    async def patch(self, kind: Kind, resource: Json, change: Json, part: str = "") -> bool:
        """Only if it is still as it was read. It is then brought up to date."""
        about = resource["metadata"]
        change = change | {
            "metadata": change.get("metadata", {}) | {"resourceVersion": about["resourceVersion"]}
        }
        answer = await self._call("PATCH", f"{kind.plural}/{about['name']}{part}", change)
        if answer.is_success:
            resource["metadata"] = answer.json()["metadata"]
        return answer.is_success

    async def _call(self, method: str, path: str, body: Json | None = None) -> httpx2.Response:
        try:
            headers = {"content-type": "application/merge-patch+json"}
            answer = await self._http.request(method, path, json=body, headers=headers)
        except httpx2.HTTPError as error:
            raise Trouble("Kubernetes", f"Kubernetes does not answer ({type(error).__name__}).") from None
        if answer.status_code == 404 and not body:
            raise Trouble("Kubernetes", f"Kubernetes has no {path}.{GROUP}. Apply the chart's crds folder.")
        if not answer.is_success and answer.status_code not in ((404, 409) if body else ()):
            self.refusal = f"Kubernetes answered {answer.status_code}: {_reason(answer)}"
            if not body:
                raise Trouble("Kubernetes", self.refusal)
        return answer


async def sync(http: httpx2.AsyncClient, settings: OperatorSettings, items: dict[str, Json | None]) -> Synced:
    """Asks first, so that a pass with nothing to change leaves nothing in the audit log."""
    try:
        key = (await asyncio.to_thread(settings.key_file.read_text, "ascii")).strip()
    except (OSError, ValueError):
        key = ""
    if not key or not key.isprintable():
        raise Trouble("Refused", f"{settings.key_file} does not hold an API key.")
    url = f"{str(settings.url).rstrip('/')}/api/v1/sources/{settings.source}"
    body = {
        "items": items,
        "privileged": settings.operator_privileged,
        "environment": settings.operator_environment,
    }

    async def call(method: str, url: str) -> Synced:
        try:
            answer = await http.request(method, url, json=body, headers={"authorization": f"Bearer {key}"})
        except httpx2.HTTPError:
            raise Trouble("Unreachable", f"Deputy does not answer at {settings.url}.") from None
        if answer.is_success:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(answer.content, type=Synced)
        is_refusal = answer.is_client_error and answer.status_code not in (409, 429)
        message = f"Deputy answered {answer.status_code}: {_reason(answer)}"
        raise Trouble("Refused" if is_refusal else "Unreachable", message)

    foreseen = await call("POST", f"{url}/check")
    return await call("PUT", url) if foreseen.changes else foreseen


def _reason(answer: httpx2.Response) -> str:
    try:
        body = answer.json()
        return str(body.get("error", body)["message"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return f"{answer.reason_phrase}."
