"""What the gate holds. It judges the rows that a call really changes, not the call's name."""

from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.rbac.holdings import shifts


async def is_risky(changes: list[Change], directory: Directory) -> bool:
    if any(change.after is None or {*change.fields} & {*change.table.guarded} for change in changes):
        return True
    return bool(await shifts(changes, directory))
