"""Which agent answers in an app, and what a chat panel can show of it."""

import msgspec
from pydantic import ConfigDict

from deputy.agents.personas import Agent, App, Skill
from deputy.faults import Json
from deputy.identity import Caller, Tier
from deputy.messages.agents import ChooseAgent, Chosen, GetKit, Tool
from deputy.messages.runs import ASSISTANT
from deputy.shapes import Named, page
from deputy.workflows.library import Library
from deputy_toolrunner.agents.kits import (
    active_skills,
    agent_named,
    agents_in,
    get_kit,
    refusal,
    usable_agent,
)
from deputy_toolrunner.agents.toolbox import toolbox_of
from deputy_toolrunner.arguments import Arguments, Name
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.rights import Rights, rights_of

PATH = "/api/v1/ai"
_ABOUT: Json = {"name": str, "label": str, "description": str}
_AGENT = Named("Agent", _ABOUT | {"role": str, "avatar": str | None})
_SKILL = Named("Skill", _ABOUT | {"triggerPhrases": [str]})
_APP = Named("App", _ABOUT | {"defaultAgent": str | None, "objects": [str], "isDefault": bool})
_TOOL = Named("Tool", {"name": str, "description": str, "parameters": Json, "readOnly": bool})
_ASSISTANT = {"agent": _AGENT, "skills": [_SKILL], "context": Json}


class Place(Arguments):
    """Every argument but `agent` is a key of the context."""

    model_config = ConfigDict(extra="allow")

    agent: Name | None = None
    appName: Name | None = None


async def choose_agent(ledger: Ledger, request: ChooseAgent, caller: Caller) -> Chosen:
    rights = await rights_of(caller, ledger.directory(caller.environment))
    agent, app = choose(await library_of(ledger, caller), rights, ledger, request.app, request.agent)
    return Chosen(agent.name, app)


def choose(
    library: Library, rights: Rights, ledger: Ledger, app_name: str | None, name: str | None
) -> tuple[Agent, str | None]:
    """Also gives the app's name, which is the default one's if none was given."""
    app = next((a for a in _apps(library, rights) if (a.name == app_name if app_name else a.isDefault)), None)
    if name is None:
        wanted = [*([app.defaultAgent] if app else []), *library.declared.names(Agent)]
        found = (agent_named(library, name) for name in wanted)
        name = next(
            (agent.name for agent in found if agent and not refusal(agent, rights, ledger)), ASSISTANT
        )
    return usable_agent(library, name, rights, ledger), app.name if app else app_name


@operation(f"GET {PATH}/agents", Tier.REGULAR, logged=False, answers=page(_AGENT))
async def list_agents(_: Arguments, context: Context) -> Json:
    """List the agents that the caller can chat with."""
    rights, agents = await context.rights(), agents_in(await library_of(context.ledger, context.caller))
    reachable = (agent for agent in agents if not refusal(agent, rights, context.ledger))
    return _listed([*map(_agent_view, sorted(reachable, key=lambda agent: agent.name))])


@operation(f"GET {PATH}/apps", Tier.REGULAR, logged=False, answers=page(_APP))
async def list_apps(_: Arguments, context: Context) -> Json:
    """List the apps that the caller can use."""
    apps = _apps(await library_of(context.ledger, context.caller), await context.rights())
    return _listed([app.model_dump(exclude={"active", "requiredPermissions"}) for app in apps])


@operation(f"GET {PATH}/assistant", Tier.REGULAR, logged=False, answers=_ASSISTANT)
async def get_assistant(args: Place, context: Context) -> Json:
    """Show the agent that would answer in a context, and its active skills."""
    agent, skills, place = await _resolve(args, context)
    return {"agent": _agent_view(agent), "skills": [*map(_skill_view, skills)], "context": place}


@operation(f"GET {PATH}/assistant/skills", Tier.REGULAR, logged=False, answers=page(_SKILL))
async def list_assistant_skills(args: Place, context: Context) -> Json:
    """List the skills that are active in a context, with their trigger phrases."""
    _, skills, _ = await _resolve(args, context)
    return _listed([*map(_skill_view, skills)])


@operation(f"GET {PATH}/tools", Tier.REGULAR, logged=False, answers=page(_TOOL))
async def list_tools(args: Place, context: Context) -> Json:
    """List the tools that the caller may use, or with an agent or a context, those that a turn would get."""
    caller, rights = context.caller, await context.rights()
    if args.given():
        agent, _, place = await _resolve(args, context)
        question = GetKit(caller.credential, caller.definitions, agent.name, msgspec.json.encode(place))
        tools = (await get_kit(context.ledger, question, caller)).tools
    else:
        toolbox = await toolbox_of(context.ledger, caller)
        await toolbox.attached.discover(["*"], context)
        tools = [op.tool for op in toolbox.matching("*") if op.is_open_to(rights)]
    return _listed([*map(_tool_view, tools)])


async def _resolve(args: Place, context: Context) -> tuple[Agent, list[Skill], Json]:
    library, rights = await library_of(context.ledger, context.caller), await context.rights()
    agent, app = choose(library, rights, context.ledger, args.appName, args.agent)
    place = args.given("agent") | ({"appName": app} if app else {})
    return agent, active_skills(agent, library, rights, place), place


def _apps(library: Library, rights: Rights) -> list[App]:
    return [
        app for app in library.declared.all(App) if app.active and not rights.lacking(app.requiredPermissions)
    ]


def _agent_view(agent: Agent) -> Json:
    return agent.model_dump(include={*_AGENT.shape})


def _skill_view(skill: Skill) -> Json:
    return skill.model_dump(include={*_SKILL.shape})


def _tool_view(tool: Tool) -> Json:
    return msgspec.json.decode(tool.definition, type=Json) | {"readOnly": tool.only_reads}


def _listed(items: list[Json]) -> Json:
    return {"items": items, "total": len(items)}
