"""kopf watches the resources, answers probes and handles signals. Each change wakes the reconciler."""

import asyncio
import logging
from typing import Any

import kopf

from deputy.logs import start_logging
from deputy_operator.apis import login
from deputy_operator.kinds import GROUP, KINDS, VERSION
from deputy_operator.reconciler import Reconciler
from deputy_operator.settings import OperatorSettings


def run() -> None:
    settings = OperatorSettings.load()
    login()
    start_logging("operator", settings.log_level)
    # kopf logs each retry of each watch. A pass meets the same trouble, and says so once.
    logging.getLogger("kopf").setLevel(logging.CRITICAL)
    asyncio.run(_run(settings))


async def _run(settings: OperatorSettings) -> None:
    reconciler, registry, options = Reconciler(settings), kopf.OperatorRegistry(), kopf.OperatorSettings()
    options.scanning.disabled = True  # which would need rights beyond the namespace
    options.posting.enabled = False

    async def changed(type: str | None, meta: kopf.Meta, memo: Any, **_: Any) -> None:
        if memo.get("generation") != meta["generation"] or type == "DELETED":  # not for our own patches
            memo["generation"] = meta["generation"]
            reconciler.wanted.set()

    kopf.on.login(registry=registry)(login)
    for kind in KINDS:
        kopf.on.event(GROUP, VERSION, kind.plural, registry=registry)(changed)
    async with asyncio.TaskGroup() as tasks:
        reconciling = tasks.create_task(reconciler.run())
        await kopf.operator(
            registry=registry,
            settings=options,
            standalone=True,
            namespaces=[settings.operator_namespace],
            liveness_endpoint=str(settings.operator_probe_url or "") or None,
        )
        reconciling.cancel()
