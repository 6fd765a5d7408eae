"""An operation is declared once. Its route, tool, schema, checks and audit record derive from that."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, get_type_hints

import msgspec
from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match
from pydantic import ValidationError
from referencing import Registry

from deputy.faults import Fault, Json, bad_argument, bad_credential, denied
from deputy.identity import Caller, Tier
from deputy.messages.agents import Tool
from deputy.messages.audit import Audited
from deputy.shapes import Shape
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.ledger import Ledger, Outcome, Transaction
from deputy_toolrunner.rights import Rights, rights_of


class Effect(Enum):
    READ = auto()
    WRITE = auto()  # runs in a ledger transaction, once
    OWN = auto()  # changes something, and itself sees to it that repeating is harmless
    OUTSIDE = auto()  # leaves Deputy, so it has no preview and happens at most once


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
    agent: str | None = None  # the agent or workflow whose call this is
    held: Rights | None = None  # once they are known
    event: Callable[[Outcome], Awaitable[Audited]] | None = None  # the call's log entry, were it to end so
    stand_in: str | None = None  # a letter in the outbox, to be withdrawn once the call is logged

    async def rights(self) -> Rights:
        """As they stand now."""
        self.held = self.held or await rights_of(self.caller, self.directory)
        return self.held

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
    arguments: type[Arguments] | Json  # for a declared one, a JSON Schema: its handler gets a dict
    handler: Handler
    answers: Shape = None  # for the OpenAPI document; none is any object
    hides: tuple[str, ...] = ()  # arguments that the log leaves out, besides those named as secrets
    permissions: tuple[str, ...] = ()  # all are needed, besides the tier
    is_usable: Callable[[Rights], bool] | None = None  # false hides it from a model; its handler still checks
    confirmation: bool | None = None  # whether a run's call is held; none leaves it to what the call does
    confirm_text: str | None = None  # its author's words for whoever is asked about a call
    needs_approver: bool = False  # if held, it waits for a holder of ai:approve and not for the requester
    skill: str | None = "access_control"  # the built-in one that has it
    object: str | None = None  # the one that it works on, if it is an action
    flow: str | None = None

    def is_open_to(self, rights: Rights) -> bool:
        is_permitted = rights.caller.tier >= self.needs and not rights.lacking(self.permissions)
        return is_permitted and (not self.is_usable or self.is_usable(rights))

    @cached_property
    def tool(self) -> Tool:
        definition = {"name": self.name, "description": self.description, "parameters": self.schema}
        only_reads = self.effect is Effect.READ and not self.flow
        return Tool(self.name, msgspec.json.encode(definition), self.flow, only_reads)

    @property
    def is_step(self) -> bool:
        return not self.methods

    @cached_property
    def schema(self) -> Json:
        """Only what a model needs, since it is part of every prompt."""
        if isinstance(self.arguments, dict):
            return self.arguments
        full = self.arguments.model_json_schema()
        properties = {name: _essentials(field) for name, field in full["properties"].items()}
        return {"type": "object", "properties": properties, "required": full.get("required", [])}

    async def invoke(self, given: Json, context: Context) -> Json:
        """The one path for people and models alike."""
        return await self.handler(await self.check(given, context), context)

    async def check(self, given: Json, context: Context) -> Json | Arguments:
        """Returns what the handler gets, if the caller may make this call."""
        context.require(self.needs)
        if self.permissions and (missing := (await context.rights()).lacking(self.permissions)):
            raise denied("ERR_NEED_PERMISSION", f"This needs the permission {missing!r}.")
        if isinstance(self.arguments, dict):
            return checked(given, self.arguments)
        try:
            return self.arguments.model_validate(given)
        except ValidationError as invalid:
            raise _explain(invalid) from None


OPERATIONS: dict[str, Operation] = {}


def operation(
    route: str,
    needs: Tier,
    effect: Effect = Effect.READ,
    *,
    tool: bool = False,
    logged: bool = True,
    name: str = "",
    **more: Any,
) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        *methods, path = route.split()
        called, description = name or handler.__name__, " ".join((inspect.getdoc(handler) or "").split())
        arguments = next(iter(get_type_hints(handler).values()))
        OPERATIONS[called] = Operation(
            called, description, tuple(methods), path, needs, effect, tool, logged, arguments, handler, **more
        )
        return handler

    return declare


def step(effect: Effect, *, hides: tuple[str, ...] = ()) -> Callable[[Handler], Handler]:
    """One that only a workflow's node can call, for whoever may run that workflow. It has no route."""
    return operation("workflow", Tier.GUEST, effect, hides=hides)


def declared_tool(
    name: str, about: str, effect: Effect, schema: Json, handler: Handler, **more: Any
) -> Operation:
    """One that a definition makes."""
    route, is_tool = (("POST",), f"/api/v1/tools/{name}"), more.pop("is_tool", True)
    return Operation(
        name, about, *route, Tier.REGULAR, effect, is_tool, True, schema, handler, skill=None, **more
    )


def checked(given: Json, schema: Json) -> Json:
    """With its defaults filled in."""
    defaults = {
        name: p["default"]
        for name, p in schema.get("properties", {}).items()
        if isinstance(p, dict) and "default" in p
    }
    validator = Draft202012Validator(schema, registry=Registry(), format_checker=FormatChecker())
    if error := best_match(validator.iter_errors(given := defaults | given)):
        raise bad_argument(".".join(map(str, error.absolute_path)) or None, error.message[-300:])
    return given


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
