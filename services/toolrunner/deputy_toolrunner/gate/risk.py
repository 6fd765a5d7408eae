"""What the gate holds. It judges the rows that a call really changes, not the call's name."""

from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.tables import ROLES, USER_ROLES


async def is_risky(changes: list[Change], directory: Directory) -> bool:
    for change in changes:
        if change.after is None:
            return True
        if not set(change.fields) & set(change.table.guarded):
            continue
        row = change.after
        if change.table is not ROLES or await directory.first(
            USER_ROLES, appID=row["appID"], roleIDs=row["id"]
        ):
            return True
    return False
