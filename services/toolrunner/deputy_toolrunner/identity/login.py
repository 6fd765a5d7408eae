import time
from typing import Annotated, Literal

from pydantic import Field, SecretStr

from deputy.faults import Fault, Json, denied
from deputy.identity import DEFAULT_ENVIRONMENT, TOKEN_SECONDS, Caller, Credential, Tier
from deputy.oidc_settings import START_PATH
from deputy_toolrunner.arguments import Arguments, Name, Number
from deputy_toolrunner.identity.credentials import caller_of, issue
from deputy_toolrunner.identity.throttle import knows_password
from deputy_toolrunner.operation import OPERATIONS, Context, Effect, operation
from deputy_toolrunner.rbac.applications import own_applications
from deputy_toolrunner.rbac.users import USER, listed
from deputy_toolrunner.rights import AI_PERMISSIONS
from deputy_toolrunner.sign_on.accounts import oidc_settings
from deputy_toolrunner.tables import APPLICATIONS, CREDENTIALS, USERS

_BRIEF = APPLICATIONS.shape.only("id", "name", "description", "createTime")
_PROFILE: Json = {"userInfo": USER, "applications": [_BRIEF]}
_OPTIONS: Json = {
    "password": {"supported": bool},
    "ldap": {"supported": bool, "label": str, "syncedFields": list[str]},
    "oidc": {"supported": bool, "label": str | None, "url": str | None},
    "consoleLoginWithCaptcha": bool,
}


class Login(Arguments):
    username: Name
    password: Annotated[SecretStr, Field(min_length=1, max_length=256)]
    environment: Name = DEFAULT_ENVIRONMENT
    authType: Number = 1


@operation("POST /api/v1/auth/login", Tier.PUBLIC, Effect.OWN, answers={"token": str})
async def login(args: Login, context: Context) -> Json:
    """Exchange any enabled user's password for a token that lasts 30 days."""
    return {"token": await start_session(await check_password(args, context), context)}


@operation("POST /wolf/user/login", Tier.PUBLIC, Effect.OWN, answers=_PROFILE | {"token": str})
async def console_login(args: Login, context: Context) -> Json:
    """Sign in an admin or a super user."""
    user = await check_password(args, context)
    if context.caller.tier < Tier.ADMIN:
        raise denied("ERR_LOGIN_NEED_SUPER_OR_ADMIN", "Only an admin or a super user may sign in here.")
    return {"token": await start_session(user, context)} | await _profile(user, context)


@operation("GET /wolf/user/loginOptions", Tier.PUBLIC, logged=False, answers=_OPTIONS)
async def login_options(_: Arguments, context: Context) -> Json:
    """Say how people can sign in."""
    ldap = {"supported": False, "label": "LDAP", "syncedFields": []}
    settings = oidc_settings()
    url = settings.issuer and f"{settings.public_url}{START_PATH}"
    oidc = {"supported": bool(url), "label": settings.label, "url": url}
    return {"password": {"supported": True}, "ldap": ldap, "oidc": oidc, "consoleLoginWithCaptcha": False}


@operation("POST /wolf/user/logout", Tier.REGULAR, Effect.WRITE)
async def logout(_: Arguments, context: Context) -> Json:
    """End the login token that this request carries."""
    await context.directory.delete(CREDENTIALS, digest=context.caller.credential.digest, kind="token")
    return {}


@operation("GET /wolf/user/info", Tier.REGULAR, logged=False, answers=_PROFILE)
async def who_am_i(_: Arguments, context: Context) -> Json:
    """Describe the caller and their applications."""
    return await _profile(await context.directory.first(USERS, id=context.caller.user) or {}, context)


_ME = {
    "environment": str,
    "user": USER,
    "tier": Literal["regular", "admin", "super"],
    "permissions": list[str],
    "operations": list[str],
}


@operation("GET /api/v1/auth/me", Tier.REGULAR, logged=False, answers=_ME)
async def whoami(_: Arguments, context: Context) -> Json:
    """Describe the caller, and name the operations that are open to them."""
    rights, caller = await context.rights(), context.caller
    return {
        "environment": caller.environment,
        "user": listed(await context.directory.first(USERS, id=caller.user) or {}),
        "tier": caller.tier.name.lower(),
        "permissions": [name for name in AI_PERMISSIONS if rights.has(name)],
        "operations": [name for name, op in OPERATIONS.items() if not op.is_step and op.is_open_to(rights)],
    }


async def check_password(args: Login, context: Context) -> Json:
    """Also points the context at the user, so that the attempt lands in their environment's log."""
    if await context.ledger.version(args.environment):
        context.caller = Caller.anonymous(args.environment)
    context.directory = context.ledger.directory(args.environment)
    if args.authType != 1:
        raise Fault(401, "ERR_LDAP_CONFIG_NOT_FOUND", "Deputy has no LDAP. Use a password or single sign-on.")
    user = await context.directory.first(USERS, username=args.username)
    if (
        not await knows_password(context.directory, args.username, user, args.password, context.ip)
        or not user
    ):
        raise Fault(401, "ERR_PASSWORD_ERROR", "The username or the password is wrong.")
    become(user, context)
    return user


def become(user: Json, context: Context) -> None:
    """Before the refusal, so that the log names them."""
    context.caller = caller_of(user, Credential(context.directory.environment, ""))
    if user["status"] != 0:
        raise Fault(403, "ERR_USER_DISABLED", "This user is disabled.")


async def start_session(
    user: Json, context: Context, app: str | None = None, seconds: int = TOKEN_SECONDS
) -> SecretStr:
    now = int(time.time())
    token, _ = await issue(context.directory, user, "token", now + seconds, appID=app)
    await context.directory.note(USERS, user, {"lastLogin": now})
    return token


async def _profile(user: Json, context: Context) -> Json:
    applications = await context.directory.find(
        APPLICATIONS, own_applications(context.caller), sort=[("id", 1)]
    )
    return {
        "userInfo": listed(user),
        "applications": [{name: app[name] for name in _BRIEF} for app in applications],
    }
