"""Signing in to an application that Deputy guards. Such a token opens nothing else."""

from typing import Annotated

from pydantic import Field, SecretStr

from deputy.faults import Fault, Json
from deputy.identity import TOKEN_SECONDS, Tier
from deputy_toolrunner.arguments import Arguments, Name, Number, Password
from deputy_toolrunner.identity.credentials import set_password
from deputy_toolrunner.identity.login import Login, check_password, logout, start_session
from deputy_toolrunner.identity.throttle import knows_password
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.tables import APPLICATIONS, USERS

# A refusal has status 200 too, with empty data.
_SIGNED_IN = {"userInfo": USERS.shape.only("id", "username", "nickname"), "token": str}


class AppLogin(Login):
    appid: Name
    expiresIn: Annotated[Number, Field(ge=1, le=TOKEN_SECONDS)] = TOKEN_SECONDS


class ChangePassword(Arguments):
    oldPassword: Annotated[SecretStr, Field(max_length=256)]
    newPassword: Password


@operation("POST /wolf/rbac/login.rest", Tier.PUBLIC, Effect.OWN, answers=(_SIGNED_IN, {}))
async def app_login(args: AppLogin, context: Context) -> Json:
    """Exchange a password for a token for one application."""
    if not await context.ledger.directory(args.environment).first(APPLICATIONS, id=args.appid):
        raise Fault(404, "ERR_APPID_NOT_FOUND", "Application not found.")
    context.app = args.appid
    user = await check_password(args, context)
    if args.appid not in context.caller.apps:
        raise Fault(403, "ERR_USER_APPIDS", "You are not a user of this application.")
    token = await start_session(user, context, args.appid, args.expiresIn)
    return {"userInfo": {name: user[name] for name in ("id", "username", "nickname")}, "token": token}


@operation("POST /wolf/rbac/logout", Tier.APP, Effect.WRITE)
async def app_logout(args: Arguments, context: Context) -> Json:
    """End the token that this request carries."""
    return await logout(args, context)


@operation("POST /wolf/rbac/change_pwd", Tier.APP, Effect.WRITE)
async def change_password(args: ChangePassword, context: Context) -> Json:
    """Change the caller's own password, and end their other login tokens."""
    if not context.ledger.settings.password_change:
        raise Fault(403, "ERR_PASSWORD_CHANGE_NOT_ALLOWED", "Changing your password is switched off here.")
    caller, directory = context.caller, context.directory
    user = await directory.first(USERS, id=caller.user) or {}
    if not await knows_password(directory, caller.username, user, args.oldPassword, context.ip):
        raise Fault(403, "ERR_OLD_PASSWORD_INCORRECT", "Old password is incorrect.")
    await set_password(directory, user, args.newPassword, caller.credential)
    return {}


@operation("POST /api/v1/auth/password", Tier.REGULAR, Effect.WRITE)
async def change_own_password(args: ChangePassword, context: Context) -> Json:
    """Change the caller's own password with no application's token, and end their other login tokens."""
    return await change_password(args, context)
