from pydantic import Field

from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import COUNT, page
from deputy_toolrunner.arguments import Name, NamedInApp, Names, Prose
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import SearchInApp, page_in_app
from deputy_toolrunner.rbac.lookups import all_exist, existing, reach_existing, refuse_if_used
from deputy_toolrunner.tables import PERMISSIONS, ROLES, USER_ROLES

_ONE = {"role": ROLES.shape}


class CreateRole(NamedInApp):
    name: Name
    description: Prose | None = None
    permIDs: Names | None = None


class UpdateRole(NamedInApp):
    name: Name | None = None
    description: Prose | None = None
    permIDs: Names | None = Field(None, description="Replaces the whole list")


class AddPermissions(NamedInApp):
    permIDs: Names | None = None


@operation("GET /wolf/role/list", Tier.REGULAR, tool=True, answers=page(ROLES.shape, "roles"))
async def list_roles(args: SearchInApp, context: Context) -> Json:
    """List and count the roles of an application."""
    rows, total = await page_in_app(context, ROLES, args, ("id", "name"))
    return {"roles": rows, "total": total}


@operation("POST /wolf/role", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def create_role(args: CreateRole, context: Context) -> Json:
    """Create a role."""
    await reach_existing(context, args.appID)
    role = await context.directory.insert(ROLES, args.given())
    await all_exist(context, PERMISSIONS, args.permIDs, appID=args.appID)
    return {"role": role}


@operation("PUT /wolf/role", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def update_role(args: UpdateRole, context: Context) -> Json:
    """Change a role's name, description or permissions."""
    role = await context.directory.update(ROLES, await _stored(args, context), args.given())
    await all_exist(context, PERMISSIONS, args.permIDs, appID=args.appID)
    return {"role": role}


@operation("PATCH /wolf/role", Tier.ADMIN, Effect.WRITE, answers=_ONE)
async def add_role_permissions(args: AddPermissions, context: Context) -> Json:
    """Put permissions in front of those that a role has."""
    role = await _stored(args, context)
    await all_exist(context, PERMISSIONS, args.permIDs, appID=args.appID)
    merged = [*(args.permIDs or ()), *(role["permIDs"] or ())]
    return {"role": await context.directory.update(ROLES, role, {"permIDs": merged})}


@operation("DELETE /wolf/role", Tier.ADMIN, Effect.WRITE, tool=True, answers=COUNT)
async def delete_role(args: NamedInApp, context: Context) -> Json:
    """Delete a role that nobody holds."""
    context.reach(args.appID)
    message = "Someone still holds this role. Take it from them first."
    await refuse_if_used(
        context, "ERR_ROLE_REMOVE_DENIED", message, USER_ROLES, appID=args.appID, roleIDs=args.id
    )
    return {"count": await context.directory.delete(ROLES, appID=args.appID, id=args.id)}


async def _stored(args: NamedInApp, context: Context) -> Json:
    await reach_existing(context, args.appID)
    return await existing(context, ROLES, appID=args.appID, id=args.id)
