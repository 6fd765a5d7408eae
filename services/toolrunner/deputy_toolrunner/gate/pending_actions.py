"""Plans over HTTP. Each belongs to its requester; to anyone else it does not exist."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from pydantic import Field, SecretStr

from deputy.faults import Fault, Json
from deputy.identity import Tier
from deputy_toolrunner.arguments import Arguments, ByName, Name, Number, Prose
from deputy_toolrunner.executor import stored_secrets
from deputy_toolrunner.gate.deciding import Decider, no_such_plan
from deputy_toolrunner.gate.plan import Status, StoredPlan, find_plan
from deputy_toolrunner.operation import Context, Effect, operation

PATH = "/api/v1/ai/pending-actions"


class ListPlans(Arguments):
    status: Status | None = None
    conversationId: Number | None = None
    limit: Annotated[Number, Field(ge=1, le=500)] = 50


class Approve(ByName):
    code: Name | None = None  # if given, only the version of the plan that was shown with it is approved


class Reject(ByName):
    reason: Prose | None = None


@operation(f"GET {PATH}", Tier.REGULAR, logged=False)
async def list_pending_actions(args: ListPlans, context: Context) -> Json:
    """List the caller's plans, newest first."""
    caller, plans = context.caller, context.ledger.database.plans
    filters = {"status": args.status, "conversation": args.conversationId}
    where = {"env": caller.environment, "user": caller.user} | {
        k: v for k, v in filters.items() if v is not None
    }
    rows = await plans.find(where, sort=[("_id", -1)], limit=args.limit).to_list(None)
    key = await context.ledger.keys.get(caller.scope)
    items = [view_of(StoredPlan.opened(row, key)) for row in rows]
    return {"items": items, "total": await plans.count_documents(where)}


@operation(f"GET {PATH}/{{id}}", Tier.REGULAR, logged=False)
async def get_pending_action(args: ByName, context: Context) -> Json:
    """Show one plan and its preview."""
    return view_of(await _own_plan(args.id, context))


@operation(f"POST {PATH}/{{id}}/approve", Tier.REGULAR, Effect.OWN)
async def approve_pending_action(args: Approve, context: Context) -> Json:
    """Carry out a plan, whole or not at all."""
    plan = await _decider(context).approve(
        {"id": args.id} | ({"code": args.code.upper()} if args.code else {})
    )
    if plan.status == "pending":
        raise Fault(409, "ERR_PLAN_CHANGED", "The data has changed. Read the new preview, then decide again.")
    return view_of(plan)


@operation(f"POST {PATH}/{{id}}/reject", Tier.REGULAR, Effect.OWN)
async def reject_pending_action(args: Reject, context: Context) -> Json:
    """Turn a plan down. The model is told the reason."""
    return view_of(await _decider(context).reject({"id": args.id}, args.reason))


@operation(f"POST {PATH}/{{id}}/reveal", Tier.REGULAR, Effect.WRITE)
async def reveal_pending_action(args: ByName, context: Context) -> Json:
    """Show the passwords that an executed plan made. This works once."""
    items = []
    for call in (await _own_plan(args.id, context)).content.calls:
        if result := await stored_secrets(context.transaction, call["id"], context.caller, keep=False):
            items.append(call | {"password": SecretStr(msgspec.json.decode(result)["password"])})
    if not items:
        raise Fault(410, "ERR_NOTHING_TO_REVEAL", "This action made no password, or it was already shown.")
    return {"items": items}


def _decider(context: Context) -> Decider:
    return Decider(context.ledger, context.caller, context.id, context.ip)


async def _own_plan(id: str, context: Context) -> StoredPlan:
    if plan := await find_plan(context.transaction, {"user": context.caller.user, "id": id}):
        return plan
    raise no_such_plan()


def view_of(plan: StoredPlan) -> Json:
    content, preview = plan.content, plan.content.preview
    is_human_decision = plan.status not in ("pending", "expired")
    return {
        "id": plan.id,
        "status": plan.status,
        "code": plan.code,
        "conversation_id": plan.conversation,
        "tool_name": content.calls[0]["tool_name"],
        "tool_input": content.calls[0]["tool_input"],
        "calls": content.calls,
        "preview": {
            "summary": preview.summary,
            "changes": preview.changes,
            "total": preview.total,
            "access": preview.access,
        },
        "result": [msgspec.Raw(result) for result in content.results] or None,
        "error": content.error and f"{content.error.code}: {content.error.message}",
        "rejection_reason": content.rejection_reason,
        "proposed_by": content.requester.username,
        "proposed_at": _iso(plan.proposed_at),
        "expires_at": _iso(plan.expires_at),
        "decided_by": content.requester.username if is_human_decision else None,
        "decided_at": plan.decided_at and _iso(plan.decided_at),
    }


def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
