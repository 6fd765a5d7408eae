"""Two routes that Wolf's console has for several tables each."""

from deputy.access.rules import ALLOW_ALL, DENY_ALL
from deputy.faults import Json, bad_argument
from deputy.identity import Tier
from deputy.shapes import COUNT
from deputy_toolrunner.arguments import Arguments, InApp, Line, Number
from deputy_toolrunner.directory import Change
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.categories import leave_deleted_categories
from deputy_toolrunner.tables import (
    APPLICATIONS,
    CATEGORIES,
    PERMISSIONS,
    REFERENCES,
    RESOURCES,
    ROLES,
    USERS,
    Table,
)

_NAMES_NOTHING: list[object] = [None, [], ALLOW_ALL, DENY_ALL]
_CLEARED: Json = {"permIDs": [], "roleIDs": [], "categoryID": None, "permID": DENY_ALL}


class CheckExists(Arguments):
    value: dict[str, Line | Number]
    exclude: dict[str, Line | Number | None] | None = None


def _declare_check(table: Table) -> None:
    allowed = sorted({*table.key, *(name for names in table.unique for name in names)})

    @operation(
        f"POST /wolf/{table.noun}/checkExist",
        Tier.ADMIN,
        logged=False,
        name=f"{table.noun}_exists",
        answers={"exist": bool},
    )
    async def check(args: CheckExists, context: Context) -> Json:
        """Say whether a row that the caller can see equals `value` and differs from `exclude`."""
        for argument, given in (("value", args.value), ("exclude", args.exclude or {})):
            if {*given} - {*allowed} or not args.value:
                raise bad_argument(argument, f"takes the fields {', '.join(allowed)}")
        conditions: list[Json] = [args.value, *({k: {"$ne": v}} for k, v in (args.exclude or {}).items())]
        if context.caller.tier < Tier.SUPER:
            field = {APPLICATIONS: "id", USERS: "appIDs"}.get(table, "appID")
            conditions.append({field: {"$in": context.caller.apps}})
        return {"exist": bool(await context.directory.find(table, {"$and": conditions}, limit=1))}


def _declare_clear(table: Table) -> None:
    @operation(
        f"POST DELETE /wolf/{table.noun}/delete_by_appID",
        Tier.ADMIN,
        Effect.WRITE,
        name=f"clear_{table.name}",
        answers=COUNT,
    )
    async def clear(args: InApp, context: Context) -> Json:
        """Delete all of these in an application, even those in use."""
        directory = context.directory
        context.reach(args.appID)
        count = await directory.delete(table, appID=args.appID)
        # Nothing is left naming them, or a later namesake would inherit it.
        for holder, field, target in REFERENCES:
            if target is table:
                found = await directory.find(holder, {"appID": args.appID})
                rows = [row for row in found if row[field] not in _NAMES_NOTHING]
                await directory.apply(holder, [Change(holder, r, r | {field: _CLEARED[field]}) for r in rows])
        await leave_deleted_categories(directory)
        return {"count": count}


for _table in (APPLICATIONS, USERS, CATEGORIES, PERMISSIONS, ROLES, RESOURCES):
    _declare_check(_table)
for _table in (CATEGORIES, PERMISSIONS, ROLES, RESOURCES):
    _declare_clear(_table)
