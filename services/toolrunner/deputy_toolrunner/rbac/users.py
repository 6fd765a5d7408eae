from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from deputy.faults import Fault, Json, bad_argument, denied
from deputy.identity import Caller, Tier
from deputy.shapes import COUNT, Named, page
from deputy_toolrunner.arguments import Arguments, ByNumber, Line, Name, Names, Number, Password, RestOnly
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.credentials import set_password, tier_of
from deputy_toolrunner.identity.passwords import hash_password, new_password
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import Search, page_of
from deputy_toolrunner.rbac.lookups import all_exist, existing
from deputy_toolrunner.tables import APPLICATIONS, CREDENTIALS, IDENTITIES, USER_ROLES, USERS

ROOT_ID = 1
NEW_USER: Json = {"status": 0, "authType": 1, "lastLogin": 0}
USER = Named("User", USERS.shape.only(*(name for name in USERS.fields if name != "updateTime")))
_ONE: Json = {"userInfo": USER}


def _blank_as_null(value: Any) -> Any:
    return None if value == "" else value


Manager = Annotated[
    Literal["super", "admin", "none"] | None,
    BeforeValidator(_blank_as_null),
    AfterValidator(lambda manager: None if manager == "none" else manager),
]
Status = Annotated[Number, Field(ge=-1, le=0)]


class ListUsers(Search):
    username: Name | None = None


class UserFields(Arguments):
    email: Line | None = None
    tel: Line | None = None
    appIDs: Names | None = None
    manager: Manager = None


class CreateUser(UserFields):
    username: Name
    nickname: Name
    password: Annotated[Password | None, BeforeValidator(_blank_as_null)] = Field(
        None, description="Leave out to have one generated"
    )
    status: Annotated[Status, RestOnly] = 0


class UpdateUser(UserFields, ByNumber):
    username: Annotated[Name | None, RestOnly] = None
    nickname: Name | None = None
    status: Status | None = Field(None, description="0 active, -1 disabled")


class DeleteUser(Arguments):
    id: Number | None = None
    username: Name | None = None


def listed(user: Json) -> Json:
    return _view(user) | {"appIDs": user["appIDs"] or []}


def visible_users(caller: Caller) -> Json:
    visible: dict[Tier, Json] = {
        Tier.REGULAR: {"id": caller.user},
        Tier.ADMIN: {"appIDs": {"$in": caller.apps}},
    }
    return visible.get(caller.tier, {})


@operation("GET /wolf/user/list", Tier.REGULAR, tool=True, answers=page(USER, "userInfos"))
async def list_users(args: ListUsers, context: Context) -> Json:
    """List users, with their numeric ids."""
    where = visible_users(context.caller) | ({"username": args.username} if args.username else {})
    rows, total = await page_of(context.directory, USERS, where, args, ("username", "nickname", "tel"))
    return {"userInfos": [listed(row) for row in rows], "total": total}


@operation("POST /wolf/user", Tier.SUPER, Effect.WRITE, tool=True, answers=_ONE | {"password": str})
async def create_user(args: CreateUser, context: Context) -> Json:
    """Create a user."""
    password = args.password or new_password()
    values = NEW_USER | args.given() | {"password": await hash_password(password)}
    user = await context.directory.insert(USERS, values)
    _refuse_disabled_super(user)
    await all_exist(context, APPLICATIONS, args.appIDs)
    return {"password": password, "userInfo": _view(user)}


@operation("PUT /wolf/user", Tier.SUPER, Effect.WRITE, tool=True, answers=_ONE | {"effects": int})
async def update_user(args: UpdateUser, context: Context) -> Json:
    """Change a user's details, applications, tier or status."""
    user = await existing(context, USERS, id=args.id)
    after = user | args.given()
    _refuse_disabled_super(after)
    if args.id == ROOT_ID and tier_of(after) is not Tier.SUPER:
        raise denied("ERR_CANNOT_REMOVE_SUPER_USER_MANAGER", "The first user always stays a super user.")
    if args.id == ROOT_ID and after["username"] != user["username"]:
        raise bad_argument("username", "the first user cannot be renamed")
    user = await context.directory.update(USERS, user, args.given())
    await all_exist(context, APPLICATIONS, args.appIDs)
    return {"effects": 1, "userInfo": _view(user)}


@operation("DELETE /wolf/user", Tier.SUPER, Effect.WRITE, tool=True, answers=_ONE | COUNT)
async def delete_user(args: DeleteUser, context: Context) -> Json:
    """Delete a user, by id or by username."""
    which: Json = {"username": args.username} if args.username else {"id": args.id}
    if None in which.values():
        raise bad_argument("id", "give an id or a username")
    user = await existing(context, USERS, is_target=True, **which)
    if tier_of(user) is Tier.SUPER:
        raise Fault(403, "ERR_PERMISSION_DENY", "A super user cannot be deleted.")
    await remove_user(context.directory, user["id"])
    return {"count": 1, "userInfo": _view(user)}


@operation("PUT /wolf/user/resetPwd", Tier.SUPER, Effect.WRITE, tool=True, answers={"password": str})
async def reset_user_password(args: ByNumber, context: Context) -> Json:
    """Give a user a new random password."""
    user, password = await existing(context, USERS, id=args.id), new_password()
    await set_password(context.directory, user, password, context.caller.credential)
    return {"password": password}


async def remove_user(directory: Directory, id: int) -> None:
    await directory.delete(USERS, id=id)
    for table in (USER_ROLES, CREDENTIALS, IDENTITIES):
        await directory.delete(table, userID=id)


def _refuse_disabled_super(user: Json) -> None:
    if tier_of(user) is Tier.SUPER and user["status"] == -1:
        raise denied("ERR_CANNOT_DISABLED_SUPER_USER", "A super user cannot be disabled.")


def _view(user: Json) -> Json:
    return {name: user[name] for name in USER.shape}
