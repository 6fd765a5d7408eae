"""What someone can do with a plan now, so that a client offers nothing else."""

from deputy.faults import Json
from deputy.identity import Caller
from deputy_toolrunner.gate.approvers import why_no_say
from deputy_toolrunner.gate.plan import StoredPlan
from deputy_toolrunner.ledger import Ledger
from deputy_toolrunner.rights import Rights
from deputy_toolrunner.tables import TABLES
from deputy_toolrunner.writes import stored_secrets


async def choices(ledger: Ledger, rights: Rights, plan: StoredPlan) -> dict[str, bool]:
    is_open = plan.status == "pending" and not plan.is_overdue
    return {
        "approve": is_open and not why_no_say(ledger, rights, plan, approves=True),
        "reject": is_open and not why_no_say(ledger, rights, plan, approves=False),
        "reveal": await _has_password_for(ledger, rights.caller, plan),
        "undo": _is_worth_undoing(rights.caller, plan),
    }


async def _has_password_for(ledger: Ledger, caller: Caller, plan: StoredPlan) -> bool:
    if not plan.has_secrets or plan.user != caller.user:
        return False
    reader = ledger.reader(plan.env)
    return any([await stored_secrets(reader, call["id"], caller) for call in plan.content.calls])


def _is_worth_undoing(caller: Caller, plan: StoredPlan) -> bool:
    """Only the undo itself finds out whether the rows have changed since."""
    rows = plan.content.preview.changes
    is_keeper = all(caller.tier >= TABLES[row["table"]].keeper for row in rows)
    return plan.has_begun and not plan.undone_at and is_keeper and not all(map(_is_only_a_secret, rows))


def _is_only_a_secret(row: Json) -> bool:
    return bool(row["before"]) and {*row["before"]} <= {*TABLES[row["table"]].private}
