"""One use of an operation, by a person or by a model, and the log entry that it leaves."""

from dataclasses import dataclass

import msgspec
from pydantic import SecretStr

from deputy.chat import ToolCall
from deputy.faults import Fault, Json, Problem, bad_argument, denied
from deputy.identity import Caller
from deputy.messages.audit import Audited, Log, audited
from deputy.messages.sandbox import FAILED
from deputy.messages.toolrunner import Origin
from deputy.nesting import shallow
from deputy.redaction import MASK, redact_json
from deputy.sealing import Key
from deputy_toolrunner.agents.toolbox import Toolbox
from deputy_toolrunner.ledger import Outcome
from deputy_toolrunner.operation import OPERATIONS, Context, Effect, Operation

_HIDING = msgspec.json.Encoder(enc_hook=lambda _: MASK)
_REVEALING = msgspec.json.Encoder(enc_hook=SecretStr.get_secret_value)


@dataclass
class Result:
    """An operation's result as JSON, without its secrets and with them."""

    hidden: bytes
    revealed: bytes


@dataclass
class Call:
    id: str
    name: str
    arguments: str
    ip: str
    origin: Origin | None = None  # set when a model made the call
    app: str | None = None
    is_step: bool = False  # an author wrote it as a node of the origin's workflow
    toolbox: Toolbox | None = None  # for the tools that definitions declare
    is_withheld: bool = False
    is_authored: bool = False  # an author wrote it as a `Tool` node
    approver: str | None = None  # who decided its plan

    @staticmethod
    def by_model(call: ToolCall, origin: Origin, toolbox: Toolbox) -> "Call":
        return Call(call.id, call.name, call.arguments, origin.ip, origin, toolbox=toolbox)

    @property
    def operation(self) -> Operation | None:
        found = (self.toolbox or OPERATIONS).get(self.name)
        if found and (found.is_step or self.is_step):
            return found if found.is_step and self.is_step else None
        return found if found and (found.is_tool or not self.origin) else None

    @property
    def writes(self) -> bool:
        return self.operation is not None and self.operation.effect is Effect.WRITE and not self.is_withheld

    @property
    def goes_outside(self) -> bool:
        return self.operation is not None and self.operation.effect is Effect.OUTSIDE and not self.is_withheld

    @property
    def has_effect(self) -> bool:
        return self.writes or self.goes_outside

    @property
    def row(self) -> str:
        """Where the ledger has its outcome. An outside call's own id is for its handler's claim."""
        return f"{self.id}.gate" if self.goes_outside else self.id

    @property
    def asked(self) -> bytes:
        return f"{self.name} {self.arguments}".encode()

    async def invoke(self, context: Context) -> Result:
        operation, given = self._prepare(context)
        try:
            data = await operation.invoke(given, context)
        finally:
            self.app = context.app
        hidden = _HIDING.encode(data)
        return Result(hidden, _REVEALING.encode(data) if MASK.encode() in hidden else hidden)

    async def check(self, context: Context) -> Json:
        """As much as can be known without making the call. Returns its arguments, defaults included."""
        operation, given = self._prepare(context)
        arguments = await operation.check(given, context)
        if not operation.is_open_to(await context.rights()):
            raise denied("ERR_NEED_PERMISSION", f"You may not use {self.name!r}.")
        return arguments if isinstance(arguments, dict) else given

    def _prepare(self, context: Context) -> tuple[Operation, Json]:
        if not (operation := self.operation):
            raise Fault(404, "ERR_TOOL_NOT_FOUND", f"There is no tool called {self.name[:100]!r}.")
        if self.is_withheld:
            context.require(operation.needs)  # the better reason, if it applies
            raise Fault(404, "ERR_TOOL_NOT_FOUND", f"You have no tool called {self.name!r} here.")
        try:
            given = msgspec.json.decode(shallow(self.arguments.strip() or "{}"), type=Json)
        except (msgspec.DecodeError, RecursionError) as error:
            raise bad_argument(None, f"The arguments of a call must be one JSON object ({error}).") from None
        context.secret = self.origin.secret if self.origin else b""
        context.by_model = self.origin is not None and not self.is_step
        context.agent = self.origin.workflow if self.origin else None
        return operation, _from_model(given, operation) if context.by_model else given

    def failure(self, outcome: Outcome) -> Problem | None:
        """An outside action that was made, and failed, has a result, which says so with `ok: false`."""
        if outcome.problem or not self.goes_outside:
            return outcome.problem
        told = msgspec.json.decode(outcome.data, type=Json)
        return Problem(FAILED, "ERR_CALL_FAILED", str(told.get("error"))) if told.get("ok") is False else None

    def status(self, outcome: Outcome) -> int:
        return problem.status if (problem := self.failure(outcome)) else 200

    def event(
        self, caller: Caller, key: Key, outcome: Outcome, plan: str | None = None, decision: str | None = None
    ) -> Audited:
        operation, origin, problem = self.operation, self.origin, outcome.problem
        status = self.status(outcome)
        by_model = origin and {
            "agent": origin.workflow,
            "run": origin.run,
            "conversation": origin.conversation,
            "tool": self.name[:100],
            "plan": plan,
            "decision": decision,
            "approver": self.approver,
        }
        return audited(
            f"{self.id}.{status}",
            caller,
            key.keyed(origin.secret) if origin else key,
            redact_json(self.arguments, operation.hides if operation else ()),
            msgspec.json.encode(problem) if problem else outcome.data if origin or self.writes else b"null",
            log=Log.TOOLS if origin else Log.CONSOLE,
            action=operation.methods[0] if operation and not self.is_step else "CALL",
            resource=operation.path if operation else "unknown tool",
            status=status,
            ip=self.ip,
            app=self.app,
            call=self.id,
            **by_model or {},
        )


def _from_model(given: Json, operation: Operation) -> Json:
    """Models send null for "not given", and numbers for text. An unknown argument is an error."""
    offered = operation.schema.get("properties", {})
    cleaned = {}
    for name, value in given.items():
        if value is None:
            continue
        if name not in offered and operation.schema.get("additionalProperties"):
            cleaned[name] = value
            continue
        if name not in offered:
            raise bad_argument(name[:100], f"no such argument; {operation.name} takes {', '.join(offered)}")
        is_number = type(value) in (int, float)
        cleaned[name] = str(value) if is_number and offered[name].get("type") == "string" else value
    return cleaned
