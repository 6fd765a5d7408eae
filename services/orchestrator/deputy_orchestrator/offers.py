"""The models that a caller may ask for."""

from contextlib import suppress

from deputy.agents.personas import Agent
from deputy.faults import Problem
from deputy.identity import Caller, Tier
from deputy.messages.agents import ListAgents
from deputy.messages.runs import ASSISTANT, GetOffer, Model, Offer
from deputy.messages.toolrunner import GetHolds
from deputy.workflows.endpoints import Endpoint
from deputy.workflows.findings import Invalid
from deputy.workflows.library import Library, Shelf
from deputy.workflows.survey import answering_model
from deputy.workflows.workflow import Workflow
from deputy_orchestrator.endpoints import NOT_CONFIGURED
from deputy_orchestrator.runtime import Runtime

REFUSED = Problem(
    403, "ERR_ACCESS_DENIED", "You have no access to this model.", "model", "ERR_NO_ACCESS_TO_MODEL"
)
NEEDS_KEY = Problem(
    403,
    "ERR_API_KEY_REQUIRED",
    "This model encrypts what is said with the caller's API key. Send one, and not a login token.",
    "model",
)


async def get_offer(runtime: Runtime, question: GetOffer) -> Offer:
    caller = question.caller
    return await offer_to(
        caller, await runtime.libraries.get((caller.environment, caller.definitions)), runtime
    )


async def offer_to(caller: Caller, library: Library, runtime: Runtime) -> Offer:
    models: list[Model] = []
    for shelf in map(library.shelf, library.profiles):
        flows: dict[str, Workflow | None] = {
            f"{shelf.name}:{flow}": shelf.shared_workflow(flow) for flow in shelf.shared_workflows
        }
        if shelf.routes or shelf.has_own_workflow:
            flows[shelf.name] = shelf.own_workflow() if shelf.has_own_workflow else None
        in_profile = await may_use(caller, shelf.profile.access, runtime)
        is_keyed = shelf.profile.encryptUsingApiKey
        lacks = NEEDS_KEY if is_keyed and not caller.has_key else None
        for name, workflow in flows.items():
            allowed = in_profile and await may_use(caller, workflow.access if workflow else None, runtime)
            is_listed = allowed and (name != shelf.name or len(flows) == 1)
            refusal = lacks if allowed else REFUSED
            models.append(
                Model(name, is_listed, refusal, _context(shelf, workflow), is_keyed, is_workflow=True)
            )
    is_set_up = runtime.endpoints.default is not None
    for name, refusal in (await _agents(caller, library, runtime)).items():
        declared = library.declared.get(Agent, name)
        has_model = is_set_up or bool(declared and (declared.model.endpoint or declared.model.model))
        is_listed = not refusal and (has_model or (name == ASSISTANT and not models))
        models.append(Model(name, is_listed, refusal or (None if has_model else NOT_CONFIGURED)))
    embedders = [*await embedders_for(caller, library, runtime)]
    return Offer({model.name.lower(): model for model in models}, library.profiles, embedders)


async def _agents(caller: Caller, library: Library, runtime: Runtime) -> dict[str, Problem | None]:
    if caller.tier < Tier.REGULAR:
        return {}
    if caller.only_delegates or caller.credential.is_guest:  # a list for nobody in particular
        declared = (
            a.name for a in library.declared.all(Agent) if a.active and not (a.access or a.permissions)
        )
        return dict.fromkeys([ASSISTANT, *declared])
    return await runtime.bus.ask(ListAgents(caller.credential))


async def may_use(caller: Caller, access: list[str] | None, runtime: Runtime) -> bool:
    """`access` lists usernames, and permissions as APP/PERMISSION."""
    if access is None or caller.tier is Tier.SUPER:
        return True
    if caller.tier < Tier.REGULAR:
        return False
    if not any("/" in who for who in access):
        return caller.username in access
    holds = await runtime.bus.ask(GetHolds(caller.credential))
    return holds is None or not holds.isdisjoint(access)


async def embedders_for(
    caller: Caller, library: Library, runtime: Runtime
) -> dict[str, tuple[Shelf, Endpoint]]:
    found: dict[str, tuple[Shelf, Endpoint]] = {}
    for shelf in map(library.shelf, library.profiles):
        if await may_use(caller, shelf.profile.access, runtime):
            for name in library.folder.names_in(shelf.endpoints):
                with suppress(Invalid):  # one that no workflow uses may be broken
                    if (
                        shelf.api_type((endpoint := shelf.endpoint(name)).apiTypeConfigFileName).family
                        == "embed"
                    ):
                        found.setdefault(name, (shelf, endpoint))
    return found


def _context(shelf: Shelf, workflow: Workflow | None) -> int | None:
    model = answering_model(shelf, workflow) if workflow else None
    return shelf.endpoint(model.endpointName).maxContextTokenSize if model and model.endpointName else None
