"""JSON Schemas of the definition files, for editors."""

import operator
from functools import reduce

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from deputy.agents.actions import Action
from deputy.agents.kinds import ACTIONS
from deputy.agents.kinds import KINDS as DECLARED
from deputy.faults import Json
from deputy.workflows.check import KINDS
from deputy.workflows.workflow import node_types

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


class _AsFilesAreRead(GenerateJsonSchema):
    ignored_warning_kinds = {"non-serializable-default", "skipped-choice"}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["integer", "string"]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        made = super().model_schema(schema)
        free = dict.fromkeys(("$schema", "type", *getattr(schema["cls"], "inert", ())), True)
        keys = free | made["properties"]
        return made | {"properties": keys, "additionalProperties": {"type": "null"}}


def schemas() -> dict[str, Json]:
    """By the folder that each describes."""
    made = {folder: _schema(kind) for folder, kind in KINDS.items() if kind != Json}
    made |= {kind.folder: _declared(kind) for kind in DECLARED.values()}
    return {
        folder: {"$schema": _DIALECT} | schema
        for folder, schema in (made | {"Workflows": _workflow()}).items()
    }


def _schema(kind: type) -> Json:
    return TypeAdapter(kind).json_schema(schema_generator=_AsFilesAreRead)


def _declared(kind: type) -> Json:
    variants = [*ACTIONS.values()] if kind is Action else [kind]
    schema = TypeAdapter(reduce(operator.or_, variants)).json_schema()
    for variant in variants:
        schema.get("$defs", {}).get(variant.__name__, schema)["properties"]["$schema"] = True
    return schema


def _workflow() -> Json:
    definitions: Json = {}
    cases: list[Json] = []
    for name, kind in node_types().items():
        definitions[name] = schema = _schema(kind)
        definitions |= schema.pop("$defs", {})
        is_named = {
            "properties": {"type": {"const": name}},
            "required": [] if name == "Standard" else ["type"],
        }
        cases.append({"if": is_named, "then": {"$ref": f"#/$defs/{name}"}})
    node = {"type": "object", "properties": {"type": {"enum": sorted(node_types())}}, "allOf": cases}
    nodes = {"$ref": "#/$defs/nodes"}
    access = {"type": "array", "items": {"type": "string"}}
    return {
        "if": {"type": "array"},
        "then": nodes,
        "else": {"type": "object", "properties": {"nodes": nodes, "access": access}, "required": ["nodes"]},
        "$defs": definitions | {"nodes": {"type": "array", "items": node}},
    }
