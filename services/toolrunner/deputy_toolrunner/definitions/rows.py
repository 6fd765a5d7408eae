"""Declarations are directory rows, so they have previews and undo. Each change is then put in force."""

import json
import time
from typing import Any

from deputy.agents.declarations import Declarations
from deputy.agents.kinds import Declared, read_declaration
from deputy.agents.objects import Object
from deputy.faults import Json, denied
from deputy.workflows.snapshot import Snapshot
from deputy_toolrunner.definitions import store
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.ledger import Transaction
from deputy_toolrunner.operation import Context
from deputy_toolrunner.rights import AI_PERMISSIONS, OWN_APP, is_operator
from deputy_toolrunner.tables import APPLICATIONS, DECLARATIONS, PERMISSIONS


def has_operators_powers(context: Context) -> bool:
    """A run never has: an author may have written it, and any approver can decide its plan."""
    return is_operator(context.caller) and not context.by_model


async def by_id(directory: Directory) -> dict[str, Json]:
    return {row["id"]: row for row in await directory.find(DECLARATIONS, {}, sort=[("id", 1)])}


def change_to(before: Json | None, one: Declared, **more: Any) -> Change:
    now = int(time.time())
    row = DECLARATIONS.view(before or {"createTime": now, "version": 0})
    row.update(id=one.id, body=one.body)
    if not before or before["body"] != one.body:
        row |= {"version": row["version"] + 1, "updateTime": now}
    return Change(DECLARATIONS, before, row | more)


async def settle_definitions(context: Context) -> None:
    """Follows every write, an undo included."""
    directory = context.directory
    if any(change.table is DECLARATIONS for change in directory.changes):
        snapshot = await store.in_force(context.transaction)
        by_operator = has_operators_powers(context)
        await settle(context.transaction, directory, snapshot.files, snapshot.profiles, by_operator)
    elif any(c.table is APPLICATIONS and not c.before and c.row["id"] == OWN_APP for c in directory.changes):
        await _make_permissions(directory, await by_id(directory))


async def settle(
    transaction: Transaction,
    directory: Directory,
    files: dict[str, bytes],
    profiles: tuple[str, ...],
    by_operator: bool,
    **about: str,
) -> str:
    for change in () if by_operator else directory.changes:
        if change.table is DECLARATIONS and (row := change.after) and {"body", "trusted"} & {*change.fields}:
            refuse_privileged(row["id"], row["body"])
            if row["trusted"]:  # an undo would bring back what the operator had replaced
                await directory.note(DECLARATIONS, row, {"trusted": False})
                row["trusted"] = False
    if rows := await by_id(directory):
        await _make_permissions(directory, rows)
    bodies = {id: row["body"] for id, row in rows.items()}
    trusted = tuple(id for id, row in rows.items() if row["trusted"])
    return await store.put_in_force(transaction, Snapshot(files, profiles, bodies, trusted), **about)


def refuse_privileged(id: str, body: str) -> None:
    if why := read_declaration(id.partition("/")[0], json.loads(body), id).privilege:
        raise needs_operator(id, why)


def needs_operator(what: str, why: str) -> Exception:
    who = "only the deployment's operator may define this, and not through an agent"
    return denied("ERR_NEED_OPERATOR", f"{what}: {who}, because {why}. Nothing was changed.")


async def _make_permissions(directory: Directory, stored: dict[str, Json]) -> None:
    """They are never removed: roles name them, and an undo may bring their object back."""
    if not await directory.first(APPLICATIONS, id=OWN_APP):
        await directory.insert(APPLICATIONS, {"id": OWN_APP, "name": "Deputy's agents and objects"})
    declared = Declarations({id: row["body"] for id, row in stored.items()})
    wanted = AI_PERMISSIONS | {id: name for made in declared.all(Object) for id, name in made.rights.items()}
    there, now = {*await directory.ids(PERMISSIONS, {"appID": OWN_APP})}, int(time.time())
    rows = (
        {"appID": OWN_APP, "id": id, "name": id, "description": name, "createTime": now, "updateTime": now}
        for id, name in wanted.items()
        if id not in there
    )
    await directory.apply(PERMISSIONS, [Change(PERMISSIONS, None, PERMISSIONS.view(row)) for row in rows])
