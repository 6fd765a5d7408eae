"""Finds every route and tool, and makes up arguments for each from its schema and some real ids."""

import inspect
import re
from dataclasses import dataclass
from unittest.mock import MagicMock, patch

from deputy_gateway import app
from deputy_gateway.wolf import conversations
from deputy_gateway.wolf.guard import GuardRoutes
from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.operation import OPERATIONS

_PARAMETER = re.compile(r"\{(\w+)(?::path)?\}")
_ANY = {"string": "probe", "integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}


@dataclass
class Probe:
    verb: str  # or TOOL
    target: str
    arguments: dict

    def __str__(self):
        return f"{self.verb} {self.target} {self.arguments}"


def gateway_routes():
    """As the gateway registers them, with the names that its two dispatchers know."""
    with patch.object(app, "Route", wraps=app.Route) as route:
        app.build_app(*(MagicMock() for _ in inspect.signature(app.build_app).parameters))
    named = {
        "/wolf/ai-chat/{action}": conversations._ACTIONS,
        "/wolf/rbac/{action}": GuardRoutes(None, None, None)._actions,
    }
    for registered in route.call_args_list:
        if (path := registered.args[0]) in named:
            yield from ((verb, path.format(action=name)) for verb, name in map(str.split, named[path]))
        elif not path.endswith("{operation:path}"):  # which lead to the toolrunner's
            yield from ((verb, path) for verb in registered.kwargs["methods"])


class Prober:
    """`facts` holds real values by argument. What is under a word applies to the paths that have it."""

    def __init__(self, facts, facts_by_word, bodies_by_word):
        self._facts, self._facts_by_word, self._bodies_by_word = facts, facts_by_word, bodies_by_word

    def routes(self):
        declared = {(e.method, e.path): OPERATIONS[e.operation] for e in build_catalog().endpoints}
        for (verb, path), operation in declared.items():
            for arguments in self._arguments(path, operation.arguments.model_json_schema()):
                yield self._route(verb, path, arguments)
        for verb, path in sorted({*gateway_routes()} - {*declared}):
            bodies = next(found for word, found in self._bodies_by_word.items() if word in path)
            for body in bodies if verb == "POST" else bodies[:1]:
                yield self._route(verb, path, body)

    def tools(self, schemas):
        """A declared tool has a route too."""
        for name, schema in schemas.items():
            built_in = OPERATIONS.get(name)
            arguments = self._arguments(built_in.path if built_in else name, schema)[-1]
            yield Probe("TOOL", name, arguments)
            if not built_in:
                yield Probe("POST", f"/api/v1/tools/{name}", arguments)

    def _route(self, verb, path, arguments):
        known, in_path = arguments | self._about(path), _PARAMETER.findall(path)
        rest = {name: value for name, value in arguments.items() if name not in in_path}
        return Probe(verb, _PARAMETER.sub(lambda found: str(known.get(found[1], 1)), path), rest)

    def _about(self, place):
        known = dict(self._facts)
        for word, facts in self._facts_by_word.items():
            known |= facts if word in place else {}
        return known

    def _arguments(self, place, schema):
        """The least that will do, and then also with every optional argument that has a real value."""
        known, fields = self._about(place), schema.get("properties", {})
        least = _made_up(schema | {"type": "object"}, schema, known)
        most = least | {name: known[name] for name in fields if name in known}
        most |= known.get("extra", {}) if schema.get("additionalProperties") else {}
        # One that leaves out the environment would only be about the caller's own.
        return [most] if most == least or "environment" in fields else [least, most]


def _made_up(schema, root, known):
    schema = schema | schema.get("anyOf", [{}])[0]
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    if fields := schema.get("properties"):
        return {
            name: known[name] if name in known else _made_up(fields[name], root, known)
            for name in schema.get("required", [])
        }
    return schema["enum"][0] if "enum" in schema else _ANY[schema.get("type", "string")]
