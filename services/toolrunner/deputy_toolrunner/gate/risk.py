"""What the gate holds. It judges a write by the rows that it really changes, not by its name."""

from deputy_toolrunner.call import Call
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.rbac.holdings import shifts
from deputy_toolrunner.tables import APPLICATIONS, CREDENTIALS, DECLARATIONS, IN_APP, USERS

_NEVER_WAIVED = (APPLICATIONS, USERS, CREDENTIALS, DECLARATIONS, *IN_APP)


def holds_outside(call: Call) -> bool:
    assert call.operation
    declared = call.operation.confirmation
    return not call.is_authored if declared is None else declared


async def holds_write(call: Call, changes: list[Change], directory: Directory) -> bool:
    assert call.operation
    declared = call.operation.confirmation
    if declared is False:
        changes = [change for change in changes if change.table in _NEVER_WAIVED]
    return declared or await _is_risky(changes, directory)


async def _is_risky(changes: list[Change], directory: Directory) -> bool:
    if any(change.after is None or {*change.fields} & {*change.table.guarded} for change in changes):
        return True
    moves_email = any(change.table is USERS and "email" in change.fields for change in changes)
    if moves_email and await directory.first(CREDENTIALS, delegates=True):
        return True  # a front end's key finds its users by email
    return bool(await shifts(changes, directory))
