"""Turns the held calls of one reply into a plan."""

import time
from functools import partial

from msgspec.structs import replace

from deputy import logs
from deputy.chat import ToolCall
from deputy.codes import new_code
from deputy.faults import Fault, Problem, Unavailable
from deputy.identity import Caller
from deputy.messages.toolrunner import HoldCalls, Plan
from deputy.redaction import redact_json
from deputy_toolrunner.agents.toolbox import pinned_toolbox
from deputy_toolrunner.call import Call, Result
from deputy_toolrunner.directory import Change
from deputy_toolrunner.gate.approvers import may_approve_own
from deputy_toolrunner.gate.plan import Content, StoredPlan, find_plan
from deputy_toolrunner.gate.preview import Preview, literal, outside_line, preview_of
from deputy_toolrunner.ledger import Ledger, Outcome, Transaction
from deputy_toolrunner.metrics import PLANS_HELD, count
from deputy_toolrunner.writes import apply, context_in

_APART = Problem(
    409,
    "ERR_PLAN_MIXED",
    "Changes to definitions cannot share a plan with other calls. Make this call again, in a later reply.",
)


class CallFailed(Exception):
    def __init__(self, call: Call, problem: Problem) -> None:
        self.call = call
        self.problem = problem


class Previewed(Exception):
    """Aborts a transaction and carries out what it would have done."""

    def __init__(self, preview: Preview) -> None:
        self.preview = preview


async def apply_all(
    transaction: Transaction, calls: list[Call], caller: Caller
) -> tuple[list[tuple[Result, list[Change]]], Preview]:
    """Makes the writes. Outside calls, which come last, are only checked."""
    applied, outside = [], []
    for call in calls:
        try:
            if call.goes_outside:
                arguments = await call.check(await context_in(transaction, call, caller.credential))
                outside.append(outside_line(call.name, arguments))
            else:
                applied.append(await apply(transaction, call, caller.credential))
        except Unavailable:
            raise
        except Fault as fault:
            raise CallFailed(call, fault.problem) from None
    preview = await preview_of([changes for _, changes in applied], transaction.directory())
    warnings = {
        f"{literal(op.name)} asks: {literal(op.confirm_text)}": None
        for call in calls
        if (op := call.operation) and op.confirm_text
    }
    return applied, replace(preview, summary=[*preview.summary, *outside, *warnings])


async def refuse(transaction: Transaction, failure: CallFailed, caller: Caller, held_in: str | None) -> None:
    call, outcome = failure.call, Outcome(problem=failure.problem, held_in=held_in)
    await transaction.settle(call.row, call.asked, caller.user, outcome)
    transaction.audit(call.event(caller, await transaction.ledger.keys.get(caller.scope), outcome))
    transaction.counts.append(partial(count, call, outcome))


async def hold(ledger: Ledger, request: HoldCalls, caller: Caller) -> Plan | None:
    """Nobody is asked about a call that would fail. It is settled with its error instead."""
    origin, plan_id = request.origin, f"pa_{request.calls[0].id.removeprefix('call_')}"
    logs.RUN.set(origin.run)
    toolbox = await pinned_toolbox(ledger, origin)
    calls = [call for given in request.calls if (call := Call.by_model(given, origin, toolbox)).has_effect]
    calls.sort(key=lambda call: call.goes_outside)  # the writes share one transaction, which comes first
    preview, failures = await _dry_run(ledger, calls, caller)
    failed = {failure.call.id for failure in failures}
    kept = [ToolCall(call.id, call.name, call.arguments) for call in calls if call.id not in failed]
    needs_approver = any(c.operation and c.operation.needs_approver for c in calls if c.id not in failed)

    async def store(transaction: Transaction) -> Plan | None:
        if earlier := await find_plan(transaction, {"id": plan_id}):
            return earlier.notice
        if await transaction.recall(calls[0].row, calls[0].asked):
            return None
        for failure in failures:
            await refuse(transaction, failure, caller, origin.run if kept else None)
        if not kept:
            return None
        shown = [{"id": c.id, "tool_name": c.name, "tool_input": redact_json(c.arguments)} for c in kept]
        plan = StoredPlan(
            id=plan_id,
            env=caller.environment,
            user=caller.user,
            conversation=origin.conversation,
            code=new_code(),
            needs_approver=needs_approver,
            shows_code=not needs_approver or await may_approve_own(transaction, caller),
            announce_at=0 if needs_approver and ledger.settings.approval_webhook_url else None,
            proposed_at=int(time.time()),
            expires_at=int(time.time()) + ledger.settings.plan_seconds,
            content=Content(
                requester=caller, origin=replace(origin, secret=b""), calls=shown, preview=preview
            ),
        )
        await plan.save(transaction, "HOLD", 202, origin.ip)
        await transaction.blobs.put(f"calls.{plan_id}", (await ledger.keys.get(caller.scope)).seal(kept))
        await transaction.blobs.put(f"checkpoint.{plan_id}", request.checkpoint)
        transaction.counts.append(PLANS_HELD.inc)
        return plan.notice

    return await ledger.transact(caller.environment, store)


async def _dry_run(ledger: Ledger, calls: list[Call], caller: Caller) -> tuple[Preview, list[CallFailed]]:
    # Or an approver would also decide what only the requester may.
    kinds = [bool(call.operation and call.operation.needs_approver) for call in calls]
    failures = [CallFailed(call, _APART) for call, kind in zip(calls, kinds, strict=True) if kind != kinds[0]]

    async def rehearse(transaction: Transaction) -> None:
        remaining = [call for call in calls if all(call is not failure.call for failure in failures)]
        if await transaction.recall(calls[0].row, calls[0].asked):
            remaining = []  # asked again after its plan was carried out
        raise Previewed((await apply_all(transaction, remaining, caller))[1])

    while True:
        try:
            await ledger.transact(caller.environment, rehearse)
        except CallFailed as failure:
            failures.append(failure)
        except Previewed as done:
            return done.preview, failures
