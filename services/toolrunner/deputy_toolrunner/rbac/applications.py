from typing import Annotated

from pydantic import SecretStr

from deputy.faults import Json, bad_argument
from deputy.identity import Caller, Scope, Tier
from deputy.messages.audit import Log
from deputy.shapes import COUNT, page
from deputy_toolrunner.arguments import AppSecret, Arguments, ByName, Name, Names, Number, Prose, RestOnly
from deputy_toolrunner.directory import Change
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.categories import leave_deleted_categories
from deputy_toolrunner.rbac.listing import Search, page_of
from deputy_toolrunner.rbac.lookups import reach_existing
from deputy_toolrunner.tables import APPLICATIONS, CREDENTIALS, IN_APP, USERS

LOGS = {log.value: log for log in Log} | {"wolf-console": Log.CONSOLE}
_ONE, _PAGE = {"application": APPLICATIONS.shape}, page(APPLICATIONS.shape, "applications")


class UpdateApplication(ByName):
    name: Name | None = None
    description: Prose | None = None
    secret: Annotated[AppSecret | None, RestOnly] = None
    redirectUris: Annotated[Names | None, RestOnly] = None
    grants: Annotated[Names | None, RestOnly] = None
    accessTokenLifetime: Annotated[Number | None, RestOnly] = None
    refreshTokenLifetime: Annotated[Number | None, RestOnly] = None


class CreateApplication(UpdateApplication):
    name: Name
    secret: AppSecret | None = None


def own_applications(caller: Caller) -> Json:
    return {} if caller.tier is Tier.SUPER else {"id": {"$in": caller.apps}}


@operation("GET /wolf/application/list", Tier.REGULAR, tool=True, answers=_PAGE)
async def list_applications(args: Search, context: Context) -> Json:
    """List applications."""
    where = own_applications(context.caller)
    rows, total = await page_of(context.directory, APPLICATIONS, where, args, ("id", "name"))
    return {"applications": rows, "total": total}


@operation("GET /wolf/application/list_all", Tier.REGULAR, answers=_PAGE)
async def list_all_applications(_: Arguments, context: Context) -> Json:
    """List applications, unpaged."""
    rows = await context.directory.find(APPLICATIONS, own_applications(context.caller), sort=[("id", -1)])
    return {"applications": [*map(APPLICATIONS.view, rows)], "total": len(rows)}


@operation("GET /wolf/application/get", Tier.REGULAR, tool=True, answers=_ONE)
async def get_application(args: ByName, context: Context) -> Json:
    """Get one application's name and description."""
    return {"application": APPLICATIONS.view(await reach_existing(context, args.id, is_target=True))}


@operation("GET /wolf/application/secret", Tier.SUPER, answers={"secret": str | None})
async def get_application_secret(args: ByName, context: Context) -> Json:
    """Show an application's secret."""
    sealed = (await reach_existing(context, args.id, is_target=True)).get("secret")
    key = await context.ledger.keys.get(Scope(context.caller.environment))
    return {"secret": sealed and SecretStr(key.open(sealed, str))}


@operation("POST /wolf/application", Tier.SUPER, Effect.WRITE, tool=True, answers=_ONE)
async def create_application(args: CreateApplication, context: Context) -> Json:
    """Create an application."""
    context.reach(args.id)
    if args.id in LOGS:
        raise bad_argument("id", f"{args.id!r} is the name of one of Deputy's own logs")
    row = await context.directory.insert(APPLICATIONS, await _values(args, context))
    return {"application": APPLICATIONS.view(row)}


@operation("PUT /wolf/application", Tier.SUPER, Effect.WRITE, tool=True, answers=_ONE)
async def update_application(args: UpdateApplication, context: Context) -> Json:
    """Change an application's name or description."""
    context.reach(args.id)
    if not (row := await context.directory.first(APPLICATIONS, id=args.id)):
        raise bad_argument("id", f"there is no application {args.id!r}")
    row = await context.directory.update(APPLICATIONS, row, await _values(args, context))
    return {"application": APPLICATIONS.view(row)}


@operation("DELETE /wolf/application", Tier.SUPER, Effect.WRITE, tool=True, answers=COUNT)
async def delete_application(args: ByName, context: Context) -> Json:
    """Delete an application and everything in it."""
    directory = context.directory
    await reach_existing(context, args.id, is_target=True)
    count = await directory.delete(APPLICATIONS, id=args.id)
    for table in (*IN_APP, CREDENTIALS):
        await directory.delete(table, appID=args.id)
    await leave_deleted_categories(directory)
    members = await directory.find(USERS, {"appIDs": args.id}, sort=[("id", 1)])
    leaving = [
        Change(USERS, u, u | {"appIDs": [app for app in u["appIDs"] if app != args.id]}) for u in members
    ]
    await directory.apply(USERS, leaving)
    return {"count": count}


async def _values(args: UpdateApplication, context: Context) -> Json:
    values = args.given()
    if "secret" in values:
        key = await context.ledger.keys.get(Scope(context.caller.environment))
        values["secret"] = key.seal(args.secret.get_secret_value()) if args.secret else None
    return values
