"""Actions that leave Deputy: an HTTP request or a script."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from deputy.agents.actions import Action
from deputy.agents.base import Line, Strict, Value
from deputy.agents.objects import Object
from deputy.workflows.config import NamedSecrets, ToolSeconds

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
ASSERTION_HEADER, IDEMPOTENCY_HEADER = "Deputy-Assertion", "Idempotency-Key"
_PORTS = {"http": 80, "https": 443}


class SecretHeader(Strict):
    secret: Line
    prefix: str = ""


class OutsideAction(Action):
    target: Annotated[str, Field(min_length=1, max_length=2000)]
    timeout: ToolSeconds = 20

    def values(self, of: Object | None = None) -> list[Value]:
        """What a caller gives, with the types that its object lends."""
        about = f"The {self.objectName}'s id"
        record = [Value(name="recordId", required=True, helpText=about)] if self.objectName else []
        return [*record, *(of.lend(self.params) if of else self.params)]

    @model_validator(mode="after")
    def _leaves_room_for_the_record(self) -> Self:
        if self.objectName and {"recordId", "record"} & {param.name for param in self.params}:
            raise ValueError("has an objectName, which supplies recordId and record, so no param may")
        return self


class ApiAction(OutsideAction):
    type: Literal["api"]
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda name: str(name).upper())
    ] = "POST"
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Line | SecretHeader] = {}
    bodyExtra: dict[str, Any] = {}

    @property
    def privilege(self) -> str | None:
        return None if all(isinstance(value, str) for value in self.headers.values()) else "it names a secret"

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE")

    @property
    def address(self) -> tuple[str, int]:
        url = urlsplit(self.target)
        return (url.hostname or "").encode("idna").decode(), url.port or _PORTS[url.scheme]

    @property
    def origin(self) -> str:
        scheme, (host, port) = urlsplit(self.target).scheme, self.address
        host = f"[{host}]" if ":" in host else host
        return f"{scheme}://{host}" + ("" if port == _PORTS[scheme] else f":{port}")

    @field_validator("target")
    @classmethod
    def _has_a_fixed_host(cls, target: str) -> str:
        url = urlsplit(target)
        if "{" in url.netloc:
            raise ValueError("may hold a {param} in its path and query only")
        if url.scheme not in _PORTS or not (url.hostname or "").encode("idna") or url.port == 0:
            raise ValueError("needs a host, after http:// or https://")
        if re.search(r"[\s#{}]", PLACEHOLDER.sub("", target)):
            raise ValueError("may not hold a space, a # or a stray brace")
        return target

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        certain = {value.name for value in self.values() if value.required or value.defaultValue is not None}
        for name in PLACEHOLDER.findall(self.target):
            if name not in certain and not (self.objectName and name.startswith("record.")):
                raise ValueError(f"has {{{name}}} in its target, which is no required or defaulted param")
        if self.bodyExtra and not self.has_body:
            raise ValueError(f"has a bodyExtra, and a {self.method} request has no body")
        for name in self.headers:
            if name.title() in (ASSERTION_HEADER, IDEMPOTENCY_HEADER):
                raise ValueError(f"has the header {name}, which Deputy sets")
        return self


class ScriptAction(OutsideAction):
    type: Literal["script"]
    network: bool = False
    secrets: NamedSecrets = {}

    @property
    def privilege(self) -> str | None:
        return "it runs a script"
