"""A plan as it is stored: one row, with its calls and its run's checkpoint beside it."""

import time
from typing import Literal

import msgspec
from msgspec import Struct

from deputy.chat import ToolCall
from deputy.faults import Json, Problem
from deputy.identity import Caller, Scope
from deputy.messages.audit import Log, audited
from deputy.messages.toolrunner import Origin, Plan
from deputy.sealing import Key
from deputy_toolrunner.agents.toolbox import pinned_toolbox
from deputy_toolrunner.call import Call
from deputy_toolrunner.gate.preview import Preview
from deputy_toolrunner.ledger import Transaction

Status = Literal["pending", "executed", "failed", "rejected", "expired"]
_DECISIONS = {"executed": "approved", "failed": "approved", "rejected": "rejected", "expired": "expired"}


class Content(Struct, kw_only=True):
    """The sealed part of a plan's row."""

    requester: Caller
    origin: Origin
    calls: list[Json]  # for display: id, tool_name and tool_input, with secrets hidden
    preview: Preview
    results: list[bytes] = []
    error: Problem | None = None
    rejection_reason: str | None = None


class StoredPlan(Struct, kw_only=True):
    id: str
    env: str
    user: int
    conversation: int | None
    code: str
    status: Status = "pending"
    proposed_at: int
    expires_at: int
    decided_at: int | None = None
    decided_in: str | None = None  # the run or request that last acted on it
    resumed_by: str | None = None  # the one run that may carry on
    has_secrets: bool = False
    content: Content

    @staticmethod
    def opened(row: Json, key: Key) -> "StoredPlan":
        return msgspec.convert(row | {"content": key.open(row["content"], Content)}, StoredPlan)

    @property
    def notice(self) -> Plan:
        return Plan(self.id, self.code, self.content.preview.summary)

    async def save(self, transaction: Transaction, event: str, status: int, ip: str) -> None:
        """Stores the plan and logs what happened to it."""
        content = self.content
        key = await transaction.ledger.keys.get(content.requester.scope)
        row = msgspec.structs.asdict(self) | {"content": key.seal(content)}
        where = {"env": self.env, "id": self.id}
        await transaction.ledger.database.plans.replace_one(
            where, row, upsert=True, session=transaction.session
        )
        body = {
            "calls": content.calls,
            "summary": content.preview.summary,
            "reason": content.rejection_reason,
        }
        is_decided = self.status not in ("pending", "expired")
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
            "decision": _DECISIONS.get(self.status),
            "approver": content.requester.username if is_decided else None,
        }
        transaction.audit(
            audited(f"{self.id}.{event}.{self.decided_in}", content.requester, key, body, **facts)
        )

    async def calls(self, transaction: Transaction) -> list[Call]:
        key = await transaction.ledger.keys.get(self.content.requester.scope)
        stored = key.open(await transaction.blobs.get(f"calls.{self.id}"), list[ToolCall])
        toolbox = await pinned_toolbox(transaction.ledger, self.content.origin)
        return [Call.by_model(call, self.content.origin, toolbox) for call in stored]

    @property
    def is_overdue(self) -> bool:
        return self.status == "pending" and self.expires_at <= time.time()


async def find_plan(transaction: Transaction, where: Json) -> StoredPlan | None:
    ledger = transaction.ledger
    row = await ledger.database.plans.find_one(
        where | {"env": transaction.environment}, session=transaction.session
    )
    return StoredPlan.opened(row, await ledger.keys.get(Scope(row["env"], row["user"]))) if row else None
