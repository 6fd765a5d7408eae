"""One transaction records a decision, its effects, and the order for the run to go on."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from deputy import logs
from deputy.codes import Decision, new_code
from deputy.faults import Fault, Json, Problem
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.messages.memory import GetTitles
from deputy.messages.runs import Request, RunRequested
from deputy.messages.toolrunner import NoteFlow, Resumed, ResumePlan
from deputy_toolrunner import outbox
from deputy_toolrunner.executor import FOLLOW_SECONDS
from deputy_toolrunner.gate.approvers import require_say
from deputy_toolrunner.gate.carrying_out import carry_out
from deputy_toolrunner.gate.holding import CallFailed, Previewed, apply_all
from deputy_toolrunner.gate.plan import KEEP_SECONDS, StoredPlan, find_plan, no_such_plan
from deputy_toolrunner.gate.preview import Preview
from deputy_toolrunner.ledger import Ledger, Outcome, Transaction
from deputy_toolrunner.metrics import count
from deputy_toolrunner.outside.tools import cut
from deputy_toolrunner.writes import record

Step = Callable[[Transaction, StoredPlan], Awaitable[None]]
_ORPHANED = Problem(409, "ERR_PLAN_ORPHANED", "The conversation that asked for this has been deleted.")
_NONE_RAN = Problem(409, "ERR_PLAN_FAILED", "Another call of the same plan failed, so none was carried out.")


def plan_changed() -> Fault:
    advice = "Read the new preview, then approve with its digest."
    return Fault(409, "ERR_PLAN_CHANGED", f"The data has changed. {advice}")


@dataclass
class Decider:
    ledger: Ledger
    caller: Caller
    id: str  # of the deciding run or request, so that asking again repeats nothing
    ip: str
    goes_on: bool = False  # the decider is a run, which carries on by itself

    async def approve(self, where: Json, digest: str | None = None) -> StoredPlan:
        """With a `digest`, only that version of the preview is approved."""
        execute = partial(self._execute, digest, await self._is_orphaned(where))
        try:
            return await self._on_pending(where, execute)
        except CallFailed as failure:
            return await self._on_pending(where, partial(self._fail, failure))
        except Previewed as changed:
            return await self._on_pending(where, partial(self._ask_again, changed.preview))

    async def reject(self, where: Json, reason: str | None = None) -> StoredPlan:
        async def step(transaction: Transaction, plan: StoredPlan) -> None:
            plan.status, plan.content.rejection_reason = "rejected", reason
            who = "The user" if plan.user == self.caller.user else "An approver"
            why = f" Their reason: {reason}" if reason else ""
            problem = Problem(409, "ERR_REJECTED", f"{who} rejected this call, so nothing was changed.{why}")
            await _answer_all(transaction, plan, problem)
            await self._close(transaction, plan, "REJECT")

        return await self._on_pending(where, step, approves=False)

    async def expire(self, transaction: Transaction, plan: StoredPlan) -> None:
        plan.status = "expired"
        problem = Problem(409, "ERR_EXPIRED", "Nobody confirmed this call in time, so nothing was changed.")
        await _answer_all(transaction, plan, problem)
        await self._close(transaction, plan, "EXPIRE")

    async def _is_orphaned(self, where: Json) -> bool:
        plan = await find_plan(self.ledger.reader(self.caller.environment), where)
        if not plan or plan.conversation is None:
            return False
        return not await self.ledger.bus.ask(GetTitles(plan.content.requester.scope, [plan.conversation]))

    async def _on_pending(self, where: Json, step: Step, *, approves: bool = True) -> StoredPlan:
        async def work(transaction: Transaction) -> StoredPlan:
            whatever_its_code = {name: value for name, value in where.items() if name != "code"}
            if repeated := await find_plan(transaction, whatever_its_code | {"decided_in": self.id}):
                return repeated
            if not (plan := await find_plan(transaction, where)):
                raise no_such_plan()
            await require_say(transaction, self.caller, plan, approves=approves)
            if plan.status != "pending" or plan.is_overdue:
                state = "expired" if plan.is_overdue else plan.status
                raise Fault(
                    409, "ERR_PLAN_DECIDED", f"That action is no longer pending. Its status is: {state}."
                )
            plan.decided_in, plan.content.decided_by = self.id, self.caller.username
            if plan.user == self.caller.user:
                plan.content.requester = self.caller  # the credential that asked may have ended since
            await step(transaction, plan)
            return plan

        return await self.ledger.transact(self.caller.environment, work)

    async def _execute(
        self, digest: str | None, is_orphaned: bool, transaction: Transaction, plan: StoredPlan
    ) -> None:
        requester, shown = plan.content.requester, plan.content.preview.digest
        if is_orphaned:
            raise Fault.of(_ORPHANED)
        # Another approver may have met the change, and this one have read only what came before it.
        if digest != shown and (digest or (plan.is_revised and plan.user != self.caller.user)):
            raise plan_changed()
        calls = await plan.calls(transaction)
        applied, preview = await apply_all(transaction, calls, requester)
        if preview.digest != shown:
            raise Previewed(preview)
        for call, (result, changes) in zip(calls, applied, strict=False):
            await record(transaction, call, requester, result, changes, KEEP_SECONDS, plan.id)
            transaction.counts.append(partial(count, call, Outcome()))
        plan.content.results = [result.hidden for result, _ in applied]
        plan.has_secrets = any(result.revealed != result.hidden for result, _ in applied)
        plan.status, plan.has_begun = "approved" if len(applied) < len(calls) else "executed", bool(applied)
        await self._close(transaction, plan, "APPROVE")

    async def _fail(self, failure: CallFailed, transaction: Transaction, plan: StoredPlan) -> None:
        plan.status, plan.content.error = "failed", failure.problem
        for call in await plan.calls(transaction):
            problem = failure.problem if call.id == failure.call.id else _NONE_RAN
            call.app = failure.call.app if call.id == failure.call.id else None
            await plan.answer(transaction, call, Outcome(problem=problem))
        transaction.counts.append(partial(count, failure.call, Outcome(problem=failure.problem)))
        await self._close(transaction, plan, "APPROVE", failure.problem.status)

    async def _ask_again(self, preview: Preview, transaction: Transaction, plan: StoredPlan) -> None:
        plan.content.preview, plan.content.decided_by = preview, None
        plan.code, plan.is_revised = new_code(), True
        await plan.save(transaction, "HOLD", 202, self.ip)

    async def _close(self, transaction: Transaction, plan: StoredPlan, event: str, code: int = 200) -> None:
        plan.decided_at, plan.resumed_by = int(time.time()), self.id if self.goes_on else new_id()
        await plan.save(transaction, event, code, self.ip)
        if plan.status != "approved":
            await plan.end(transaction)
        if not self.goes_on:
            origin, requester = plan.content.origin, plan.content.requester
            request = (await self.ledger.keys.get(requester.scope)).seal(Request(resumes=plan.id))
            # Marked as resent because the outbox may publish it twice.
            order = RunRequested(
                plan.resumed_by,
                origin.workflow,
                requester,
                origin.ip,
                request,
                None,
                origin.conversation,
                True,
            )
            transaction.letters.append(outbox.letter(plan.env, plan.resumed_by, order))


async def _answer_all(transaction: Transaction, plan: StoredPlan, problem: Problem) -> None:
    for call in await plan.calls(transaction):
        await plan.answer(transaction, call, Outcome(problem=problem))


async def resume(ledger: Ledger, request: ResumePlan, caller: Caller) -> Resumed:
    origin = request.origin
    logs.RUN.set(origin.run)
    decider = Decider(ledger, caller, origin.run, origin.ip, goes_on=True)
    reader = ledger.reader(caller.environment)
    if isinstance(decision := request.plan, Decision):
        plan = await (decider.approve if decision.approve else decider.reject)(
            {"user": caller.user, "code": decision.code}
        )
    elif found := await find_plan(reader, {"user": caller.user, "id": decision, "resumed_by": origin.run}):
        plan = found
    else:
        raise no_such_plan()
    plan = await carry_out(ledger, plan, FOLLOW_SECONDS)
    checkpoint = (
        b"" if plan.status in ("pending", "approved") else await reader.blobs.get(f"checkpoint.{plan.id}")
    )
    return Resumed(
        plan.notice,
        plan.status,
        checkpoint,
        ledger.versions[caller.environment],
        plan.has_secrets,
        plan.has_begun,
    )


async def note_flow(ledger: Ledger, note: NoteFlow) -> None:
    async def keep(transaction: Transaction) -> None:
        if plan := await find_plan(transaction, {"id": note.plan, "resumed_by": note.origin.run}):
            plan.content.flow = replace(note.outcome, text=cut(note.outcome.text))
            await plan.store(transaction)

    await ledger.transact(note.origin.credential.environment, keep)


async def expire_overdue(ledger: Ledger) -> None:
    async def expire(id: str, transaction: Transaction) -> None:
        if (plan := await find_plan(transaction, {"id": id})) and plan.is_overdue:
            await Decider(ledger, plan.content.requester, new_id(), "").expire(transaction, plan)

    overdue = {"status": "pending", "expires_at": {"$lte": time.time()}}
    for row in await ledger.database.plans.find(overdue, {"env": True, "id": True}, limit=100).to_list(None):
        await ledger.transact(row["env"], partial(expire, row["id"]))
