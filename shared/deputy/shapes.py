"""What requests and answers look like, and their JSON Schemas for the OpenAPI document.

A shape is a type that msgspec knows, a `Named` shape, `[shape]` for a list, a tuple of alternatives, or a
dict of shapes by field. A field whose name ends in `?` may be absent, and `*` stands for any other.
"""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from deputy.faults import Json

COMPONENTS = "#/components/schemas/"
Shape = Any
COUNT = {"count": int}


@dataclass
class Named:
    """A shape that the document lists under a name."""

    name: str
    shape: Shape

    def only(self, *fields: str) -> Json:
        return {name: self.shape[name] for name in fields}


def page(item: Shape, field: str = "items") -> Json:
    return {field: [item], "total": int}


def tagged(tag: str, kinds: dict[str, Json], **common: Shape) -> tuple[Json, ...]:
    """Alternatives that one field tells apart."""
    return tuple({tag: Literal[kind]} | common | fields for kind, fields in kinds.items())


class Schemas:
    """Collects the named shapes that its schemas refer to."""

    def __init__(self) -> None:
        self.named: Json = {}

    def of(self, shape: Shape, prefix: str = "") -> Json:
        """A prefix tells apart the types of one name that several dialects have."""
        match shape:
            case Named():
                self.add({shape.name: self.inline(shape.shape)})
                return {"$ref": COMPONENTS + shape.name}
            case list([item]):
                return {"type": "array", "items": self.of(item)}
            case tuple():
                return {"anyOf": [*map(self.of, shape)]}
            case dict():
                fields = {name: self.of(field) for name, field in shape.items()}
                others = {"additionalProperties": fields.pop("*")} if "*" in fields else {}
                properties = {name.rstrip("?"): field for name, field in fields.items()}
                required = [name for name in fields if not name.endswith("?")]
                return {"type": "object", "properties": properties, "required": required} | others
        (schema,), named = msgspec.json.schema_components(
            [shape], schema_hook=_anything, ref_template=COMPONENTS + prefix + "{name}"
        )
        self.add({prefix + name: _untitled(found) for name, found in named.items()})
        return schema

    def inline(self, shape: Shape, prefix: str = "") -> Json:
        schema = self.of(shape, prefix)
        return self.named.pop(schema["$ref"].removeprefix(COMPONENTS)) if "$ref" in schema else schema

    def add(self, named: Json) -> None:
        for name, schema in named.items():
            if self.named.setdefault(name, schema) != schema:
                raise TypeError(f"Two shapes are called {name}.")


def _untitled(schema: Json) -> Json:
    return {keyword: value for keyword, value in schema.items() if keyword != "title"}


def _anything(_: type) -> Json:
    """For fields that are typed `object`."""
    return {"description": "Any value."}
