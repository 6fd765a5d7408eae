"""Reverting a write, or a whole plan, from its images. An undo is a write too, and can be undone."""

import time
from collections import defaultdict
from typing import Any

from pymongo.errors import BulkWriteError

from deputy.access.rules import ALLOW_ALL, DENY_ALL
from deputy.faults import Fault, Json
from deputy.identity import Caller, Scope, Tier
from deputy.shapes import Named, page
from deputy_toolrunner.arguments import ByName, Name
from deputy_toolrunner.directory import Change, Directory, net_changes
from deputy_toolrunner.gate.preview import ROW_CHANGE, preview_of, shown_rows
from deputy_toolrunner.images import load_images, subject_of
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import Paging
from deputy_toolrunner.tables import APPLICATIONS, CREDENTIALS, REFERENCES, USERS, Table

MAX_ROWS = 25_000
_CHANGE = Named(
    "Change",
    {
        "id": str,
        "operation": str,
        "subject": str,
        "username": str,
        "time": int,
        "planID": str | None,
        "appIDs": [str],
        "rows": int,
    },
)
_UNDONE = Named("Undone", {"summary": [str], "notRestored": [str]})


class ListChanges(Paging):
    appID: Name | None = None


@operation("GET /api/v1/changes", Tier.ADMIN, logged=False, answers=page(_CHANGE))
async def list_changes(args: ListChanges, context: Context) -> Json:
    """List the writes that the caller could have made, newest first."""
    images = context.ledger.database.images
    where = _open_to(context.caller) | ({"apps": args.appID} if args.appID else {})
    order = [("version", -1), ("step", -1)]
    rows = images.find(where, sort=order, skip=args.skip, limit=args.limit)
    key = await context.ledger.keys.get(Scope(context.caller.environment))
    names = {"id": "call", "operation": "operation", "username": "username", "time": "at", "planID": "plan"}
    items = [
        {name: row[field] for name, field in (names | {"appIDs": "apps", "rows": "count"}).items()}
        | {"subject": subject_of(row, key)}
        async for row in rows
    ]
    return {"items": items, "total": await images.count_documents(where)}


@operation("GET /api/v1/changes/{id}", Tier.ADMIN, logged=False, answers={"changes": [ROW_CHANGE]})
async def get_change(args: ByName, context: Context) -> Json:
    """Show the first 200 rows that one write changed, before and after."""
    if not (changes := await load_images(context.transaction, _open_to(context.caller) | {"call": args.id})):
        raise _no_such_change()
    return {"changes": shown_rows(changes)}


def _open_to(caller: Caller) -> Json:
    """The first part of each write that the caller could have made."""
    where: Json = {"env": caller.environment, "part": 0}
    if caller.tier < Tier.SUPER:
        where |= {"superOnly": False, "$nor": [{"apps": {"$elemMatch": {"$nin": caller.apps}}}]}
    return where


@operation("POST /api/v1/changes/{id}/undo", Tier.ADMIN, Effect.WRITE, answers=_UNDONE)
async def undo_change(args: ByName, context: Context) -> Json:
    """Revert one write, unless its rows have changed since."""
    return await _undo({"call": args.id}, context)


@operation("POST /api/v1/ai/pending-actions/{id}/undo", Tier.ADMIN, Effect.WRITE, answers=_UNDONE)
async def undo_plan(args: ByName, context: Context) -> Json:
    """Revert all of an executed plan, or none of it."""
    undone = await _undo({"plan": args.id}, context)
    await context.ledger.database.plans.update_one(
        {"env": context.caller.environment, "id": args.id},
        {"$set": {"undone_at": int(time.time())}},
        session=context.transaction.session,
    )
    return undone


async def _undo(which: Json, context: Context) -> Json:
    directory = context.directory
    if not (changes := await load_images(context.transaction, which)):
        raise _no_such_change()
    if len(changes) > MAX_ROWS:
        raise _refusal(f"it changed more than {MAX_ROWS:,} rows, which is too many for one transaction")
    by_table: defaultdict[Table, list[Change]] = defaultdict(list)
    for change in net_changes(changes):
        context.require(change.table.keeper)
        if "appID" in change.row:
            context.reach(change.row["appID"])
        by_table[change.table].append(change)
    if len({change.row.get("appID") for change in changes}) > 1:
        context.app = None  # or that application's admins could read all of the summary in the log
    for table, made in by_table.items():
        current = await directory.like(table, [change.row for change in made])
        reverts = [_revert(change, current.get(table.identity(change.row))) for change in made]
        try:
            await directory.apply(table, [revert for revert in reverts if revert.fields])
        except BulkWriteError:
            raise _refusal(f"another {table.noun} has since taken the name that it would restore") from None
    if not directory.changes:
        raise _refusal("it changed nothing, or only a password or a secret, which is never restored")
    await _check_references(directory)
    for table, field in ((USERS, "userID"), (APPLICATIONS, "appID")):
        if gone := [c.row["id"] for c in directory.changes if c.table is table and c.after is None]:
            await directory.delete(CREDENTIALS, **{field: {"$in": gone}})
    lost = [
        f"the {name} of {_named(c)}" for c in changes for name in c.table.private if name in (c.before or ())
    ]
    return {"summary": (await preview_of([directory.changes], directory)).summary, "notRestored": lost}


def _revert(made: Change, current: Json | None) -> Change:
    table = made.table
    if since := Change(table, made.after, current and table.view(current)).fields:
        what = f"has another {', '.join(since)}" if made.after else "exists again"
        raise _refusal(f"{_named(made)} {what if current else 'was deleted'}")
    if made.before is None:
        if table is USERS and made.row["manager"] == "super":
            raise _refusal("a super user cannot be deleted")
        return Change(table, current, None)
    kept = {name: value for name, value in (current or {}).items() if name in (*table.private, "lastLogin")}
    return Change(table, current, dict.fromkeys(table.private) | table.view(made.before) | kept)


async def _check_references(directory: Directory) -> None:
    """Nothing restored may point at what is gone, and nothing removed may still be pointed at."""
    for table, field, target in REFERENCES:
        named: defaultdict[str | None, set[Any]] = defaultdict(set)
        removed: defaultdict[str | None, list[Any]] = defaultdict(list)
        for change in directory.changes:
            app = change.row.get("appID") if "appID" in target.key else None
            if change.table is table and change.after:
                value = change.after[field]
                named[app] |= {*(value if isinstance(value, list) else [value])}
            elif change.table is target and change.after is None:
                removed[app].append(change.row["id"])
        for app, ids in named.items():
            ids -= {None, ALLOW_ALL, DENY_ALL} if field == "permID" else {None}
            found = await directory.find(target, _in(app) | {"id": {"$in": [*ids]}})
            for missing in ids - {row["id"] for row in found}:
                raise _refusal(f"it needs the {target.noun} {missing!r}, which is gone")
        for app, gone in removed.items():
            if user := await directory.first(table, **_in(app), **{field: {"$in": gone}}):
                raise _refusal(
                    f"{_named(Change(table, None, user))} now depends on a {target.noun} that it would remove"
                )


def _in(app: str | None) -> Json:
    return {} if app is None else {"appID": app}


def _named(change: Change) -> str:
    return f"{change.table.noun} {'/'.join(map(str, change.table.identity(change.row)))}"


def _no_such_change() -> Fault:
    return Fault(404, "ERR_CHANGE_NOT_FOUND", "No change to the directory was made under that id.")


def _refusal(reason: str) -> Fault:
    return Fault(409, "ERR_UNDO_REFUSED", f"This cannot be undone: {reason}.")
