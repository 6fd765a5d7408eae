"""An operation is declared once. Its route, tool, schema, checks and audit record derive from that."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, get_type_hints

from pydantic import ValidationError

from deputy.faults import Fault, Json, bad_credential, denied
from deputy.identity import Caller, Tier
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.ledger import Ledger, Transaction


class Effect(Enum):
    READ = auto()
    WRITE = auto()  # runs in a ledger transaction, once
    OWN = auto()  # changes something, and itself sees to it that repeating is harmless


@dataclass
class Context:
    """What an operation works with."""

    id: str  # the same for every delivery of one call
    caller: Caller
    directory: Directory
    ledger: Ledger
    ip: str
    by_model: bool = False
    secret: bytes = b""  # of the API key that the calling run's content belongs to
    app: str | None = None  # the application acted on, for the log

    @property
    def transaction(self) -> Transaction:
        """For reading what is not in the directory."""
        return Transaction(self.ledger, self.caller.environment, self.directory.session)

    def require(self, tier: Tier) -> None:
        if self.caller.tier < tier:
            raise denied(*_TIER_REFUSALS[tier]) if tier in _TIER_REFUSALS else bad_credential()

    def reach(self, app: str) -> None:
        """Refuses unless the application is one of the caller's."""
        self.app = app
        if self.caller.tier < Tier.SUPER and app not in self.caller.apps:
            raise denied("ERR_NO_ACCESS_TO_APP", f"You have no access to the application {app!r}.")


Handler = Callable[[Any, Context], Awaitable[Json]]
_TIER_REFUSALS = {
    Tier.SUPER: ("ERR_NEED_SUPER_USER", "Only a super user may do this."),
    Tier.ADMIN: ("ERR_NEED_SUPER_OR_ADMIN_USER", "Only an admin or a super user may do this."),
}


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    methods: tuple[str, ...]
    path: str
    needs: Tier
    effect: Effect
    is_tool: bool
    is_logged: bool  # when called through its route; a tool call always is
    arguments: type[Arguments]
    handler: Handler
    hides: tuple[str, ...] = ()  # arguments that the log leaves out, besides those named as secrets

    @property
    def is_step(self) -> bool:
        return not self.methods

    @cached_property
    def schema(self) -> Json:
        """Only what a model needs, since it is part of every prompt."""
        full = self.arguments.model_json_schema()
        properties = {name: _essentials(field) for name, field in full["properties"].items()}
        return {"type": "object", "properties": properties, "required": full.get("required", [])}

    async def invoke(self, given: Json, context: Context) -> Json:
        """The one path for people and models alike."""
        context.require(self.needs)
        try:
            arguments = self.arguments.model_validate(given)
        except ValidationError as invalid:
            raise _explain(invalid) from None
        return await self.handler(arguments, context)


OPERATIONS: dict[str, Operation] = {}


def operation(
    route: str,
    needs: Tier,
    effect: Effect = Effect.READ,
    *,
    tool: bool = False,
    logged: bool = True,
    name: str = "",
    hides: tuple[str, ...] = (),
) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        *methods, path = route.split()
        called, description = name or handler.__name__, " ".join((inspect.getdoc(handler) or "").split())
        arguments = next(iter(get_type_hints(handler).values()))
        OPERATIONS[called] = Operation(
            called, description, tuple(methods), path, needs, effect, tool, logged, arguments, handler, hides
        )
        return handler

    return declare


def step(effect: Effect, *, hides: tuple[str, ...] = ()) -> Callable[[Handler], Handler]:
    """One that only a workflow's node can call, for whoever may run that workflow. It has no route."""
    return operation("workflow", Tier.GUEST, effect, hides=hides)


def _essentials(field: Json) -> Json:
    field = field | field.get("anyOf", [{}])[0]
    kept = {name: field[name] for name in ("type", "enum", "default", "description") if field.get(name)}
    return kept | ({"items": _essentials(field["items"])} if "items" in field else {})


def _explain(invalid: ValidationError) -> Fault:
    errors = invalid.errors(include_input=False)[:5]
    fields = [".".join(map(str, error["loc"])) for error in errors]
    causes = [error["msg"].removeprefix("Value error, ") for error in errors]
    message = "; ".join(f"{field}: {cause}" for field, cause in zip(fields, causes, strict=True))
    return Fault(400, "ERR_ARGS_ERROR", message, field=fields[0])
