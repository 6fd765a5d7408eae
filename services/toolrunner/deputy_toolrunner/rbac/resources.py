from typing import Literal

from pydantic import Field

from deputy.faults import Json
from deputy.identity import Tier
from deputy_toolrunner.arguments import InApp, Name, NumberedInApp
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import SearchInApp, page_in_app
from deputy_toolrunner.rbac.lookups import existing, own_row, reach_existing
from deputy_toolrunner.rbac.permissions import BUILT_IN
from deputy_toolrunner.tables import PERMISSIONS, RESOURCES

MatchType = Literal["equal", "suffix", "prefix"]
Action = Literal["ALL", "GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"]
_MATCH_RANK = {"equal": 10_000, "suffix": 100_000, "prefix": 1_000_000}


class CreateResource(InApp):
    matchType: MatchType
    name: Name = Field(description="A URL path")
    action: Action
    permID: Name = Field(description="A permission id, ALLOW_ALL or DENY_ALL")


class UpdateResource(NumberedInApp):
    matchType: MatchType | None = None
    name: Name | None = None
    action: Action | None = None
    permID: Name | None = None


@operation("GET /wolf/resource/list", Tier.REGULAR, tool=True)
async def list_resources(args: SearchInApp, context: Context) -> Json:
    """List the URL rules (resources) of an application."""
    rows, total = await page_in_app(context, RESOURCES, args, ("name", "permID"))
    return {"resources": rows, "total": total}


@operation("POST /wolf/resource", Tier.ADMIN, Effect.WRITE, tool=True)
async def create_resource(args: CreateResource, context: Context) -> Json:
    """Create a rule that says which permission a URL needs."""
    await reach_existing(context, args.appID)
    resource = await context.directory.insert(RESOURCES, _ranked(args.given()))
    return await _checked(resource, context)


@operation("PUT /wolf/resource", Tier.ADMIN, Effect.WRITE, tool=True)
async def update_resource(args: UpdateResource, context: Context) -> Json:
    """Change a URL rule."""
    stored = await own_row(context, RESOURCES, args)
    values = _ranked(stored | args.model_dump(exclude_none=True))
    return await _checked(await context.directory.update(RESOURCES, stored, values), context)


@operation("DELETE /wolf/resource", Tier.ADMIN, Effect.WRITE, tool=True)
async def delete_resource(args: NumberedInApp, context: Context) -> Json:
    """Delete a URL rule."""
    await own_row(context, RESOURCES, args, is_target=True)
    return {"count": await context.directory.delete(RESOURCES, id=args.id)}


def _ranked(rule: Json) -> Json:
    """The lowest priority wins: by kind of match, then a named verb, then the longer name."""
    priority = (
        _MATCH_RANK[rule["matchType"]] + (1000 if rule["action"] == "ALL" else 0) + 500 - len(rule["name"])
    )
    return rule | {"priority": priority}


async def _checked(resource: Json, context: Context) -> Json:
    if resource["permID"] not in BUILT_IN:
        await existing(context, PERMISSIONS, appID=resource["appID"], id=resource["permID"])
    return {"resource": resource}
