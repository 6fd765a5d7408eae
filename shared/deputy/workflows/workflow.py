"""A workflow file: its nodes, its own variables, and which nodes must wait for which."""

import json
import pkgutil
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from deputy.faults import Json
from deputy.workflows.config import Profile
from deputy.workflows.findings import Finding, Invalid, findings_of, suggestion
from deputy.workflows.node import NODE_TYPES, Node
from deputy.workflows.templates import templates_in

_OUTPUT = re.compile(r"agent(\d+|{)")


@dataclass(eq=False)
class Workflow:
    file: str
    nodes: list[Node]
    variables: Json = field(default_factory=dict)
    access: list[str] | None = None

    @cached_property
    def responder(self) -> int:
        flags = (node.returnToUser if node.is_responder is None else node.is_responder for node in self.nodes)
        return next((position for position, flag in enumerate(flags) if flag), len(self.nodes) - 1)

    @cached_property
    def shows_times(self) -> bool:
        return any(getattr(node, "addDiscussionIdTimestampsForLLM", False) for node in self.nodes)

    def early_value(self, name: str, inputs: Json, profile: Profile) -> object:
        """What is known before any node has run."""
        return inputs.get(name, self.variables.get(name, profile.userWideWorkflowVariables.get(name)))

    def reads(self, position: int, more_variables: Json) -> set[int]:
        """The earlier nodes whose outputs this one may use, directly or through a variable."""
        text = " ".join(template.source for template in templates_in(self.nodes[position]))
        text += json.dumps([v for name, v in (more_variables | self.variables).items() if name in text])
        found = _OUTPUT.findall(text)
        return {n for n in range(position) if "{" in found or str(n + 1) in found}


@cache
def node_types() -> dict[str, type[Node]]:
    package = import_module("deputy.workflows.nodes")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return NODE_TYPES


def read_workflow(file: str, content: Any) -> Workflow:
    variables = dict(content) if isinstance(content, dict) else {"nodes": content}
    listed, access = variables.pop("nodes", None), variables.pop("access", None)
    if not isinstance(listed, list):
        raise Invalid(Finding(file, "", "A workflow is a list of nodes, or an object with one as 'nodes'."))
    nodes, findings = [], []
    if not (access is None or (isinstance(access, list) and all(isinstance(who, str) for who in access))):
        findings.append(Finding(file, "access", "It should be a list of usernames and APP/PERMISSION pairs."))
    for position, given in enumerate(listed):
        try:
            nodes.append(read_node(file, position, given))
        except Invalid as invalid:
            findings += invalid.findings
    if findings:
        raise Invalid(*findings)
    return Workflow(file, nodes, variables, access)


def read_node(file: str, position: int, given: Any) -> Node:
    place, kinds = f"nodes[{position}]", node_types()
    if not isinstance(given, dict):
        raise Invalid(Finding(file, place, "A node is an object."))
    name = str(given.get("type") or "Standard").strip()
    if not (kind := next((kinds[known] for known in kinds if known.lower() == name.lower()), None)):
        raise Invalid(
            Finding(file, f"{place}.type", f"There is no node type {name!r}.{suggestion(name, kinds)}")
        )
    try:
        return kind.model_validate({key: value for key, value in given.items() if key != "type"})
    except ValidationError as error:
        raise Invalid(*findings_of(error, file, place)) from None
