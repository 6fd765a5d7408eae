"""Resource definitions from Deputy's models. `python -m deputy_operator.crds DIR` writes them."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from deputy.faults import Json
from deputy.workflows.schemas import schemas
from deputy.workflows.workflow import node_types
from deputy_operator.kinds import GROUP, KINDS, VERSION, Kind
from deputy_operator.yaml_text import as_yaml

# Kubernetes drops a key that a schema does not know. With this it stays, and the operator reports it.
KEEP = {"x-kubernetes-preserve-unknown-fields": True}
_ANYTHING = KEEP | {"nullable": True}
_COPIED = ("type", "description", "enum", "pattern", "minLength", "maxLength", "minItems", "maxItems")
_HEADER = "# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.\n"
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer", "format": "int64"}
_CONDITION = dict.fromkeys(("type", "status", "reason", "message"), _TEXT) | {
    "observedGeneration": _NUMBER,
    "lastTransitionTime": _TEXT | {"format": "date-time"},
}
_STATUS = {
    "observedGeneration": _NUMBER,
    "conditions": {"type": "array", "items": {"type": "object", "properties": _CONDITION}},
}
_READY = '.status.conditions[?(@.type=="Ready")]'
_COLUMNS = [
    {"name": "Ready", "type": "string", "jsonPath": f"{_READY}.status"},
    {"name": "Reason", "type": "string", "jsonPath": f"{_READY}.reason"},
    {"name": "Message", "type": "string", "jsonPath": f"{_READY}.message", "priority": 1},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
]
_file_schemas = cache(schemas)


def files() -> dict[str, str]:
    return {f"{kind.plural}.yaml": _HEADER + as_yaml(_definition(kind)) for kind in KINDS}


def _definition(kind: Kind) -> Json:
    parts = {"spec": spec_schema(kind), "status": {"type": "object", "properties": _STATUS}}
    about = f"A file in {kind.folder}/" if kind.folder else "Any other file"
    schema = {"type": "object", "description": f"{about} of Deputy's definitions.", "required": ["spec"]}
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": _COLUMNS,
        "schema": {"openAPIV3Schema": schema | KEEP | {"properties": parts}},
    }
    names = {
        "kind": kind.name,
        "plural": kind.plural,
        "singular": kind.name.lower(),
        "categories": ["deputy"],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


@cache
def spec_schema(kind: Kind) -> Json:
    source = kind.shape.model_json_schema() if kind.shape else _file_schemas()[kind.folder]
    schema = _structural(source, source.get("$defs", {}))
    default = kind.name_of("NAME") + (", with _ for each -" if kind.is_declared else "")
    about = {"description": f"Its name in Deputy. For a resource called NAME, the default is {default}."}
    properties = {"name": _TEXT} | schema["properties"]
    properties["name"] = properties["name"] | about
    if "nodes" in properties:
        properties["nodes"] = {"type": "array", "items": _node()}
    required = [key for key in schema.pop("required", ()) if key != "name"]
    schema.pop("description", None)
    return schema | {"properties": properties} | ({"required": required} if required else {})


def _node() -> Json:
    known = _file_schemas()["Workflows"]["$defs"]
    node = _either([_structural(known[name], known) for name in sorted(node_types())])
    node["properties"]["type"] = _TEXT | {"enum": sorted(node_types())}
    return node


def _structural(schema: Any, known: Json, within: tuple[str, ...] = ()) -> Json:
    """Kubernetes allows no references and no choice of types. What it cannot check, Deputy does."""
    if not isinstance(schema, dict) or schema.get("$ref") in within:
        return dict(_ANYTHING)
    if reference := schema.get("$ref"):
        return _structural(known[reference.rpartition("/")[2]], known, (*within, reference))
    made = {key: schema[key] for key in _COPIED if key in schema}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _either([_structural(one, known, within) for one in choices if one != {"type": "null"}]) | made
    if not isinstance(schema.get("type"), str):
        return dict(_ANYTHING)
    made |= {key: schema[key] for key in ("minimum", "maximum") if key in schema}
    made |= {"enum": [schema["const"]]} if "const" in schema else {}
    made |= {"format": "byte"} if schema.get("format") == "byte" else {}
    if schema["type"] == "array":
        made["items"] = _structural(schema.get("items"), known, within)
    elif schema["type"] == "object":
        given = {key: one for key, one in schema.get("properties", {}).items() if key != "$schema"}
        made |= KEEP | ({"required": schema["required"]} if schema.get("required") else {})
        if given:
            made["properties"] = {key: _structural(one, known, within) for key, one in given.items()}
    return made


def _either(choices: list[Json]) -> Json:
    """One schema that admits them all."""
    first, types = choices[0], {choice.get("type") for choice in choices}
    if all(choice == first for choice in choices):
        return first
    if len(types) > 1 or None in types:
        return dict(_ANYTHING)
    made = {key: value for key, value in first.items() if all(one.get(key) == value for one in choices)}
    if all("enum" in choice for choice in choices):
        made["enum"] = [*dict.fromkeys(value for choice in choices for value in choice["enum"])]
    if types == {"array"}:
        made["items"] = _either([choice["items"] for choice in choices])
    elif all(keyed := [choice.get("properties", {}) for choice in choices]):
        keys = dict.fromkeys(key for one in keyed for key in one)
        made["properties"] = {key: _either([one[key] for one in keyed if key in one]) for key in keys}
        if required := [
            k for k in first.get("required", ()) if all(k in c.get("required", ()) for c in choices)
        ]:
            made["required"] = required
    return made


if __name__ == "__main__":
    for name, text in files().items():
        Path(sys.argv[1], name).write_text(text)
