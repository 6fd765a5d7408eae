"""Replies that must have a shape: a forced tool call, or JSON that follows a schema."""

from dataclasses import dataclass

import msgspec

from deputy.faults import Fault, Json, bad_argument
from deputy.workflows.findings import invalid
from deputy.workflows.nodes.models import Generation
from deputy.workflows.nodes.text import unfenced
from deputy_orchestrator.endpoints.schemas import Unusable, checker
from deputy_orchestrator.models.base import DraftCall


class Unmet(Exception):
    """Why a reply does not have the shape."""


@dataclass
class Shape:
    name: str
    schema: Json

    def in_words(self) -> str:
        return f"Answer with JSON only, and no code fence. Follow this schema: {_json(self.schema)}"

    def met_by(self, text: str, calls: list[DraftCall]) -> tuple[str, list[DraftCall]]:
        """A model that calls a tool has not given its answer yet."""
        if calls:
            return "", calls
        _check(self.schema, _parsed(text), _bad_file)
        return unfenced(text), []


@dataclass
class ForcedCall:
    tools: list[Json]  # those that would do
    name = "forced_tool_call"

    @property
    def schema(self) -> Json:
        """For a server that can be held to one, in place of the tools."""
        calls, shared = [], dict[str, Json]()
        for tool in self.tools:
            parameters = _parameters(tool)
            for key in parameters.keys() & {"$defs", "definitions"}:  # references start at the root
                shared[key] = shared.get(key, {}) | parameters[key]
            properties = {"name": {"const": tool["name"]}, "arguments": parameters}
            calls.append({"type": "object", "properties": properties, "required": ["name", "arguments"]})
        return (calls[0] if len(calls) == 1 else {"anyOf": calls}) | shared

    def in_words(self) -> str:
        return f"Reply by calling {' or '.join(tool['name'] for tool in self.tools)}."

    def described(self) -> str:
        request = 'Call one of these tools, by answering only with {"name": ..., "arguments": {...}}.'
        return "\n".join((request, *map(_json, self.tools)))

    def met_by(self, text: str, calls: list[DraftCall]) -> tuple[str, list[DraftCall]]:
        if not calls:
            try:
                written = msgspec.convert(_parsed(text), _Written)
            except (Unmet, msgspec.ValidationError):
                raise Unmet("it is not a tool call") from None
            calls = [DraftCall(written.name, [_json(written.arguments)])]
        tools = {tool["name"].lower(): tool for tool in self.tools} | {t["name"]: t for t in self.tools}
        for call in calls:
            if not (tool := tools.get(call.name) or tools.get(call.name.lower())):
                raise Unmet(f"it calls {call.name[:100]!r}, which was not asked for")
            call.name, arguments = tool["name"], _parsed("".join(call.arguments) or "{}")
            _check(_parameters(tool), arguments, _bad_tool)
        return "", calls


class _Written(msgspec.Struct):
    name: str
    arguments: Json = {}


Demand = Shape | ForcedCall


def demand_of(call: Generation) -> Demand | None:
    file, choice = call.node.structuredOutputFile, call.tool_choice
    if not call.tools or choice in (None, "auto", "none"):
        if not file:
            return None
        checker(_json(call.shelf.schema(file)), _bad_file)
        return Shape(file, call.shelf.schema(file))
    if file:
        raise bad_argument("tool_choice", "a call cannot be forced from a node with a structuredOutputFile")
    match choice:
        case "required":
            tools = [*call.tools]
        case {"function": {"name": name}}:
            tools = [tool for tool in call.tools if tool["name"] == name]
        case _:
            tools = []
    if not tools:
        raise bad_argument("tool_choice", "it must be auto, none or required, or name one of the tools")
    for tool in tools:
        checker(_json(_parameters(tool)), _bad_tool)
    return ForcedCall(tools)


def _parameters(tool: Json) -> Json:
    return tool.get("parameters") or {"type": "object"}


def _bad_file(cause: str) -> Fault:
    return invalid(cause, "structuredOutputFile")


def _bad_tool(cause: str) -> Fault:
    return bad_argument("tools", cause)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _parsed(text: str) -> object:
    try:
        return msgspec.json.decode(unfenced(text))
    except (msgspec.DecodeError, RecursionError):
        raise Unmet("it is not JSON") from None


def _check(schema: Json, value: object, unusable: Unusable) -> None:
    if cause := checker(_json(schema), unusable)(value):
        raise Unmet(cause)
