"""What is wrong with a folder's declarations, taken together."""

from collections.abc import Iterator

from deputy.agents.actions import Action
from deputy.agents.base import Declaration
from deputy.agents.declarations import Declarations
from deputy.agents.fitting import misfits
from deputy.agents.flows import Flow
from deputy.agents.kinds import BUILT_IN, BUILT_IN_SURFACES, KINDS, declared_in
from deputy.agents.objects import Object
from deputy.agents.personas import Agent, App, Skill
from deputy.agents.queries import Query
from deputy.workflows.findings import Finding, suggestion
from deputy.workflows.folder import Folder

LACKS = "This folder has no"
_TOOL_KINDS: dict[str, type[Declaration]] = {"action": Action, "query": Query, "flow": Flow}
Reference = tuple[str, type[Declaration], str | None]  # a field, and what it names


def check_declarations(folder: Folder) -> tuple[list[Finding], list[tuple[str, Declaration]]]:
    """Also gives the sound ones, with their files. A missing name may be defined elsewhere, so it warns."""
    found, findings = declared_in(folder)
    declared, sound = Declarations({id: one.body for id, one in found.items()}), []
    for id, one in found.items():
        kind, _, name = id.partition("/")
        file, declaration = one.file or id, declared.get(KINDS[kind], name)
        assert declaration
        sound.append((file, declaration))
        for field, wanted, other in _references(declaration):
            if other and f"{wanted.kind}/{other}" not in found and f"{wanted.kind}/{other}" not in BUILT_IN:
                message = f"{LACKS} {wanted.kind} {other!r}.{suggestion(other, declared.names(wanted))}"
                findings.append(Finding(file, field, message, is_error=False))
        if isinstance(declaration, Action | Query):
            findings += misfits(declaration, declared.get(Object, declaration.objectName), file)
        if isinstance(declaration, Agent):
            skills = filter(None, (declared.get(Skill, name) for name in declaration.skills))
            if not declaration.indexes and any("search_knowledge" in skill.tools for skill in skills):
                message = "It has search_knowledge but no index, so it will find nothing."
                findings.append(Finding(file, "knowledge.indexes", message, is_error=False))
            findings += unsuited_skills(declaration, declared, file)
    return findings, sound


def unsuited_skills(agent: Agent, declared: Declarations, file: str) -> Iterator[Finding]:
    """Those that could never be active. For a built-in one it is a warning, so that older folders load."""
    for name in agent.skills:
        skill = declared.get(Skill, name)
        if (surface := skill.surface if skill else BUILT_IN_SURFACES.get(name)) not in (
            None,
            agent.surface,
            "both",
        ):
            message = (
                f"{name!r} is for {surface!r} agents, and the surface of {agent.name!r} is {agent.surface!r}."
            )
            yield Finding(file, "skills", message, is_error=bool(skill))


def _references(declaration: Declaration) -> Iterator[Reference]:
    tools: list[str] = []
    if isinstance(declaration, Agent):
        yield from (("skills", Skill, name) for name in declaration.skills)
        tools = [tool.tool for tool in declaration.tools]
    elif isinstance(declaration, Skill):
        tools = declaration.tools
    elif isinstance(declaration, App):
        yield "defaultAgent", Agent, declaration.defaultAgent
        yield from (("objects", Object, name) for name in declaration.objects)
    elif isinstance(declaration, Action | Query):
        yield "objectName", Object, declaration.objectName
    elif isinstance(declaration, Object):
        yield from (
            (f"fields[{field.name}].reference", Object, field.reference) for field in declaration.fields
        )
    for prefix, _, name in (tool.partition("_") for tool in tools if not tool.endswith("*")):
        if prefix in _TOOL_KINDS and f"{prefix}_{name}" != "query_records":
            yield "tools", _TOOL_KINDS[prefix], name
