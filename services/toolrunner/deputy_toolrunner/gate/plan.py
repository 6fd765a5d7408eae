"""A plan as it is stored: one row, with its calls and its run's checkpoint beside it."""

import time
from functools import partial

import msgspec
from msgspec import Struct

from deputy.chat import ToolCall
from deputy.faults import Fault, Json, Problem
from deputy.identity import Caller, Scope
from deputy.messages.audit import Log, audited
from deputy.messages.toolrunner import FlowOutcome, Origin, Plan, PlanStatus
from deputy.sealing import Key
from deputy_toolrunner.agents.toolbox import pinned_toolbox
from deputy_toolrunner.call import Call
from deputy_toolrunner.gate.preview import Preview
from deputy_toolrunner.ledger import Outcome, Transaction
from deputy_toolrunner.metrics import count_ending

KEEP_SECONDS = 24 * 3600  # how long a decided plan's checkpoint and new passwords wait to be collected
_DECISIONS = {"pending": None, "rejected": "rejected", "expired": "expired"}


class Content(Struct, kw_only=True):
    """The sealed part of a plan's row."""

    requester: Caller
    origin: Origin
    calls: list[Json]  # for display: id, tool_name and tool_input, with secrets hidden
    preview: Preview
    results: list[bytes] = []
    error: Problem | None = None
    rejection_reason: str | None = None
    decided_by: str | None = None
    flow: FlowOutcome | None = None


class StoredPlan(Struct, kw_only=True):
    id: str
    env: str
    user: int
    conversation: int | None
    code: str
    needs_approver: bool = False
    shows_code: bool = True  # its requester could approve it when it was made
    announce_at: float | None = None  # when the webhook is next tried
    is_revised: bool = False  # its preview is not the first one
    has_begun: bool = False  # it may have changed something
    status: PlanStatus = "pending"
    proposed_at: int
    expires_at: int
    decided_at: int | None = None
    decided_in: str | None = None  # the run or request that last acted on it
    resumed_by: str | None = None  # the one run that may carry on
    has_secrets: bool = False
    undone_at: int | None = None
    content: Content

    @staticmethod
    def opened(row: Json, key: Key) -> "StoredPlan":
        return msgspec.convert(row | {"content": key.open(row["content"], Content)}, StoredPlan)

    @property
    def notice(self) -> Plan:
        return Plan(self.id, self.code if self.shows_code else "", self.content.preview.summary)

    @property
    def decision(self) -> str | None:
        return _DECISIONS.get(self.status, "approved")

    async def store(self, transaction: Transaction) -> None:
        key = await transaction.ledger.keys.get(self.content.requester.scope)
        row = msgspec.structs.asdict(self) | {"content": key.seal(self.content)}
        where = {"env": self.env, "id": self.id}
        await transaction.ledger.database.plans.replace_one(
            where, row, upsert=True, session=transaction.session
        )

    async def save(self, transaction: Transaction, event: str, status: int, ip: str) -> None:
        """Stores the plan and logs what happened to it."""
        await self.store(transaction)
        content = self.content
        key = await transaction.ledger.keys.get(content.requester.scope)
        body = {
            "calls": content.calls,
            "summary": content.preview.summary,
            "reason": content.rejection_reason,
        }
        facts = {
            "log": Log.PLANS,
            "action": event,
            "resource": f"/api/v1/ai/pending-actions/{self.id}",
            "status": status,
            "ip": ip,
            "agent": content.origin.workflow,
            "run": content.origin.run,
            "plan": self.id,
            "conversation": self.conversation,
            "decision": self.decision,
            "approver": content.decided_by,
        }
        transaction.audit(
            audited(f"{self.id}.{event}.{self.decided_in}", content.requester, key, body, **facts)
        )

    async def calls(self, transaction: Transaction) -> list[Call]:
        """There are none once the plan has ended."""
        key = await transaction.ledger.keys.get(self.content.requester.scope)
        sealed, origin = await transaction.blobs.get(f"calls.{self.id}"), self.content.origin
        toolbox = await pinned_toolbox(transaction.ledger, origin)
        calls = [
            Call.by_model(c, origin, toolbox) for c in (key.open(sealed, list[ToolCall]) if sealed else ())
        ]
        for call in calls:
            call.approver = self.content.decided_by
        return calls

    async def answer(self, transaction: Transaction, call: Call, outcome: Outcome) -> None:
        """Settles one of its calls, for the run that goes on and for the log."""
        requester = self.content.requester
        outcome = msgspec.structs.replace(outcome, held_in=self.content.origin.run)
        await transaction.settle(call.row, call.asked, self.user, outcome)
        key = await transaction.ledger.keys.get(requester.scope)
        transaction.audit(call.event(requester, key, outcome, self.id, self.decision))

    async def end(self, transaction: Transaction) -> None:
        await transaction.blobs.delete(f"calls.{self.id}")
        await transaction.blobs.expire(f"checkpoint.{self.id}", KEEP_SECONDS)
        waited = (self.decided_at or time.time()) - self.proposed_at
        transaction.counts.append(partial(count_ending, self.status, waited))

    @property
    def is_overdue(self) -> bool:
        return self.status == "pending" and self.expires_at <= time.time()


def no_such_plan() -> Fault:
    return Fault(404, "ERR_PLAN_NOT_FOUND", "You have no pending action with that code or id.")


async def find_plan(transaction: Transaction, where: Json) -> StoredPlan | None:
    ledger = transaction.ledger
    row = await ledger.database.plans.find_one(
        where | {"env": transaction.environment}, session=transaction.session
    )
    return StoredPlan.opened(row, await ledger.keys.get(Scope(row["env"], row["user"]))) if row else None
