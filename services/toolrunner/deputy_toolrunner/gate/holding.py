"""Turns the held calls of one reply into a plan."""

import time

from msgspec.structs import replace

from deputy.codes import new_code
from deputy.faults import Fault, Problem, Unavailable
from deputy.identity import Caller
from deputy.messages.toolrunner import HoldCalls, Plan
from deputy.redaction import redact_json
from deputy_toolrunner.agents.toolbox import pinned_toolbox
from deputy_toolrunner.call import Call, Result
from deputy_toolrunner.directory import Change
from deputy_toolrunner.executor import apply, count
from deputy_toolrunner.gate.plan import Content, StoredPlan, find_plan
from deputy_toolrunner.gate.preview import Preview, preview_of
from deputy_toolrunner.ledger import Ledger, Outcome, Transaction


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
    applied = []
    for call in calls:
        try:
            applied.append(await apply(transaction, call, caller.credential))
        except Unavailable:
            raise
        except Fault as fault:
            raise CallFailed(call, fault.problem) from None
    return applied, await preview_of([changes for _, changes in applied], transaction.directory())


async def refuse(
    transaction: Transaction, failure: CallFailed, caller: Caller, held_in: str | None, plan: str | None
) -> None:
    call, outcome = failure.call, Outcome(problem=failure.problem, held_in=held_in)
    await transaction.settle(call.id, call.asked, caller.user, outcome)
    key = await transaction.ledger.keys.get(caller.scope)
    transaction.audit(call.event(caller, key, outcome, plan, "approved" if plan else None))
    count(call, outcome)


async def hold(ledger: Ledger, request: HoldCalls, caller: Caller) -> Plan | None:
    """Nobody is asked about a call that would fail. It is settled with its error instead."""
    origin, plan_id = request.origin, f"pa_{request.calls[0].id.removeprefix('call_')}"
    toolbox = await pinned_toolbox(ledger, origin)
    calls = [call for given in request.calls if (call := Call.by_model(given, origin, toolbox)).writes]
    preview, failures = await _dry_run(ledger, calls, caller)
    failed = {failure.call.id for failure in failures}
    kept = [call for call in request.calls if call.id in {call.id for call in calls} - failed]

    async def store(transaction: Transaction) -> Plan | None:
        if earlier := await find_plan(transaction, {"id": plan_id}):
            return earlier.notice
        if await transaction.recall(calls[0].id, calls[0].asked):
            return None
        for failure in failures:
            await refuse(transaction, failure, caller, origin.run if kept else None, None)
        if not kept:
            return None
        shown = [{"id": c.id, "tool_name": c.name, "tool_input": redact_json(c.arguments)} for c in kept]
        plan = StoredPlan(
            id=plan_id,
            env=caller.environment,
            user=caller.user,
            conversation=origin.conversation,
            code=new_code(),
            proposed_at=int(time.time()),
            expires_at=int(time.time()) + ledger.settings.plan_seconds,
            content=Content(
                requester=caller, origin=replace(origin, secret=b""), calls=shown, preview=preview
            ),
        )
        await plan.save(transaction, "HOLD", 202, origin.ip)
        await transaction.blobs.put(f"calls.{plan_id}", (await ledger.keys.get(caller.scope)).seal(kept))
        await transaction.blobs.put(f"checkpoint.{plan_id}", request.checkpoint)
        return plan.notice

    return await ledger.transact(caller.environment, store)


async def _dry_run(ledger: Ledger, calls: list[Call], caller: Caller) -> tuple[Preview, list[CallFailed]]:
    failures: list[CallFailed] = []

    async def rehearse(transaction: Transaction) -> None:
        remaining = [call for call in calls if all(call is not failure.call for failure in failures)]
        raise Previewed((await apply_all(transaction, remaining, caller))[1])

    while True:
        try:
            await ledger.transact(caller.environment, rehearse)
        except CallFailed as failure:
            failures.append(failure)
        except Previewed as done:
            return done.preview, failures
