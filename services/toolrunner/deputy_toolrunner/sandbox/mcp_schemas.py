"""Rebuilds a server's schema from the keywords that are safe to show a model and that providers accept."""

import re
from itertools import islice
from typing import Any

from deputy.faults import Json

MAX_DESCRIPTION = 1000
MAX_DEPTH = 6
MAX_PARTS = 150
MAX_CHOICES = 100
MAX_CHARACTERS = 12_000
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_PROPERTY = re.compile(r"[\w.-]{1,64}", re.ASCII)


def plain_schema(schema: Json) -> Json:
    """With no `$ref` and no `pattern`, and of a bounded size. The server still checks its own in full."""
    top = _Rebuilder(schema).part(schema, 0)
    return {"type": "object", "properties": top.get("properties", {}), "required": top.get("required", [])}


class _Rebuilder:
    def __init__(self, whole: Json) -> None:
        self._whole = whole
        self._parts = MAX_PARTS
        self._characters = MAX_CHARACTERS

    def part(self, given: Any, depth: int) -> Json:
        self._parts -= 1
        if not isinstance(given, dict):
            return {}
        given = self._referred(given.get("$ref")) | given
        kinds = given.get("type") if isinstance(given.get("type"), list) else [given.get("type")]
        kind = next((kind for kind in kinds if kind in _TYPES), None)
        made: Json = {"type": kind} if kind else {}
        if isinstance(about := given.get("description"), str) and self._affords(about[:MAX_DESCRIPTION]):
            made["description"] = about[:MAX_DESCRIPTION]
        choices = [given["const"]] if "const" in given else given.get("enum")
        if isinstance(choices, list) and 0 < len(choices) <= MAX_CHOICES and self._affords(*choices):
            made["enum"] = choices
        if "default" in given and self._affords(given["default"]):
            made["default"] = given["default"]
        made |= {key: given[key] for key in ("minimum", "maximum") if _is_small_number(given.get(key))}
        if depth < MAX_DEPTH and self._parts > 0:
            made |= self._inner(given, kind, depth + 1)
        return ({"items": {}} if kind == "array" else {}) | made

    def _inner(self, given: Json, kind: str | None, depth: int) -> Json:
        made: Json = {"items": self.part(given.get("items"), depth)} if kind == "array" else {}
        if isinstance(listed := given.get("properties"), dict):
            names = islice(filter(_PROPERTY.fullmatch, listed), MAX_PARTS)
            kept = {name: self.part(listed[name], depth) for name in names if self._parts > 0}
            required = given["required"] if isinstance(given.get("required"), list) else []
            made |= {"properties": kept, "required": [name for name in kept if name in required]}
        if isinstance(options := given.get("anyOf") or given.get("oneOf"), list) and (
            rebuilt := [self.part(option, depth) for option in options[:MAX_CHOICES] if self._parts > 0]
        ):
            made["anyOf"] = rebuilt
        return made

    def _referred(self, reference: Any) -> Json:
        """Only within the schema itself."""
        found: Any = self._whole if isinstance(reference, str) and reference.startswith("#/") else None
        for key in reference.split("/", MAX_DEPTH)[1:] if found else ():
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def _affords(self, *values: Any) -> bool:
        if not all(isinstance(value, str | bool) or _is_small_number(value) for value in values):
            return False
        if (size := sum(len(str(value)) + 3 for value in values)) > self._characters:
            return False
        self._characters -= size
        return True


def _is_small_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**53
