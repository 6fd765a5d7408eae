"""JSON Schemas of requests and answers, for the OpenAPI document."""

from typing import Any

import msgspec

from deputy.faults import Json

COMPONENTS = "#/components/schemas/"
# A type that msgspec knows, or a dict of shapes by field. A field whose name ends in `?` may be absent.
Shape = Any


class Schemas:
    """Collects the named types that its schemas refer to."""

    def __init__(self) -> None:
        self.named: Json = {}

    def of(self, shape: Shape, prefix: str = "") -> Json:
        """A prefix tells apart the types of one name that several dialects have."""
        if isinstance(shape, dict):
            properties = {name.rstrip("?"): self.of(field, prefix) for name, field in shape.items()}
            required = [name for name in shape if not name.endswith("?")]
            return {"type": "object", "properties": properties, "required": required}
        (schema,), named = msgspec.json.schema_components(
            [shape], schema_hook=_anything, ref_template=COMPONENTS + prefix + "{name}"
        )
        self.add({prefix + name: _untitled(found) for name, found in named.items()})
        return schema

    def inline(self, shape: Shape, prefix: str) -> Json:
        schema = self.of(shape, prefix)
        return self.named.pop(schema["$ref"].removeprefix(COMPONENTS)) if "$ref" in schema else schema

    def add(self, named: Json) -> None:
        for name, schema in named.items():
            if self.named.setdefault(name, schema) != schema:
                raise TypeError(f"Two types are called {name}.")


def _untitled(schema: Json) -> Json:
    return {keyword: value for keyword, value in schema.items() if keyword != "title"}


def _anything(_: type) -> Json:
    """For fields that are typed `object`."""
    return {"description": "Any value."}
