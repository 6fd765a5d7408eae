from deputy.faults import Json, denied
from deputy.identity import Tier
from deputy.shapes import COUNT, Named
from deputy_toolrunner.arguments import InApp, Names, Number
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.lookups import all_exist, existing, reach_existing, refuse_typo
from deputy_toolrunner.tables import APPLICATIONS, PERMISSIONS, ROLES, USER_ROLES, USERS

_HELD = USER_ROLES.shape.only("appID", "userID", "roleIDs", "permIDs", "createTime")
_ONE = {"userRole": Named("UserRole", _HELD | {"updateTime?": int})}


class UserInApp(InApp):
    userID: Number


class SetUserRoles(UserInApp):
    roleIDs: Names | None = None
    permIDs: Names | None = None


@operation("GET /wolf/user-role", Tier.REGULAR, tool=True, answers=_ONE)
async def get_user_roles(args: UserInApp, context: Context) -> Json:
    """Get what one user has been granted in an application."""
    context.reach(args.appID)
    if context.caller.tier is Tier.REGULAR and args.userID != context.caller.user:
        raise denied("ERR_NEED_SUPER_OR_ADMIN_USER", "You may see only your own grants.")
    row = await context.directory.first(USER_ROLES, appID=args.appID, userID=args.userID)
    if not row:
        await refuse_typo(context, APPLICATIONS, args.appID)
        await refuse_typo(context, USERS, args.userID)
    return {"userRole": row or args.given() | {"roleIDs": [], "permIDs": [], "createTime": 0}}


@operation("POST /wolf/user-role/set", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def set_user_roles(args: SetUserRoles, context: Context) -> Json:
    """Set one user's roles and direct permissions. A list that is given replaces the old one."""
    directory = context.directory
    await reach_existing(context, args.appID)
    await all_exist(context, PERMISSIONS, args.permIDs, appID=args.appID)
    await all_exist(context, ROLES, args.roleIDs, appID=args.appID)
    await existing(context, USERS, id=args.userID)
    if stored := await directory.first(USER_ROLES, appID=args.appID, userID=args.userID):
        return {"userRole": await directory.update(USER_ROLES, stored, args.given())}
    return {"userRole": await directory.insert(USER_ROLES, args.given())}


@operation("DELETE /wolf/user-role", Tier.ADMIN, Effect.WRITE, tool=True, answers=COUNT)
async def delete_user_roles(args: UserInApp, context: Context) -> Json:
    """Take away all that one user has been granted in an application."""
    context.reach(args.appID)
    return {"count": await context.directory.delete(USER_ROLES, appID=args.appID, userID=args.userID)}
