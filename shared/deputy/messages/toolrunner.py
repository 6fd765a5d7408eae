"""To and from the toolrunner."""

from typing import Literal

from msgspec import Struct

from deputy.access.rules import Mode, Rule
from deputy.chat import ToolCall, ToolResult
from deputy.codes import Decision
from deputy.faults import Json
from deputy.identity import Caller, Credential, Scope, Tier
from deputy.messages.base import Message, Question
from deputy.workflows.snapshot import Snapshot

# An approved plan still has calls under way outside Deputy.
PlanStatus = Literal["pending", "approved", "executed", "failed", "rejected", "expired"]


class LendKey(Question[bytes], frozen=True):
    subject = "ask.toolrunner.key"

    scope: Scope


class Identify(Question[Caller], frozen=True):
    subject = "ask.toolrunner.identify"

    credential: Credential


class Principal(Struct, frozen=True):
    """A user as one application sees them."""

    caller: Caller
    app: str
    permissions: frozenset[str]
    info: bytes  # JSON, for the application


class GetPrincipal(Question[Principal], frozen=True):
    subject = "ask.toolrunner.principal"

    credential: Credential
    app: str | None  # needed unless the credential is for one application


class GetHolds(Question[frozenset[str] | None], frozen=True):
    """Answered with the entries of an `access` list that would admit the caller. None for a super user."""

    subject = "ask.toolrunner.holds"

    credential: Credential


class RuleChanges(Struct, frozen=True):
    mode: Mode
    version: int
    rules: dict[int, Rule | None]  # none for one that was deleted


class GetRules(Question[RuleChanges], frozen=True):
    subject = "ask.toolrunner.rules"

    environment: str
    app: str
    since: int  # a version; 0 for every rule


class Versions(Message, frozen=True):
    """Each environment's version. What was cached under an older one is stale."""

    subject = "tell.versions"

    versions: dict[str, int]


class Endpoint(Struct, frozen=True):
    operation: str
    method: str
    path: str
    needs: Tier


class Catalog(Struct, frozen=True):
    endpoints: list[Endpoint]


class GetCatalog(Question[Catalog], frozen=True):
    subject = "ask.toolrunner.catalog"


class Signature(Struct, frozen=True):
    endpoint: Endpoint
    description: str
    takes: Json  # these two are JSON Schemas
    answers: Json
    permissions: tuple[str, ...] = ()


class Signatures(Struct, frozen=True):
    signatures: list[Signature]
    schemas: Json  # those that they refer to, by name


class GetSignatures(Question[Signatures], frozen=True):
    subject = "ask.toolrunner.signatures"


class Performed(Struct, frozen=True):
    data: bytes  # JSON
    version: int
    is_busy: bool = False  # a declared tool is still at work: ask again


class Perform(Question[Performed], frozen=True):
    """A person's own request, which no gate holds."""

    subject = "ask.toolrunner.perform"

    id: str
    operation: str
    arguments: str  # JSON
    credential: Credential | None
    ip: str
    object: str | None = None  # the one that the action must be on


class Origin(Struct, frozen=True, omit_defaults=True):
    """The run that a call comes from."""

    credential: Credential
    run: str
    workflow: str
    ip: str
    conversation: int | None = None
    definitions: str = ""  # the digest of those that the run plays
    secret: bytes = b""  # the run's, which is never stored


class Ran(Struct, frozen=True):
    results: list[ToolResult]
    version: int
    is_busy: bool = False  # the next call is under way outside Deputy, and not held: ask again


class RunCalls(Question[Ran], frozen=True):
    """Runs the calls of one reply. The results stop short at the first call that the gate holds."""

    subject = "ask.toolrunner.run"

    origin: Origin
    calls: list[ToolCall]
    withheld: list[str] = []  # the ids of those whose tool the model was not offered: refused, and logged
    is_authored: bool = False  # a workflow's author chose them, not a model


class RunStep(Question[bytes], frozen=True):
    """An operation that an author wrote as a workflow node, so no gate holds it. Answered with JSON."""

    subject = "ask.toolrunner.step"

    origin: Origin
    id: str  # the same in every replay
    operation: str
    arguments: str  # JSON


class GetDefinitions(Question[Snapshot], frozen=True):
    subject = "ask.toolrunner.definitions"

    environment: str
    digest: str


class SetDefinitions(Question[None], frozen=True):
    """From the host, for the default environment. No HTTP route leads here."""

    subject = "ask.toolrunner.configure"

    id: str
    snapshot: Snapshot | None  # none withdraws what the host set before


class Plan(Struct, frozen=True):
    id: str
    code: str  # empty if the requester must wait for an approver
    summary: list[str]  # Markdown lines


class HoldCalls(Question[Plan | None], frozen=True):
    """Puts the writes among these calls to the requester. There is no plan if all of them would fail."""

    subject = "ask.toolrunner.hold"

    origin: Origin
    calls: list[ToolCall]
    checkpoint: bytes  # sealed; handed back when the run goes on


class Resumed(Struct, frozen=True):
    plan: Plan
    status: PlanStatus  # pending: asked again
    checkpoint: bytes
    version: int
    has_secrets: bool = False
    has_begun: bool = False  # it may have changed something, even if it failed


class ResumePlan(Question[Resumed], frozen=True):
    """Decides a plan by its code, or collects one, by its id, that was decided elsewhere."""

    subject = "ask.toolrunner.resume"

    origin: Origin
    plan: Decision | str


class FlowOutcome(Struct, frozen=True):
    """What came of a flow that was called by itself, after the decision that it waited for."""

    status: Literal["done", "failed", "pending_approval"]
    text: str = ""
    pendingActionId: str | None = None  # the next one that it waits for


class NoteFlow(Question[None], frozen=True):
    """Keeps it with the plan, since nobody listens to the run that went on."""

    subject = "ask.toolrunner.flow"

    origin: Origin
    plan: str
    outcome: FlowOutcome


class ResetRootPassword(Question[str | None], frozen=True):
    """For whoever holds the bus's credentials. No HTTP route leads here."""

    subject = "ask.toolrunner.root"

    id: str
    environment: str
    only_if_unset: bool = False


class RotateMasterKey(Question[int], frozen=True):
    """From the host. Wraps some data keys with the newest master key. Answered with how many are left."""

    subject = "ask.toolrunner.rotate"

    id: str


class OtherMasterKey(Question[bool], frozen=True):
    """Put to every toolrunner. Only one whose newest master key is not this one answers."""

    subject = "ask.toolrunner.master"

    fingerprint: str
