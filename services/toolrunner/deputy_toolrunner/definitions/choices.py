"""What a definition can name, for the pickers of a form."""

from deputy.agents.personas import Agent, Skill
from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import Named
from deputy_toolrunner.agents import built_in
from deputy_toolrunner.agents.toolbox import toolbox_of
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.rights import AUTHOR

_CHOICE = Named("Choice", {"name": str, "label": str})
_CHOICES = {"agents": [_CHOICE], "skills": [_CHOICE], "tools": [_CHOICE]}


@operation("GET /api/v1/ai/choices", Tier.REGULAR, logged=False, permissions=(AUTHOR,), answers=_CHOICES)
async def list_metadata_choices(_: Arguments, context: Context) -> Json:
    """List the agents, skills and tools that a definition can name, the built-in ones last."""
    toolbox = await toolbox_of(context.ledger, context.caller)
    declared = toolbox.library.declared
    agents = [*declared.all(Agent), *built_in.AGENTS.values()]
    skills = [*declared.all(Skill), *built_in.skills().values()]
    tools = sorted(toolbox.matching("*"), key=lambda tool: tool.skill is not None)
    return {
        "agents": [{"name": agent.name, "label": agent.label} for agent in agents],
        "skills": [{"name": skill.name, "label": skill.label} for skill in skills],
        "tools": [{"name": tool.name, "label": tool.description} for tool in tools],
    }
