from deputy.faults import Json, denied
from deputy.identity import Tier
from deputy.shapes import COUNT, Named, page
from deputy_toolrunner.arguments import InApp, Line, Names, Number
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import SearchInApp, page_of
from deputy_toolrunner.rbac.lookups import all_exist, existing, reach_existing, refuse_typo
from deputy_toolrunner.rbac.users import visible_users
from deputy_toolrunner.tables import APPLICATIONS, PERMISSIONS, ROLES, USER_ROLES, USERS

_HELD = USER_ROLES.shape.only("appID", "userID", "roleIDs", "permIDs", "createTime")
_LISTED = Named("ListedUserRole", USER_ROLES.shape.shape | {"username": str | None})
_ONE = {"userRole": Named("UserRole", _HELD | {"updateTime?": int})}


class ListUserRoles(SearchInApp):
    sort: Line = "-userID"


class UserInApp(InApp):
    userID: Number


class SetUserRoles(UserInApp):
    roleIDs: Names | None = None
    permIDs: Names | None = None


@operation("GET /wolf/user-role/list", Tier.REGULAR, answers=page(_LISTED, "userRoles"))
async def list_user_roles(args: ListUserRoles, context: Context) -> Json:
    """List an application's grants. `key` finds a username, a nickname, a role or a permission."""
    directory, caller = context.directory, context.caller
    context.reach(args.appID)
    where: Json = {"appID": args.appID} | ({"userID": caller.user} if caller.tier is Tier.REGULAR else {})
    if args.key:
        named = visible_users(caller) | {"$or": args.found_in("username", "nickname")}
        people = {"userID": {"$in": await directory.ids(USERS, named)}}
        where["$or"] = [people, *args.found_in("roleIDs", "permIDs")]
    rows, total = await page_of(directory, USER_ROLES, where, args, ())
    listed = {"$and": [visible_users(caller), {"id": {"$in": [row["userID"] for row in rows]}}]}
    names = {user["id"]: user["username"] for user in await directory.find(USERS, listed)}
    return {"userRoles": [row | {"username": names.get(row["userID"])} for row in rows], "total": total}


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
