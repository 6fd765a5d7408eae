import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from deputy.identity import Caller
from deputy.messages import toolrunner as messages
from deputy.messages.agents import ChooseAgent, GetKit, ListAgents
from deputy.messages.privacy import EraseEnvironment, ExportUser, UserErased
from deputy.mongo import open_database, patient
from deputy.sealing import Keyring
from deputy.service import Service
from deputy.settings import ToolrunnerSettings
from deputy.tasks import Tasks
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner import metrics, outbox
from deputy_toolrunner.access_lists import holds_of
from deputy_toolrunner.agents import ambient, kits
from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.definitions import store
from deputy_toolrunner.definitions.applying import set_from_host
from deputy_toolrunner.executor import Executor
from deputy_toolrunner.gate.carrying_out import carry_out_abandoned
from deputy_toolrunner.gate.deciding import expire_overdue, note_flow, resume
from deputy_toolrunner.gate.holding import hold
from deputy_toolrunner.gate.webhook import announce_waiting
from deputy_toolrunner.identity.environments import ensure_default, reset_root_password
from deputy_toolrunner.keystore import Keystore
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.migrations import MIGRATIONS
from deputy_toolrunner.openapi import signatures
from deputy_toolrunner.privacy import deletion, erasure, rotation
from deputy_toolrunner.privacy.export import export
from deputy_toolrunner.rbac.principals import get_principal, get_rules
from deputy_toolrunner.sign_on.accounts import oidc_settings

T = TypeVar("T")


async def start(service: Service) -> None:
    settings, bus = ToolrunnerSettings.load(), service.bus
    oidc_settings()  # a bad value stops start-up
    database = await open_database("toolrunner", MIGRATIONS)
    keystore = Keystore(database, settings)
    await keystore.start()
    await ensure_default(database, settings.root_password)
    ledger = Ledger(database, bus, Keyring(keystore.lend), settings)
    executor, catalog = Executor(ledger), build_catalog()

    async def get_catalog(_: messages.GetCatalog) -> messages.Catalog:
        return catalog

    async def get_signatures(_: messages.GetSignatures) -> messages.Signatures:
        return await asyncio.to_thread(signatures)

    async def lend_key(request: messages.LendKey) -> bytes:
        return await keystore.lend(request.scope)

    async def identify(request: messages.Identify) -> Caller:
        return await executor.identify(request.credential)

    def as_caller(handle: Callable[[Ledger, Any, Caller], Awaitable[T]]) -> Callable[[Any], Awaitable[T]]:
        async def identified(request: Any) -> T:
            credential = getattr(request, "origin", request).credential
            return await handle(ledger, request, await executor.identify(credential))

        return patient(identified)

    async def get_holds(request: messages.GetHolds) -> frozenset[str] | None:
        return await holds_of(ledger, await executor.identify(request.credential))

    async def get_definitions(request: messages.GetDefinitions) -> Snapshot:
        return await store.load(ledger, request.environment, request.digest)

    await bus.serve(ChooseAgent, as_caller(ambient.choose_agent))
    await bus.serve(ListAgents, as_caller(kits.list_agents))
    await bus.serve(GetKit, as_caller(kits.get_kit))
    await bus.serve(messages.GetDefinitions, patient(get_definitions))
    await bus.serve(messages.SetDefinitions, patient(partial(set_from_host, ledger)))
    await bus.serve(messages.GetCatalog, get_catalog)
    await bus.serve(messages.GetSignatures, get_signatures)
    await bus.serve(messages.LendKey, patient(lend_key))
    await bus.serve(messages.Identify, patient(identify))
    await bus.serve(messages.GetPrincipal, patient(partial(get_principal, ledger)))
    await bus.serve(messages.GetHolds, patient(get_holds))
    await bus.serve(messages.GetRules, patient(partial(get_rules, ledger)))
    await bus.serve(messages.Perform, patient(executor.perform))
    await bus.serve(messages.RunCalls, patient(executor.run_calls))
    await bus.serve(messages.RunStep, patient(executor.run_step))
    await bus.serve(messages.NoteFlow, patient(partial(note_flow, ledger)))
    await bus.serve(messages.HoldCalls, as_caller(hold))
    await bus.serve(messages.ResumePlan, as_caller(resume))
    await bus.serve(messages.ResetRootPassword, patient(partial(reset_root_password, ledger)))
    await bus.serve(messages.RotateMasterKey, patient(partial(rotation.rotate, ledger, keystore)))
    await bus.serve(messages.OtherMasterKey, partial(rotation.has_other, keystore), poll=True)
    await bus.serve(ExportUser, patient(partial(export, ledger)), address=service.name)
    await bus.serve(EraseEnvironment, patient(partial(deletion.erase_here, ledger)), address=service.name)
    await bus.listen(UserErased, ledger.keys.drop)

    upkeep = Tasks()
    upkeep.repeat(patient(partial(erasure.carry_on, ledger)), 1)
    upkeep.repeat(patient(partial(deletion.carry_on, ledger)), 2)
    upkeep.repeat(patient(ledger.announce_versions), 0.5)
    upkeep.repeat(patient(partial(outbox.send_abandoned, database, bus)), 2)
    upkeep.repeat(patient(partial(expire_overdue, ledger)), 2)
    upkeep.repeat(patient(partial(carry_out_abandoned, ledger)), 10)
    if settings.approval_webhook_url:
        upkeep.repeat(patient(partial(announce_waiting, ledger)), 0.5)
    service.cleanup.push_async_callback(upkeep.stop)
    service.readings.append(partial(metrics.waiting_plans, database))
    service.checks.append(partial(database.command, "ping"))
