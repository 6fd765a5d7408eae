"""Sends one operation's requests, and holds each answer against the OpenAPI document."""

import re
from collections import Counter

import jsonschema_rs
import requests
from schemathesis.checks import content_type_conformance, response_schema_conformance, status_code_conformance
from schemathesis.core.failures import FailureGroup

from tests.fuzz import cases
from tests.support.people import sse

SECONDS = 60  # after which an answer is taken for a hang
MAX_ADDRESS = 65_535  # the HTTP parser refuses a longer one, in plain text
_CHECKS = [status_code_conformance, content_type_conformance, response_schema_conformance]


class Trial:
    def __init__(self, operation):
        self.operation, self.faults, self.outcomes = operation, [], Counter()
        self._checked = set()
        self._session = requests.Session()
        self._session.trust_env = False

    def arguments(self, world):
        return cases.taken(
            self.operation, world.arguments(self.operation.method.upper(), self.operation.path)
        )

    def works(self, world):
        try:
            return self.send(cases.make(self.operation, self.arguments(world)), world) == "ok"
        except AssertionError:  # in making something that it needs
            return False

    def send(self, case, world):
        """Returns "ok", or else the code of the refusal."""
        headers = world.headers(self.operation.path, tier := self.operation.definition.raw["x-tier"])
        self._session.cookies.clear()
        try:
            response = case.call(
                session=self._session, headers=headers, timeout=SECONDS, allow_redirects=False
            )
        except requests.RequestException as error:
            self.faults.append(f"{error!r:.200} for {case.path_parameters} {case.query} {case.body!r:.400}")
            return "dropped"
        if (answer := (response.status_code, response.content)) not in self._checked:
            self._checked.add(answer)
            if fault := self._fault(case, response):
                request = response.request
                self.faults.append(f"{fault:.300} for {request.path_url:.300} {request.body!r:.400}")
        if response.status_code < 400 and not response.content.startswith(b'{"ok":false'):
            outcome = "ok"
        else:
            outcome = (
                found[1] if (found := re.search(r'"(?:code|reason)":"(\w+)', response.text)) else "refused"
            )
        self.outcomes[outcome] += 1
        if outcome == "ERR_TOKEN_INVALID" and tier != "app":  # a request has locked the caller out
            world.plant()
        return outcome

    def _fault(self, case, response):
        if response.status_code >= 500 or b"ERR_SERVER_ERROR" in response.content:
            return f"{response.status_code} {response.text[-150:]}"
        if len(response.request.path_url) > MAX_ADDRESS and response.status_code == 400:
            return None
        is_stream = "text/event-stream" in response.headers.get("content-type", [""])[0]
        try:
            case.validate_response(response, checks=_CHECKS[:2] if is_stream else _CHECKS)
        except FailureGroup as failures:
            return f"{failures.exceptions[0].title}: {failures.exceptions[0].message}"
        return self._fault_in_stream(response) if is_stream else None

    def _fault_in_stream(self, response):
        """The document describes an event's data, and schemathesis would take that for the whole event."""
        schema = self.operation.definition.raw["responses"]["200"]["content"]["text/event-stream"]["schema"]
        components = self.operation.schema.raw_schema["components"]
        validator = jsonschema_rs.validator_for(schema | {"components": components})
        events = (event for event in sse(response.text) if event != "[DONE]")
        return next((f"The event {event}" for event in events if not validator.is_valid(event)), None)
