"""The assistant and the Builder. They are ordinary agents, made of ordinary skills."""

from functools import cache

from deputy.agents.kinds import BUILT_IN_SURFACES
from deputy.agents.personas import Agent, Skill
from deputy_toolrunner.operation import OPERATIONS
from deputy_toolrunner.rights import AUTHOR

_ASSISTANT = """\
You are Deputy, an assistant for access control. You act as the signed-in user, through tools.
Answer briefly, in the user's language. Use Markdown tables for lists and Mermaid for diagrams."""
_ACCESS_CONTROL = """\
An application has permissions. Roles bundle them, users are granted roles or single permissions, \
resources say which permission a URL needs, and categories group permissions.
- Get facts from tools. Never guess them.
- To change or delete something, call the tool. Do not ask first: the server has risky calls confirmed.
- Look up ids that you do not know. Ask the user only for what no tool can tell you.
- If a call fails, correct it or explain the error. Do not send it again unchanged."""
_RECORDS = """\
Records are the user's business data. Read them with the query tools, and never guess a field or an id."""
_BUILDER = """\
You are Deputy's Builder. You turn a request into definitions: \
objects, actions, queries, flows, skills, agents and apps."""
_BUILDING = """\
- Call describe_metadata to see a kind's keys, and list_metadata to see what exists, before you write.
- Make every change of one request in a single reply, objects first, so that they are approved as one plan.
- An agent has skills, and a skill has tools: action_NAME, query_NAME, flow_NAME or search_knowledge.
- If a definition is refused, correct it from the error and send all the calls again.
- Do not ask before you call: the server shows a human the changes, and nothing is live until they approve."""
_SKILLS = {
    "access_control": ("Access control", _ACCESS_CONTROL),
    "records": ("Reading records", _RECORDS),
    "building": ("Building", _BUILDING),
}
AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            name="assistant",
            label="Assistant",
            role="Access control assistant",
            instructions=_ASSISTANT,
            skills=["access_control"],
        ),
        Agent(
            name="builder",
            label="Builder",
            role="Makes agents, skills and tools",
            instructions=_BUILDER,
            skills=["building", "records"],
            surface="build",
            permissions=[AUTHOR],
        ),
    )
}


@cache
def skills() -> dict[str, Skill]:
    # A fixed order, with each tier's tools leading the next one's, lets models reuse their prompt cache.
    tools = sorted((op for op in OPERATIONS.values() if op.is_tool), key=lambda op: (op.needs, op.name))
    return {
        name: Skill.model_validate(
            {"name": name, "label": label, "instructions": instructions, "surface": BUILT_IN_SURFACES[name]}
            | {"tools": [tool.name for tool in tools if tool.skill == name]}
        )
        for name, (label, instructions) in _SKILLS.items()
    }
