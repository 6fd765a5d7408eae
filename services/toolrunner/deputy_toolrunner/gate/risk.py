"""What the gate holds. It judges the rows that a call really changes, not the call's name."""

from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.rbac.holdings import shifts
from deputy_toolrunner.tables import CREDENTIALS, USERS


async def is_risky(changes: list[Change], directory: Directory) -> bool:
    if any(change.after is None or {*change.fields} & {*change.table.guarded} for change in changes):
        return True
    moves_email = any(change.table is USERS and "email" in change.fields for change in changes)
    if moves_email and await directory.first(CREDENTIALS, delegates=True):
        return True  # a front end's key finds its users by email
    return bool(await shifts(changes, directory))
