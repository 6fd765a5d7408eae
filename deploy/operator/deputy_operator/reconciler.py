"""Resources refer to each other, so a pass takes the whole namespace. Nothing is kept between passes."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime

import httpx2

from deputy.faults import Json
from deputy.sources import Verdict
from deputy.workflows.findings import Invalid
from deputy_operator.apis import Kubernetes, Resources, Trouble, sync
from deputy_operator.kinds import GROUP, Kind
from deputy_operator.settings import OperatorSettings

FINALIZER = f"{GROUP}/definition"
GATHER_SECONDS = 0.3  # `kubectl apply` sends its resources one by one
LONGEST_PAUSE = 30
MAX_MESSAGE = 2000
log = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, settings: OperatorSettings) -> None:
        self._settings = settings
        self._trouble = ""
        self.wanted = asyncio.Event()

    async def run(self) -> None:
        pause, resync = 0.0, self._settings.operator_resync_seconds
        async with httpx2.AsyncClient(timeout=120, trust_env=False) as self._deputy:
            while True:
                self.wanted.clear()
                try:
                    async with Kubernetes.connected(self._settings.operator_namespace) as self._kubernetes:
                        is_done = await self._pass()
                    self._note(self._kubernetes.refusal)
                except Trouble as trouble:
                    is_done = False
                    self._note(str(trouble))
                pause = 0 if is_done else min(pause * 2 or 0.5, resync, LONGEST_PAUSE)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.wanted.wait(), pause or resync)
                    await asyncio.sleep(GATHER_SECONDS)

    def _note(self, trouble: str) -> None:
        """Once, however long it lasts."""
        if trouble != self._trouble:
            log.warning("%s", f"{trouble} Trying again until it works." if trouble else "Working again.")
        self._trouble = trouble

    async def _pass(self) -> bool:
        """Says whether nothing is left to do."""
        resources, is_done = await self._kubernetes.resources(), True
        items: dict[str, Json | None] = {}
        verdicts: dict[str, Verdict] = {}
        for key, (kind, resource) in resources.items():
            if not _is_leaving(resource):
                is_done &= await self._hold(kind, resource, True)
                try:
                    items[key] = kind.item(resource)
                except Invalid as invalid:
                    items[key], verdicts[key] = None, Verdict("Invalid", " ".join(map(str, invalid.findings)))
        try:
            synced = await sync(self._deputy, self._settings, items)
        except Trouble as trouble:
            await self._report_waiting(resources, trouble)
            raise
        for change in synced.changes:
            log.info("%s", change)
        for key, (kind, resource) in resources.items():
            if verdict := verdicts.get(key) or synced.items.get(key):
                status = str(verdict.state == "Applied")
                is_done &= await self._report(kind, resource, status, verdict.state, verdict.message)
            elif _is_leaving(resource):
                is_done &= await self._hold(kind, resource, False)
        if any(verdict.state == "Pending" for verdict in synced.items.values()):
            self.wanted.set()
        return is_done

    async def _report_waiting(self, resources: Resources, trouble: Trouble) -> None:
        """A verdict on what a resource still says stands."""
        for kind, resource in resources.values():
            ready = _ready(resource)
            if (
                ready.get("observedGeneration") != resource["metadata"]["generation"]
                or ready["status"] == "Unknown"
            ):
                await self._report(kind, resource, "Unknown", trouble.reason, str(trouble))

    async def _hold(self, kind: Kind, resource: Json, is_held: bool) -> bool:
        finalizers = resource["metadata"].get("finalizers", [])
        if (FINALIZER in finalizers) == is_held:
            return True
        finalizers = (
            [*finalizers, FINALIZER] if is_held else [name for name in finalizers if name != FINALIZER]
        )
        return await self._kubernetes.patch(kind, resource, {"metadata": {"finalizers": finalizers}})

    async def _report(self, kind: Kind, resource: Json, status: str, reason: str, message: str) -> bool:
        before, seen = _ready(resource), {"observedGeneration": resource["metadata"]["generation"]}
        since = before.get("lastTransitionTime") if before.get("status") == status else None
        ready = seen | {"type": "Ready", "status": status, "reason": reason, "message": message[:MAX_MESSAGE]}
        ready["lastTransitionTime"] = since or datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        change = {"status": seen | {"conditions": [ready]}}
        return ready == before or await self._kubernetes.patch(kind, resource, change, "/status")


def _is_leaving(resource: Json) -> bool:
    return "deletionTimestamp" in resource["metadata"]


def _ready(resource: Json) -> Json:
    conditions = resource.get("status", {}).get("conditions", [])
    return next((condition for condition in conditions if condition.get("type") == "Ready"), {})
