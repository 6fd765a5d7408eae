"""Agents, the skills that they are made of, and the apps that choose one."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from deputy.agents.base import Declaration, Identifier, Line, Permissions, Prose, Strict
from deputy.faults import Json
from deputy.providers import ProviderName
from deputy.workflows.agent_memory import AgentMemory
from deputy.workflows.config import unknown_keys

Pattern = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}\*?$")]  # a tool's name, or its start and *
_PREFIXES = {"action": "action_", "flow": "flow_", "query": "query_"}


class Condition(Strict):
    field: Line
    operator: Literal["eq", "neq", "in", "not_in", "contains"] = "eq"
    value: Any

    @model_validator(mode="after")
    def _has_a_list(self) -> "Condition":
        if self.operator in ("in", "not_in") and not isinstance(self.value, list):
            raise ValueError(f"needs a list as the value for {self.operator}")
        return self

    def holds(self, context: Json) -> bool:
        if (found := context.get(self.field)) is None:
            return self.operator in ("neq", "not_in")
        wanted = self.value if isinstance(self.value, list) else [self.value]
        if self.operator == "contains":
            if isinstance(found, str):
                return all(str(part) in found for part in wanted)
            return isinstance(found, list) and all(part in found for part in wanted)
        # A user has several roles, and any of them counts.
        values = found if self.field == "userRole" else [found]
        matches = any(value in (wanted if self.operator.endswith("in") else [self.value]) for value in values)
        return matches == (self.operator in ("eq", "in"))


class Skill(Declaration):
    kind, folder = "skill", "Skills"

    tools: list[Pattern]
    instructions: Prose = ""
    triggerConditions: list[Condition] = []
    triggerPhrases: list[Line] = []
    permissions: Permissions = []
    active: bool = True
    surface: Literal["ask", "build", "both"] = "ask"


class KnowledgeUse(Strict):
    indexes: list[Line] = []
    topics: list[Line] = []


class ModelChoice(Strict):
    provider: ProviderName | Literal["local"] | None = None  # `local`, or none, is the default one
    model: Line | None = None
    endpoint: Line | None = None  # a file in Endpoints/, in place of both
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    maxTokens: Annotated[int, Field(ge=1)] | None = None
    topP: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _names_one_model(self) -> "ModelChoice":
        if self.endpoint and self.model_fields_set & {"provider", "model", "temperature", "topP"}:
            raise ValueError("has an endpoint, whose file sets the model and its sampling")
        if self.provider not in (None, "local") and not self.model:
            raise ValueError("needs a model for that provider")
        return self


class ToolReference(Strict):
    type: Literal["action", "flow", "query", "vector_search"]
    name: Identifier

    @property
    def tool(self) -> str:
        return _PREFIXES[self.type] + self.name if self.type in _PREFIXES else "search_knowledge"


class Planning(Strict):
    maxIterations: Annotated[int, Field(ge=1, le=100)] = 10


class Guardrails(Strict):
    maxTokensPerInvocation: Annotated[int, Field(ge=1)] | None = None
    maxExecutionTimeSec: Annotated[float, Field(gt=0)] | None = None


class Agent(Declaration):
    kind, folder = "agent", "Agents"

    role: Line
    instructions: Prose
    skills: list[Identifier] = []
    tools: list[ToolReference] = []
    knowledge: KnowledgeUse = KnowledgeUse()
    model: ModelChoice = ModelChoice()
    memory: AgentMemory = AgentMemory()
    active: bool = True
    permissions: Permissions = []  # the caller must hold them all
    access: list[Line] = []  # and, if there are any, be one of these: a username, a user id or a role
    surface: Literal["ask", "build"] = "ask"
    planning: Planning = Planning()
    guardrails: Guardrails = Guardrails()
    avatar: Line | None = None

    @property
    def indexes(self) -> list[str]:
        return [*self.knowledge.indexes, *(tool.name for tool in self.tools if tool.type == "vector_search")]

    @model_validator(mode="after")
    def _knows_every_memory_key(self) -> "Agent":
        for key, _ in unknown_keys(self.memory, "memory."):
            raise ValueError(f"has {key}, which is unknown")
        return self


class App(Declaration):
    kind, folder = "app", "Apps"

    defaultAgent: Identifier | None = None
    objects: list[Identifier] = []
    requiredPermissions: Permissions = []
    active: bool = True
    isDefault: bool = False
