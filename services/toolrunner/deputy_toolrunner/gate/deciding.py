"""One transaction records a decision, its effects, and the order for the run to go on."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from prometheus_client import Counter

from deputy.codes import Decision, new_code
from deputy.faults import Fault, Json, Problem
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.messages.runs import Request, RunRequested
from deputy.messages.toolrunner import Resumed, ResumePlan
from deputy_toolrunner import outbox
from deputy_toolrunner.executor import count, record
from deputy_toolrunner.gate.holding import CallFailed, Previewed, apply_all, refuse
from deputy_toolrunner.gate.plan import Status, StoredPlan, find_plan
from deputy_toolrunner.gate.preview import Preview
from deputy_toolrunner.ledger import Ledger, Outcome, Transaction

KEEP_SECONDS = 24 * 3600  # how long a decided plan's checkpoint and new passwords wait to be collected
DECISIONS = Counter("deputy_plans_decided", "Plans decided", ["status"])
Step = Callable[[Transaction, StoredPlan], Awaitable[None]]


def no_such_plan() -> Fault:
    return Fault(404, "ERR_PLAN_NOT_FOUND", "You have no pending action with that code or id.")


@dataclass
class Decider:
    ledger: Ledger
    caller: Caller
    id: str  # of the deciding run or request, so that asking again repeats nothing
    ip: str
    goes_on: bool = False  # the decider is a run, which carries on by itself

    async def approve(self, where: Json) -> StoredPlan:
        try:
            return await self._on_pending(where, self._execute)
        except CallFailed as failure:
            return await self._on_pending(where, partial(self._fail, failure))
        except Previewed as changed:
            return await self._on_pending(where, partial(self._ask_again, changed.preview))

    async def reject(self, where: Json, reason: str | None = None) -> StoredPlan:
        async def step(transaction: Transaction, plan: StoredPlan) -> None:
            plan.content.rejection_reason = reason
            why = f" Their reason: {reason}" if reason else ""
            problem = Problem(
                409, "ERR_REJECTED", f"The user rejected this call, so nothing was changed.{why}"
            )
            await self._answer_all(transaction, plan, problem, "rejected")
            await self._close(transaction, plan, "rejected", "REJECT")

        return await self._on_pending(where, step)

    async def expire(self, transaction: Transaction, plan: StoredPlan) -> None:
        problem = Problem(409, "ERR_EXPIRED", "Nobody confirmed this call in time, so nothing was changed.")
        await self._answer_all(transaction, plan, problem, "expired")
        await self._close(transaction, plan, "expired", "EXPIRE")

    async def _on_pending(self, where: Json, step: Step) -> StoredPlan:
        async def work(transaction: Transaction) -> StoredPlan:
            own = {"user": self.caller.user}
            if repeated := await find_plan(transaction, own | {"decided_in": self.id}):
                return repeated
            if not (plan := await find_plan(transaction, own | where)):
                raise no_such_plan()
            if plan.status != "pending" or plan.is_overdue:
                state = "expired" if plan.is_overdue else plan.status
                raise Fault(
                    409, "ERR_PLAN_DECIDED", f"That action is no longer pending. Its status is: {state}."
                )
            plan.decided_in = self.id
            await step(transaction, plan)
            return plan

        return await self.ledger.transact(self.caller.environment, work)

    async def _execute(self, transaction: Transaction, plan: StoredPlan) -> None:
        calls = await plan.calls(transaction)
        applied, preview = await apply_all(transaction, calls, self.caller)
        if preview.digest != plan.content.preview.digest:
            raise Previewed(preview)
        for call, (result, changes) in zip(calls, applied, strict=True):
            await record(transaction, call, self.caller, result, changes, KEEP_SECONDS, plan.id)
            count(call, Outcome())
        plan.content.results = [result.hidden for result, _ in applied]
        plan.has_secrets = any(result.revealed != result.hidden for result, _ in applied)
        await self._close(transaction, plan, "executed", "APPROVE")

    async def _fail(self, failure: CallFailed, transaction: Transaction, plan: StoredPlan) -> None:
        plan.content.error = failure.problem
        await refuse(transaction, failure, self.caller, plan.content.origin.run, plan.id)
        problem = Problem(
            409, "ERR_PLAN_FAILED", "Another call of the same plan failed, so none was carried out."
        )
        await self._answer_all(transaction, plan, problem, "approved", but=failure.call.id)
        await self._close(transaction, plan, "failed", "APPROVE", failure.problem.status)

    async def _ask_again(self, preview: Preview, transaction: Transaction, plan: StoredPlan) -> None:
        plan.content.preview, plan.code = preview, new_code()
        await plan.save(transaction, "HOLD", 202, self.ip)

    async def _answer_all(
        self, transaction: Transaction, plan: StoredPlan, problem: Problem, decision: str, but: str = ""
    ) -> None:
        outcome = Outcome(problem=problem, held_in=plan.content.origin.run)
        key = await self.ledger.keys.get(self.caller.scope)
        for call in await plan.calls(transaction):
            if call.id != but:
                await transaction.settle(call.id, call.asked, plan.user, outcome)
                transaction.audit(call.event(self.caller, key, outcome, plan.id, decision))

    async def _close(
        self, transaction: Transaction, plan: StoredPlan, status: Status, event: str, code: int = 200
    ) -> None:
        plan.status, plan.decided_at = status, int(time.time())
        plan.resumed_by = self.id if self.goes_on else new_id()
        await plan.save(transaction, event, code, self.ip)
        await transaction.blobs.delete(f"calls.{plan.id}")
        await transaction.blobs.expire(f"checkpoint.{plan.id}", KEEP_SECONDS)
        DECISIONS.labels(status).inc()
        if not self.goes_on:
            origin, key = plan.content.origin, await self.ledger.keys.get(self.caller.scope)
            request = key.seal(Request(resumes=plan.id))
            # Marked as resent because the outbox may publish it twice.
            order = RunRequested(
                plan.resumed_by,
                origin.workflow,
                self.caller,
                origin.ip,
                request,
                None,
                origin.conversation,
                True,
            )
            transaction.letters.append(outbox.letter(plan.env, plan.resumed_by, order))


async def resume(ledger: Ledger, request: ResumePlan, caller: Caller) -> Resumed:
    origin = request.origin
    decider = Decider(ledger, caller, origin.run, origin.ip, goes_on=True)
    reader = Transaction(ledger, caller.environment, None)
    if isinstance(decision := request.plan, Decision):
        plan = await (decider.approve if decision.approve else decider.reject)({"code": decision.code})
    elif found := await find_plan(reader, {"user": caller.user, "id": decision, "resumed_by": origin.run}):
        plan = found
    else:
        raise no_such_plan()
    checkpoint = b"" if plan.status == "pending" else await reader.blobs.get(f"checkpoint.{plan.id}")
    return Resumed(
        plan.notice, plan.status, checkpoint, ledger.versions[caller.environment], plan.has_secrets
    )


async def expire_overdue(ledger: Ledger) -> None:
    async def expire(id: str, transaction: Transaction) -> None:
        if (plan := await find_plan(transaction, {"id": id})) and plan.is_overdue:
            await Decider(ledger, plan.content.requester, new_id(), "").expire(transaction, plan)

    overdue = {"status": "pending", "expires_at": {"$lte": time.time()}}
    for row in await ledger.database.plans.find(overdue, {"env": True, "id": True}, limit=100).to_list(None):
        await ledger.transact(row["env"], partial(expire, row["id"]))
