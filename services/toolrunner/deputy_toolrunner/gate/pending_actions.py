"""Plans over HTTP. To someone who may not see one, it does not exist."""

import time
from typing import Any

import msgspec
from pydantic import SecretStr

from deputy.faults import ERASED, Fault, Json
from deputy.identity import Scope, Tier
from deputy.messages.toolrunner import FlowOutcome, PlanStatus
from deputy.shapes import Named, page
from deputy.views import iso
from deputy_toolrunner.arguments import ByName, Name, Number, Prose
from deputy_toolrunner.gate.approvers import visible_to
from deputy_toolrunner.gate.carrying_out import carry_out
from deputy_toolrunner.gate.choices import choices
from deputy_toolrunner.gate.deciding import Decider, plan_changed
from deputy_toolrunner.gate.plan import StoredPlan, find_plan, no_such_plan
from deputy_toolrunner.gate.preview import PREVIEW
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import Page
from deputy_toolrunner.rights import Rights
from deputy_toolrunner.writes import stored_secrets

PATH = "/api/v1/ai/pending-actions"
WAIT_SECONDS = 10  # for outside calls, after which a plan is shown as approved and goes on
_CALL: Json = {"id": str, "tool_name": str, "tool_input": Any}
_PLAN = Named(
    "PendingAction",
    {
        **dict.fromkeys(("id", "tool_name", "proposed_by", "proposed_at", "expires_at"), str),
        **dict.fromkeys(
            ("code", "error", "rejection_reason", "decided_by", "decided_at", "undone_at"), str | None
        ),
        "status": PlanStatus,
        "needs_approver": bool,
        "conversation_id": int | None,
        "resumed_run_id": str | None,
        "tool_input": Any,
        "calls": [Named("PlannedCall", _CALL)],
        "preview": PREVIEW,
        "result": list[Any] | None,
        "flow": FlowOutcome | None,
        "can": dict.fromkeys(("approve", "reject", "reveal", "undo"), bool),
    },
)
_REVEALED = {"items": [Named("RevealedPassword", _CALL | {"password": str})]}


class ListPlans(Page):
    status: PlanStatus | None = None
    decided: bool = False  # all but those that are pending
    conversationId: Number | None = None


class Approve(ByName):
    code: Name | None = None  # if given, only the version of the plan that was shown with it is approved
    digest: Name | None = None  # likewise, for the preview that has it


class Reject(ByName):
    reason: Prose | None = None


@operation(f"GET {PATH}", Tier.REGULAR, logged=False, answers=page(_PLAN))
async def list_pending_actions(args: ListPlans, context: Context) -> Json:
    """List the plans that the caller may see, newest first."""
    caller, plans = context.caller, context.ledger.database.plans
    rights, status = await context.rights(), args.status or ({"$ne": "pending"} if args.decided else None)
    filters = {"status": status, "conversation": args.conversationId}
    where = {"env": caller.environment} | visible_to(rights)
    where |= {name: value for name, value in filters.items() if value is not None}
    rows = await plans.find(where, sort=[("_id", -1)], skip=args.skip, limit=args.limit).to_list(None)
    items = []
    for row in rows:
        try:
            key = await context.ledger.keys.get(Scope(row["env"], row["user"]))
            items.append(await _shown(StoredPlan.opened(row, key), rights, context))
        except Fault as fault:
            if fault.problem.code != ERASED:
                raise
    return {"items": items, "total": await plans.count_documents(where)}


@operation(f"GET {PATH}/{{id}}", Tier.REGULAR, logged=False, answers=_PLAN)
async def get_pending_action(args: ByName, context: Context) -> Json:
    """Show one plan and its preview."""
    rights = await context.rights()
    return await _shown(await _plan(args.id, visible_to(rights), context), rights, context)


@operation(f"POST {PATH}/{{id}}/approve", Tier.REGULAR, Effect.OWN, answers=_PLAN)
async def approve_pending_action(args: Approve, context: Context) -> Json:
    """Carry out a plan. Its writes are made whole or not at all."""
    rights = await context.rights()
    by_code = {"user": context.caller.user, "code": args.code.upper()} if args.code else {}
    plan = await _decider(context).approve({"id": args.id} | by_code, args.digest)
    if not plan.decided_at:
        raise plan_changed()
    seconds = max(plan.decided_at + WAIT_SECONDS - time.time(), 0)
    return await _shown(await carry_out(context.ledger, plan, seconds), rights, context)


@operation(f"POST {PATH}/{{id}}/reject", Tier.REGULAR, Effect.OWN, answers=_PLAN)
async def reject_pending_action(args: Reject, context: Context) -> Json:
    """Turn a plan down. The model is told the reason."""
    plan = await _decider(context).reject({"id": args.id}, args.reason)
    return await _shown(plan, await context.rights(), context)


@operation(f"POST {PATH}/{{id}}/reveal", Tier.REGULAR, Effect.WRITE, answers=_REVEALED)
async def reveal_pending_action(args: ByName, context: Context) -> Json:
    """Show the passwords that an executed plan made. This works once."""
    items = []
    for call in (await _plan(args.id, {"user": context.caller.user}, context)).content.calls:
        if result := await stored_secrets(context.transaction, call["id"], context.caller, keep=False):
            items.append(call | {"password": SecretStr(msgspec.json.decode(result)["password"])})
    if not items:
        raise Fault(410, "ERR_NOTHING_TO_REVEAL", "This action made no password, or it was already shown.")
    return {"items": items}


def _decider(context: Context) -> Decider:
    return Decider(context.ledger, context.caller, context.id, context.ip)


async def _plan(id: str, among: Json, context: Context) -> StoredPlan:
    if plan := await find_plan(context.transaction, among | {"id": id}):
        return plan
    raise no_such_plan()


async def _shown(plan: StoredPlan, rights: Rights, context: Context) -> Json:
    return view_of(plan, rights.caller.user) | {"can": await choices(context.ledger, rights, plan)}


def view_of(plan: StoredPlan, viewer: int) -> Json:
    content = plan.content
    return {
        "id": plan.id,
        "status": plan.status,
        "code": plan.code if plan.shows_code and viewer == plan.user else None,
        "needs_approver": plan.needs_approver,
        "conversation_id": plan.conversation,
        # A run that decided went on by itself, wherever it was asked.
        "resumed_run_id": None if plan.resumed_by == plan.decided_in else plan.resumed_by,
        "tool_name": content.calls[0]["tool_name"],
        "tool_input": content.calls[0]["tool_input"],
        "calls": content.calls,
        "preview": msgspec.structs.asdict(content.preview),
        "result": [msgspec.Raw(result) for result in content.results] or None,
        "flow": content.flow,
        "error": content.error and f"{content.error.code}: {content.error.message}",
        "rejection_reason": content.rejection_reason,
        "proposed_by": content.requester.username,
        "proposed_at": iso(plan.proposed_at),
        "expires_at": iso(plan.expires_at),
        "decided_by": content.decided_by,
        "decided_at": plan.decided_at and iso(plan.decided_at),
        "undone_at": plan.undone_at and iso(plan.undone_at),
    }
