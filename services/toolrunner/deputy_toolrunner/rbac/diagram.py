from typing import Literal

from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import Named
from deputy_toolrunner.arguments import ByName
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.rbac.applications import reachable
from deputy_toolrunner.tables import PERMISSIONS, ROLES, USER_ROLES, USERS

_NODE = {"key": str, "text": str, "category": Literal["application", "user", "role", "permission"]}
_DIAGRAM = Named("Diagram", {"nodeDataArray": [_NODE], "linkDataArray": [{"from": str, "to": str}]})


@operation("GET /wolf/application/diagram", Tier.REGULAR, tool=True, answers=_DIAGRAM)
async def get_rbac_diagram(args: ByName, context: Context) -> Json:
    """Get the graph that links an application's users, roles and permissions."""
    app, directory, caller = await reachable(context, args.id), context.directory, context.caller
    visible = {"id": caller.user} if caller.tier is Tier.REGULAR else {}
    users = await directory.find(USERS, visible | {"appIDs": args.id}, sort=[("id", 1)])
    grants = {row["userID"]: row for row in await directory.find(USER_ROLES, {"appID": args.id})}
    roles = await directory.find(ROLES, {"appID": args.id}, sort=[("id", 1)])
    permissions = await directory.find(PERMISSIONS, {"appID": args.id}, sort=[("id", 1)])

    links = [(f"app:{args.id}", f"user:{user['id']}") for user in users]
    for user in users:
        grant = grants.get(user["id"], {})
        links += [(f"user:{user['id']}", f"role:{id}") for id in grant.get("roleIDs") or ()]
        links += [(f"user:{user['id']}", f"perm:{id}") for id in grant.get("permIDs") or ()]
    reached = {target for _, target in links}
    roles = [role for role in roles if f"role:{role['id']}" in reached]
    links += [(f"role:{role['id']}", f"perm:{id}") for role in roles for id in role["permIDs"] or ()]
    reached = {target for _, target in links}

    nodes = [
        (f"app:{args.id}", app["name"], "application"),
        *((f"user:{user['id']}", f"{user['username']}::{user['nickname']}", "user") for user in users),
        *((f"role:{role['id']}", role["name"], "role") for role in roles),
        *((key, row["name"], "permission") for row in permissions if (key := f"perm:{row['id']}") in reached),
    ]
    return {
        "nodeDataArray": [{"key": key, "text": text, "category": kind} for key, text, kind in nodes],
        "linkDataArray": [{"from": source, "to": target} for source, target in dict.fromkeys(links)],
    }
