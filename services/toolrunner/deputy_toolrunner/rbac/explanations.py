from typing import Annotated

from pydantic import Field

from deputy.access.conditions import Circumstances
from deputy.access.rules import MAX_PATH, Rule, Rules, verdict
from deputy.faults import Json, denied
from deputy.identity import Tier
from deputy.messages.toolrunner import GetRules
from deputy.shapes import Named, page
from deputy_toolrunner.arguments import InApp, Name, Number, Prose, RestOnly
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.rbac.holdings import holdings, may_sign_in, roles_in
from deputy_toolrunner.rbac.listing import Paging
from deputy_toolrunner.rbac.lookups import existing, reach_existing
from deputy_toolrunner.rbac.principals import get_rules
from deputy_toolrunner.tables import PERMISSIONS, ROLES, USER_ROLES, USERS

_EXPLANATION = Named(
    "Explanation", {"allowed": bool, "reason": str, "rule": Rule | None, "rolesWithPermission": [str]}
)
_HOLDER = Named("Holder", {"userID": int, "username": str, "through": [str], "canSignIn": bool})


class ExplainAccess(InApp):
    resName: str = Field(max_length=MAX_PATH, description="A URL path")
    action: Name = Field("GET", description="An HTTP method")
    username: Name | None = Field(None, description="Leave out for the signed-in user")
    userID: Annotated[Number | None, RestOnly] = None
    query: Annotated[Prose, RestOnly] = "{}"


class WhoCan(Paging, InApp):
    permID: Name
    limit: Annotated[Number, Field(ge=1, le=10_000)] = 100


@operation("GET /wolf/access/explain", Tier.REGULAR, tool=True, answers=_EXPLANATION)
async def explain_access(args: ExplainAccess, context: Context) -> Json:
    """Say why a user is allowed or refused on a path."""
    app, caller, directory = args.appID, context.caller, context.directory
    await reach_existing(context, app)
    who: Json = {"username": args.username} if args.username else {"id": args.userID or caller.user}
    if caller.tier is Tier.REGULAR and who not in ({"username": caller.username}, {"id": caller.user}):
        raise denied("ERR_NEED_SUPER_OR_ADMIN_USER", "You may ask only about your own access.")
    if caller.tier is Tier.SUPER:
        user = await existing(context, USERS, **who)
    elif visible := await directory.first(USERS, appIDs={"$in": caller.apps}, **who):
        user = visible
    else:  # neither their name nor whether they exist is this caller's to know
        reason = f"{args.username or f'User {args.userID}'} is not a user of {app}."
        return {"allowed": False, "reason": reason, "rule": None, "rolesWithPermission": []}
    grants = await directory.find(USER_ROLES, {"appID": app, "userID": user["id"]})
    held = holdings(grants[0] if grants else None, await roles_in(grants, directory))

    stored = await get_rules(context.ledger, GetRules(caller.environment, app, 0))
    rules, action = Rules(stored.mode), args.action.upper()
    rules.update(stored.rules)
    rule = rules.choose(action, args.resName, Circumstances.of(args.query, action, args.resName))
    outcome, name, needed = verdict(rule, held.keys()), user["username"], rule.permID if rule else ""
    if not may_sign_in(user, app):
        reason = f"{name} is disabled." if user["status"] else f"{name} is not a user of {app}."
    else:
        through = " and ".join(held.get(needed, ()))
        reason = {
            "allowed": f"The rule needs {needed}, which {name} holds through {through}."
            if through
            else "The rule admits every signed-in user.",
            "lacks_permission": f"The rule needs {needed}, which {name} does not hold.",
            "denied_to_all": "The rule refuses everyone.",
            "no_rule": "No rule matches this method and path, so it is refused.",
        }[outcome]
    offering = await directory.find(ROLES, {"appID": app, "permIDs": needed}, sort=[("id", 1)])
    return {
        "allowed": outcome == "allowed" and may_sign_in(user, app),
        "reason": reason,
        "rule": rule,
        "rolesWithPermission": [role["id"] for role in offering],
    }


@operation(
    "GET /wolf/access/who_can", Tier.ADMIN, tool=True, answers=page(_HOLDER, "holders") | {"roles": [str]}
)
async def who_can(args: WhoCan, context: Context) -> Json:
    """List who holds a permission, and through what."""
    app, directory = args.appID, context.directory
    await reach_existing(context, app)
    await existing(context, PERMISSIONS, appID=app, id=args.permID)
    offering = await directory.find(ROLES, {"appID": app, "permIDs": args.permID}, sort=[("id", 1)])
    ids, roles = [role["id"] for role in offering], {ROLES.identity(role): role for role in offering}
    where = {"appID": app, "$or": [{"permIDs": args.permID}, {"roleIDs": {"$in": ids}}]}
    grants = await directory.find(USER_ROLES, where, sort=[("userID", 1)], skip=args.skip, limit=args.limit)
    users = await directory.like(USERS, [{"id": grant["userID"]} for grant in grants])
    holders = [
        {
            "userID": user["id"],
            "username": user["username"],
            "through": holdings(grant, roles)[args.permID],
            "canSignIn": may_sign_in(user, app),
        }
        for grant in grants
        if (user := users.get((grant["userID"],)))
    ]
    return {"holders": holders, "total": await directory.count(USER_ROLES, where), "roles": ids}
