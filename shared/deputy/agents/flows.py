"""A workflow with typed inputs, which an agent can call as a tool."""

from functools import cached_property
from typing import Any, Literal

from pydantic import field_validator

from deputy.agents.base import Declaration, Permissions, Value, Values
from deputy.faults import Json
from deputy.workflows.workflow import Workflow, read_workflow

_HARMLESS = {
    *("Standard", "Agent", "Tool", "StaticResponse", "StringConcatenator", "JsonExtractor"),
    *("TagTextExtractor", "DelimitedChunker", "ArithmeticProcessor", "Conditional"),
}


class Flow(Declaration):
    kind, folder = "flow", "Flows"

    type: Literal["manual"] = "manual"
    inputs: Values = []
    nodes: list[Json]
    permissions: Permissions = []

    @field_validator("inputs", mode="before", json_schema_input_type=list[Value] | dict[str, Json])
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        if isinstance(given, dict) and all(isinstance(value, dict) for value in given.values()):
            return [value | {"name": name} for name, value in given.items()]
        return given

    @cached_property
    def workflow(self) -> Workflow:
        return read_workflow(f"{self.folder}/{self.name}", self.nodes)

    @property
    def privilege(self) -> str | None:
        for node in self.workflow.nodes:
            if (kind := type(node).__name__) not in _HARMLESS or node.jinja2:
                return "it has a Jinja template" if node.jinja2 else f"it has a {kind} node"
        return None
