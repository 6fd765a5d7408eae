from typing import Annotated

from pydantic import BeforeValidator

from deputy.access.rules import ALLOW_ALL, DENY_ALL
from deputy.faults import Json, bad_argument
from deputy.identity import Tier
from deputy.shapes import COUNT, Named, page
from deputy_toolrunner.arguments import Name, NamedInApp, Names, Number, Prose, RestOnly, from_commas
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import SearchInApp, page_in_app
from deputy_toolrunner.rbac.lookups import existing, reach_existing, refuse_if_used
from deputy_toolrunner.tables import CATEGORIES, PERMISSIONS, RESOURCES, ROLES, USER_ROLES

_ONE = {"permission": PERMISSIONS.shape}
_LISTED = Named(
    "ListedPermission",
    PERMISSIONS.shape.shape | {"category": (CATEGORIES.shape, None), "categoryId": int | None},
)


class ListPermissions(SearchInApp):
    categoryID: Number | None = None
    ids: Annotated[Names | None, BeforeValidator(from_commas), RestOnly] = None


class UpdatePermission(NamedInApp):
    name: Name | None = None
    description: Prose | None = None
    categoryID: Number | None = None


class CreatePermission(UpdatePermission):
    name: Name


@operation("GET /wolf/permission/list", Tier.REGULAR, tool=True, answers=page(_LISTED, "permissions"))
async def list_permissions(args: ListPermissions, context: Context) -> Json:
    """List and count the permissions of an application."""
    where: Json = {"id": {"$in": args.ids}} if args.ids else {}
    if args.categoryID is not None:
        where["categoryID"] = args.categoryID
    rows, total = await page_in_app(context, PERMISSIONS, args, ("id", "name"), **where)
    used = [row["categoryID"] for row in rows if row["categoryID"]]
    categories = {row["id"]: row for row in await context.directory.find(CATEGORIES, {"id": {"$in": used}})}
    for row in rows:
        row |= {"category": categories.get(row["categoryID"]), "categoryId": row["categoryID"]}
    return {"permissions": rows, "total": total}


@operation("POST /wolf/permission", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def create_permission(args: CreatePermission, context: Context) -> Json:
    """Create a permission."""
    await reach_existing(context, args.appID)
    if args.id in (ALLOW_ALL, DENY_ALL):
        raise bad_argument("id", f"{args.id} has a fixed meaning in resources")
    permission = await context.directory.insert(PERMISSIONS, args.given())
    await _check_category(args, context)
    return {"permission": permission}


@operation("PUT /wolf/permission", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def update_permission(args: UpdatePermission, context: Context) -> Json:
    """Change a permission's name, description or category."""
    await reach_existing(context, args.appID)
    stored = await existing(context, PERMISSIONS, appID=args.appID, id=args.id)
    permission = await context.directory.update(PERMISSIONS, stored, args.given())
    if args.categoryID != stored["categoryID"]:
        await _check_category(args, context)
    return {"permission": permission}


@operation("DELETE /wolf/permission", Tier.ADMIN, Effect.WRITE, tool=True, answers=COUNT)
async def delete_permission(args: NamedInApp, context: Context) -> Json:
    """Delete a permission that nothing uses."""
    context.reach(args.appID)
    for table, field in ((ROLES, "permIDs"), (USER_ROLES, "permIDs"), (RESOURCES, "permID")):
        message = f"This permission is still used in {table.name.replace('_', ' ')}. Remove it there first."
        where = {"appID": args.appID, field: args.id}
        await refuse_if_used(context, "ERR_PERMISSION_REMOVE_DENIED", message, table, **where)
    return {"count": await context.directory.delete(PERMISSIONS, appID=args.appID, id=args.id)}


async def _check_category(args: UpdatePermission, context: Context) -> None:
    if args.categoryID is not None:
        # As in Wolf, it may belong to another application, but only to one that the caller can reach.
        caller = context.caller
        reachable: Json = {} if caller.tier is Tier.SUPER else {"appID": {"$in": caller.apps}}
        await existing(context, CATEGORIES, **reachable, id=args.categoryID)
