"""A `where` as a MongoDB filter. Nothing is passed through: each name is looked up, each value checked."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

from deputy.agents.base import Value
from deputy.agents.objects import field_among
from deputy.faults import Json, bad_argument

TEXTS = ("text", "textarea", "email", "url")
ORDERED = (*TEXTS, "date", "datetime", "number", "integer")
MAX_DEPTH, MAX_LIST, MAX_TEXT = 5, 200, 500
ABSENT = object()
_COMPARISONS = ("$gt", "$gte", "$lt", "$lte")
_PATTERNS = {"$contains": "{}", "$startsWith": r"\A{}", "$endsWith": r"{}\z"}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_COMPARISONS, *_PATTERNS, "$null")
_SHAPES = {  # what a type holds, and what an operator takes whatever its field
    **dict.fromkeys(("number", "integer"), "a number"),
    **dict.fromkeys(("boolean", "$null"), "true or false"),
    **dict.fromkeys(("multiselect", "$in", "$nin"), "a list"),
}


@dataclass
class Bindings:
    params: list[Value]
    arguments: Json
    user: int
    used: set[str] = dataclasses.field(default_factory=set)

    def value_of(self, given: Any, place: str, shape: str) -> Any:
        """What a reference stands for, which is never read as a reference or an operator in its turn."""
        if given == {"user": "id"}:
            return self.user
        if not is_reference(given):
            return given
        if not (param := next((param for param in self.params if param.name == given["param"]), None)):
            raise bad_argument(place, f"there is no parameter {str(given['param'])[:100]!r}")
        if _SHAPES.get(param.type, "text") != shape:
            raise bad_argument(
                place, f"needs {shape}, and the parameter {param.name!r} is of type {param.type}"
            )
        self.used.add(param.name)
        return self.arguments.get(param.name, ABSENT)


@dataclass
class Filters:
    fields: dict[str, Value]
    paths: dict[str, str]
    bindings: Bindings

    def all_of(self, where: Any, place: str, depth: int = 0) -> Json:
        """Empty if no condition is left."""
        if not isinstance(where, dict) or depth > MAX_DEPTH:
            raise bad_argument(place, f"must be an object, nested at most {MAX_DEPTH} deep")
        parts = []
        for key, wanted in where.items():
            at = f"{place}.{key[:100]}"
            if key in ("$and", "$or"):
                parts.append(joined(key, [self.all_of(one, at, depth + 1) for one in _listed(wanted, at, 1)]))
            elif key == "$not":
                parts.append(joined("$nor", [self.all_of(wanted, at, depth + 1)]))
            else:
                field = field_among(self.fields, key, place)
                is_tests = isinstance(wanted, dict) and wanted and not is_reference(wanted)
                tests = wanted if is_tests else {"$eq": wanted}
                parts += [self._test(field, operator, given, at) for operator, given in tests.items()]
        return joined("$and", parts)

    def _test(self, field: Value, operator: str, given: Any, place: str) -> Json:
        if operator not in _OPERATORS:
            raise bad_argument(place, f"{operator[:100]!r} is not one of {', '.join(_OPERATORS)}")
        types = ORDERED if operator in _COMPARISONS else TEXTS if operator in _PATTERNS else [field.type]
        if field.type not in types:
            raise bad_argument(place, f"{operator} does not apply to a field of type {field.type}")
        one = field.model_copy(update={"type": "select"}) if field.type == "multiselect" else field
        shape = _SHAPES.get(operator) or _SHAPES.get(one.type, "text")
        if (value := self.bindings.value_of(given, place, shape)) is ABSENT:
            return {}
        test: Json
        if operator in _PATTERNS:
            test = matching(value, place, _PATTERNS[operator])
        elif operator == "$null":
            test = {"$eq" if Value(name="null", type="boolean").checked(value, place) else "$ne": None}
        elif operator in ("$in", "$nin"):
            test = {operator: [_operand(one, item, place) for item in _listed(value, place, 0)]}
        else:
            test = {operator: _operand(one, value, place)}
        return {self.paths[field.name]: test}


def is_reference(given: Any) -> bool:
    return given == {"user": "id"} or (isinstance(given, dict) and given.keys() == {"param"})


def joined(operator: str, parts: list[Json]) -> Json:
    return {operator: kept} if (kept := [part for part in parts if part]) else {}


def short_text(given: Any, place: str) -> str:
    if not isinstance(given, str) or len(given) > MAX_TEXT:
        raise bad_argument(place, f"must be text of at most {MAX_TEXT} characters")
    return given


def matching(text: Any, place: str, pattern: str = "{}") -> Json:
    literal = re.escape(short_text(text, place)).replace("\0", r"\x00")
    return {"$regex": pattern.format(literal), "$options": "i"}


def _operand(field: Value, value: Any, place: str) -> Any:
    return None if value is None else field.checked(value, place)


def _listed(given: Any, place: str, least: int) -> list[Any]:
    if not isinstance(given, list) or not least <= len(given) <= MAX_LIST:
        raise bad_argument(place, f"must be a list of {least} to {MAX_LIST} items")
    return given
