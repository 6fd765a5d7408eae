"""Makes an approved plan's outside calls, one by one and in no transaction.

Any number of replicas may do this at once: each call's handler sees to it that it happens at most once.
"""

import time
from functools import partial

from deputy.faults import Fault, Problem, Unavailable
from deputy.genai import tool_span
from deputy.messages.sandbox import may_have_begun
from deputy.tasks import Ongoing
from deputy_toolrunner.call import Call
from deputy_toolrunner.gate.plan import StoredPlan, find_plan
from deputy_toolrunner.ledger import Ledger, Outcome, Transaction
from deputy_toolrunner.metrics import count, time_call
from deputy_toolrunner.writes import context_in

ABANDONED_SECONDS = 30
NOT_REACHED = Problem(
    409, "ERR_PLAN_FAILED", "An earlier call of the same plan failed, so this was not made."
)
_ongoing: Ongoing[None] = Ongoing()


async def carry_out(ledger: Ledger, plan: StoredPlan, seconds: float) -> StoredPlan:
    """Returns the plan as it stands when that is done, or after `seconds`."""
    if plan.status != "approved":
        return plan
    await _follow(ledger, plan.env, plan.id, seconds)
    return await find_plan(ledger.reader(plan.env), {"id": plan.id}) or plan


async def carry_out_abandoned(ledger: Ledger) -> None:
    """For a plan whose toolrunner died, and whose run never came for it."""
    left = {"status": "approved", "decided_at": {"$lte": time.time() - ABANDONED_SECONDS}}
    for row in await ledger.database.plans.find(left, ["env", "id"], limit=100).to_list(None):
        await _follow(ledger, row["env"], row["id"], 1)


async def _follow(ledger: Ledger, environment: str, id: str, seconds: float) -> None:
    await _ongoing.follow((environment, id), partial(_make_calls, ledger.reader(environment), id), seconds)


async def _make_calls(reader: Transaction, id: str) -> None:
    if not (plan := await find_plan(reader, {"id": id})):
        return
    for call in await plan.calls(reader):
        if not await reader.recall(call.row, call.asked):
            started = time.monotonic()
            try:
                with tool_span(call.name, call.id):
                    result = await call.invoke(
                        await context_in(reader, call, plan.content.requester.credential)
                    )
                outcome = Outcome(result.hidden)
            except Unavailable:
                raise
            except Fault as fault:
                outcome = Outcome(problem=fault.problem)
            time_call(call, started)
            await reader.ledger.transact(plan.env, partial(_note, id, call, outcome))


async def _note(id: str, call: Call, outcome: Outcome, transaction: Transaction) -> None:
    if await transaction.recall(call.row, call.asked):
        return None
    if not (plan := await find_plan(transaction, {"id": id})):
        return None
    await plan.answer(transaction, call, outcome)
    transaction.counts.append(partial(count, call, outcome))
    later = (await plan.calls(transaction))[len(plan.content.results) + 1 :]
    plan.content.results += [] if outcome.problem else [outcome.data]
    if problem := call.failure(outcome):
        plan.status, plan.content.error = "failed", problem
        for skipped in later:
            await plan.answer(transaction, skipped, Outcome(problem=NOT_REACHED))
    else:
        plan.status = "approved" if later else "executed"
    plan.has_begun = plan.has_begun or not problem or may_have_begun(problem)
    if plan.status == "approved":
        return await plan.store(transaction)
    await plan.end(transaction)
    return await plan.save(transaction, "EXECUTE", problem.status if problem else 200, call.ip)
