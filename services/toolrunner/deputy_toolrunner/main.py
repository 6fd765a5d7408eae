import asyncio
from functools import partial

from deputy.faults import Problem
from deputy.identity import Caller
from deputy.messages import toolrunner as messages
from deputy.messages.agents import ChooseAgent, Chosen, GetKit, Kit, ListAgents
from deputy.messages.privacy import EraseEnvironment, ExportUser, UserErased
from deputy.mongo import open_database, patient
from deputy.sealing import Keyring
from deputy.service import Service
from deputy.settings import ToolrunnerSettings
from deputy.tasks import Tasks
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner import metrics, outbox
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

    async def hold_calls(request: messages.HoldCalls) -> messages.Plan | None:
        return await hold(ledger, request, await executor.identify(request.origin.credential))

    async def resume_plan(request: messages.ResumePlan) -> messages.Resumed:
        return await resume(ledger, request, await executor.identify(request.origin.credential))

    async def get_definitions(request: messages.GetDefinitions) -> Snapshot:
        return await store.load(ledger, request.environment, request.digest)

    async def list_agents(request: ListAgents) -> dict[str, Problem | None]:
        return await kits.list_agents(ledger, await executor.identify(request.credential))

    async def get_kit(request: GetKit) -> Kit:
        return await kits.get_kit(ledger, request, await executor.identify(request.credential))

    async def choose_agent(request: ChooseAgent) -> Chosen:
        return await ambient.choose_agent(ledger, request, await executor.identify(request.credential))

    await bus.serve(ChooseAgent, patient(choose_agent))
    await bus.serve(ListAgents, patient(list_agents))
    await bus.serve(GetKit, patient(get_kit))
    await bus.serve(messages.GetDefinitions, patient(get_definitions))
    await bus.serve(messages.SetDefinitions, patient(partial(set_from_host, ledger)))
    await bus.serve(messages.GetCatalog, get_catalog)
    await bus.serve(messages.GetSignatures, get_signatures)
    await bus.serve(messages.LendKey, patient(lend_key))
    await bus.serve(messages.Identify, patient(identify))
    await bus.serve(messages.GetPrincipal, patient(partial(get_principal, ledger)))
    await bus.serve(messages.GetRules, patient(partial(get_rules, ledger)))
    await bus.serve(messages.Perform, patient(executor.perform))
    await bus.serve(messages.RunCalls, patient(executor.run_calls))
    await bus.serve(messages.RunStep, patient(executor.run_step))
    await bus.serve(messages.HoldCalls, patient(hold_calls))
    await bus.serve(messages.ResumePlan, patient(resume_plan))
    await bus.serve(messages.NoteFlow, patient(partial(note_flow, ledger)))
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
