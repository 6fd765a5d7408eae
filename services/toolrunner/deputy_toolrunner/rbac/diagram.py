from typing import Annotated, Literal

from pydantic import Field

from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import Named
from deputy_toolrunner.arguments import ByName, Name, Number, RestOnly
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.rbac.lookups import reach_existing
from deputy_toolrunner.tables import PERMISSIONS, ROLES, USER_ROLES, USERS, Table

_NODE = {"key": str, "text": str, "category": Literal["application", "user", "role", "permission"]}
_LINK = {"from": str, "to": str}
_DIAGRAM = Named("Diagram", {"nodeDataArray": [_NODE], "linkDataArray": [_LINK], "isPartial?": bool})


class GetDiagram(ByName):
    username: Annotated[Name | None, RestOnly] = Field(None, description="Only this user's part")
    limit: Annotated[Annotated[Number, Field(ge=1)] | None, RestOnly] = Field(
        None, description="The most users, and the most roles and permissions, to include"
    )


@operation("GET /wolf/application/diagram", Tier.REGULAR, tool=True, answers=_DIAGRAM)
async def get_rbac_diagram(args: GetDiagram, context: Context) -> Json:
    """Get the graph that links an application's users, roles and permissions."""
    app = await reach_existing(context, args.id, is_target=True)
    directory, caller = context.directory, context.caller
    left_out: list[Json] = []

    async def first_of(table: Table, where: Json) -> list[Json]:
        rows = await directory.find(table, where, sort=[("id", 1)], limit=args.limit + 1 if args.limit else 0)
        left_out.extend(rows[args.limit :] if args.limit else ())
        return rows[: args.limit]

    def among(holders: list[Json], field: str) -> Json:
        return {"appID": args.id, "id": {"$in": [*{id for row in holders for id in row[field] or ()}]}}

    visible: Json = {"id": caller.user} if caller.tier is Tier.REGULAR else {}
    visible |= {"username": args.username} if args.username else {}
    users = await first_of(USERS, visible | {"appIDs": args.id})
    theirs = {"appID": args.id, "userID": {"$in": [user["id"] for user in users]}}
    grants = await directory.find(USER_ROLES, theirs, sort=[("userID", 1)])
    roles = await first_of(ROLES, among(grants, "roleIDs"))
    permissions = await first_of(PERMISSIONS, among(grants + roles, "permIDs"))

    links = [(f"app:{args.id}", f"user:{user['id']}") for user in users]
    for grant in grants:
        links += [(f"user:{grant['userID']}", f"role:{id}") for id in grant["roleIDs"] or ()]
        links += [(f"user:{grant['userID']}", f"perm:{id}") for id in grant["permIDs"] or ()]
    links += [(f"role:{role['id']}", f"perm:{id}") for role in roles for id in role["permIDs"] or ()]

    nodes = [
        (f"app:{args.id}", app["name"], "application"),
        *((f"user:{user['id']}", f"{user['username']}::{user['nickname']}", "user") for user in users),
        *((f"role:{role['id']}", role["name"], "role") for role in roles),
        *((f"perm:{row['id']}", row["name"], "permission") for row in permissions),
    ]
    drawn = {key for key, _, _ in nodes}
    return {
        "nodeDataArray": [{"key": key, "text": text, "category": kind} for key, text, kind in nodes],
        "linkDataArray": [
            {"from": source, "to": target} for source, target in dict.fromkeys(links) if target in drawn
        ],
    } | ({"isPartial": bool(left_out)} if args.limit else {})
