"""Each write's rows, before and after. They are the source of undo, and of gateways' rule updates."""

import time
from collections.abc import Sequence
from typing import Any

from deputy.faults import Fault, Json
from deputy.identity import Caller, Scope, Tier
from deputy.sealing import Key
from deputy_toolrunner.directory import Change
from deputy_toolrunner.ledger import Ledger, Transaction
from deputy_toolrunner.tables import (
    APPLICATIONS,
    CREDENTIALS,
    IDENTITIES,
    RECORDS,
    RESOURCES,
    TABLES,
    USER_ROLES,
    USERS,
)

PART_ROWS = 500
_Stored = tuple[str, Json | None, Json | None]


async def save_images(
    transaction: Transaction, caller: Caller, changes: Sequence[Change], **about: Any
) -> None:
    if not (changes := [change for change in changes if change.table is not CREDENTIALS]):
        return
    key = await transaction.ledger.keys.get(Scope(transaction.environment))
    about |= {
        "env": transaction.environment,
        "version": transaction.version,
        "at": int(time.time()),
        "username": caller.username,
        "count": len(changes),
        "apps": sorted({app for change in changes if (app := _app_of(change))}),
        "rulesOf": sorted({change.row["appID"] for change in changes if change.table is RESOURCES}),
        "superOnly": any(change.table.keeper is Tier.SUPER for change in changes),
    }
    parts = [
        about
        | {"part": start // PART_ROWS, "rows": key.seal([*map(_stored, changes[start : start + PART_ROWS])])}
        for start in range(0, len(changes), PART_ROWS)
    ]
    await transaction.ledger.database.images.insert_many(parts, session=transaction.session)


async def load_images(transaction: Transaction, where: Json) -> list[Change]:
    """In the order that they were made."""
    key = await transaction.ledger.keys.get(Scope(transaction.environment))
    parts = transaction.ledger.database.images.find(
        where | {"env": transaction.environment}, session=transaction.session
    )
    ordered = sorted(
        await parts.to_list(None), key=lambda part: (part["version"], part["step"], part["part"])
    )
    stored = [row for part in ordered for row in key.open(part["rows"], list[_Stored])]
    return [Change(TABLES[table], before, after) for table, before, after in stored]


def subject_of(part: Json, key: Key) -> str:
    """Names the first row that a write changed. An erasure may have left none."""
    row = next((after or before for _, before, after in key.open(part["rows"], list[_Stored])), None) or {}
    name = row.get("username") or row.get("name") or row.get("id")
    return str(name or (f"#{row['userID']}" if row else ""))


async def remove_user_from_images(ledger: Ledger, scope: Scope) -> None:
    """Their profile, grants and records. The rest of each write can still be undone."""
    key, images = await ledger.keys.get(Scope(scope.environment)), ledger.database.images
    fields = {USERS.name: "id", USER_ROLES.name: "userID", IDENTITIES.name: "userID", RECORDS.name: "owner"}

    def is_theirs(table: str, before: Json | None, after: Json | None) -> bool:
        return table in fields and (after or before or {})[fields[table]] == scope.user

    async for part in images.find({"env": scope.environment}, ["rows"]):
        rows = key.open(part["rows"], list[_Stored])
        kept = [row for row in rows if not is_theirs(*row)]
        if kept != rows and not await images.find_one_and_update(part, {"$set": {"rows": key.seal(kept)}}):
            raise Fault(409, "ERR_CONFLICT", "Another erasure changed the same images.")


def _app_of(change: Change) -> str | None:
    return change.row.get("id" if change.table is APPLICATIONS else "appID")


def _stored(change: Change) -> _Stored:
    """A credential is never kept: only the fact that it changed is."""
    table, before, after = change.table, change.before, change.after
    changed = dict.fromkeys({*table.private} & {*change.fields}, True) if table.private and before else {}
    return table.name, before and table.view(before) | changed, after and table.view(after)
