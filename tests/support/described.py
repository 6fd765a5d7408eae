"""Holds real answers against the OpenAPI document."""

import re

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from deputy_gateway.wolf.envelope import spelling
from tests.support.people import Person, sse


def _closed(part):
    """So that a field which the document leaves out is a fault too."""
    if not isinstance(part, dict):
        return [*map(_closed, part)] if isinstance(part, list) else part
    inner = {key: _closed(value) for key, value in part.items()}
    return {"additionalProperties": False} | inner if part.get("type") == "object" else inner


class Described:
    def __init__(self, url):
        self.document = Person(url).request("GET", "/openapi.json").json()
        self.checked = set()  # the operations that have had an answer
        self._components = _closed(self.document["components"])

    def operation(self, verb, path):
        for template, verbs in sorted(self.document["paths"].items(), key=lambda item: item[0].count("{")):
            is_wolfs = path.startswith("/wolf/") and spelling(template) == spelling(path)
            if verb.lower() in verbs and (
                is_wolfs or re.fullmatch(re.sub(r"\{\w+}", "[^/]+", template), path)
            ):
                return verbs[verb.lower()]
        return None

    def faults(self, response):
        if not (operation := self.operation(response.request.method, response.request.url.path)):
            return []
        name, media = operation["operationId"], response.headers.get("content-type", "").partition(";")[0]
        declared = operation["responses"].get(str(response.status_code))
        if response.status_code >= 400:
            declared = self._components["responses"][operation["responses"]["default"]["$ref"].split("/")[-1]]
        elif not response.content.startswith(b'{"ok":false'):
            self.checked.add(name)
        if not declared or (media and media not in declared["content"]):
            return [f"{name} answered {response.status_code} {media}"]
        if media not in ("application/json", "text/event-stream"):
            return []
        schema = _closed(declared["content"][media]["schema"]) | {"components": self._components}
        values = [response.json()] if media == "application/json" else sse(response.text)
        errors = (best_match(Draft202012Validator(schema).iter_errors(value)) for value in values)
        return [f"{name}: {error.json_path}: {error.message}" for error in errors if error]
