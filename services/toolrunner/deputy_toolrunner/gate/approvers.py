"""Who may see a plan, and who may decide it."""

from deputy.faults import Fault, Json, denied
from deputy.identity import Caller
from deputy_toolrunner.gate.plan import StoredPlan, no_such_plan
from deputy_toolrunner.ledger import Ledger, Transaction
from deputy_toolrunner.rights import APPROVE, READ, Rights, rights_in


def visible_to(rights: Rights) -> Json:
    """A filter on plans."""
    own = {"user": rights.caller.user}
    if rights.has(READ):
        return {}
    return {"$or": [own, {"needs_approver": True}]} if rights.has(APPROVE) else own


async def may_approve_own(transaction: Transaction, caller: Caller) -> bool:
    return transaction.ledger.settings.self_approval and (await _rights(transaction, caller)).has(APPROVE)


async def require_say(transaction: Transaction, caller: Caller, plan: StoredPlan, *, approves: bool) -> None:
    if plan.user == caller.user and not plan.needs_approver:
        return  # the usual case, which needs no rights read
    rights = await _rights(transaction, caller)
    if fault := why_no_say(transaction.ledger, rights, plan, approves=approves):
        raise fault


def why_no_say(ledger: Ledger, rights: Rights, plan: StoredPlan, *, approves: bool) -> Fault | None:
    is_own = plan.user == rights.caller.user
    if is_own and not (approves and plan.needs_approver):
        return None
    if not (is_own or rights.has(READ) or (plan.needs_approver and rights.has(APPROVE))):
        return no_such_plan()
    if not plan.needs_approver:
        return denied("ERR_NOT_THE_REQUESTER", "Only its requester can decide this action.")
    if not rights.has(APPROVE):
        return denied("ERR_NEED_PERMISSION", f"Deciding this action needs the permission {APPROVE!r}.")
    if is_own and not ledger.settings.self_approval:
        return denied("ERR_SELF_APPROVAL", "Someone other than its requester must approve this action.")
    return None


async def _rights(transaction: Transaction, caller: Caller) -> Rights:
    return await rights_in(transaction.directory(), caller.credential)
