from collections.abc import Callable
from functools import partial
from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator, Field

from deputy.access import expressions
from deputy.access.rules import ALLOW_ALL, DENY_ALL, as_pattern, priority
from deputy.faults import Fault, Json, bad_argument
from deputy.identity import Tier
from deputy.shapes import COUNT, page
from deputy_toolrunner.arguments import Arguments, InApp, Name, Names, NumberedInApp, RestOnly
from deputy_toolrunner.directory import Change
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import SearchInApp, page_in_app
from deputy_toolrunner.rbac.lookups import existing, own_row, reach_existing
from deputy_toolrunner.tables import PERMISSIONS, RESOURCES, Action, MatchType

_ONE = {"resource": RESOURCES.shape}


def _each(check: Callable[[str], object]) -> AfterValidator:
    def check_all(values: list[str]) -> list[str]:
        for value in values:
            check(value)
        return values

    return AfterValidator(check_all)


class Conditions(Arguments):
    hosts: Annotated[Names | None, RestOnly] = None
    remoteAddrs: Annotated[Annotated[Names, _each(partial(ip_network, strict=False))] | None, RestOnly] = None
    exprs: Annotated[Annotated[Names, _each(expressions.parse)] | None, RestOnly] = None


class CreateResource(Conditions, InApp):
    matchType: MatchType
    name: Name = Field(description="A URL path")
    action: Action
    permID: Name = Field(description="A permission id, ALLOW_ALL or DENY_ALL")


class UpdateResource(Conditions, NumberedInApp):
    matchType: MatchType | None = None
    name: Name | None = None
    action: Action | None = None
    permID: Name | None = None


@operation("GET /wolf/resource/list", Tier.REGULAR, tool=True, answers=page(RESOURCES.shape, "resources"))
async def list_resources(args: SearchInApp, context: Context) -> Json:
    """List the URL rules (resources) of an application."""
    rows, total = await page_in_app(context, RESOURCES, args, ("name", "permID"))
    return {"resources": rows, "total": total}


@operation("POST /wolf/resource", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def create_resource(args: CreateResource, context: Context) -> Json:
    """Create a rule that says which permission a URL needs."""
    await reach_existing(context, args.appID)
    _check_match_type(args.matchType, context)
    resource = await context.directory.insert(RESOURCES, _ranked(args.given()))
    return await _checked(resource, context)


@operation("PUT /wolf/resource", Tier.ADMIN, Effect.WRITE, tool=True, answers=_ONE)
async def update_resource(args: UpdateResource, context: Context) -> Json:
    """Change a URL rule."""
    stored = await own_row(context, RESOURCES, args)
    if args.matchType not in (None, stored["matchType"]):
        _check_match_type(args.matchType, context)
    given = {name: value for name, value in args.given().items() if value or name in RESOURCES.optional}
    return await _checked(await context.directory.update(RESOURCES, stored, _ranked(stored | given)), context)


@operation("DELETE /wolf/resource", Tier.ADMIN, Effect.WRITE, tool=True, answers=COUNT)
async def delete_resource(args: NumberedInApp, context: Context) -> Json:
    """Delete a URL rule."""
    await own_row(context, RESOURCES, args, is_target=True)
    return {"count": await context.directory.delete(RESOURCES, id=args.id)}


@operation("GET /wolf/resource/options", Tier.REGULAR, answers={"rbacUseRadixTreeRouting": bool})
async def get_resource_options(_: Arguments, context: Context) -> Json:
    """Say which matching mode is in force."""
    return {"rbacUseRadixTreeRouting": context.ledger.settings.matching == "radix"}


@operation("POST /wolf/resource/flushCache", Tier.SUPER, Effect.WRITE, answers={"message": str})
async def flush_rules(_: Arguments, context: Context) -> Json:
    """Make gateways check for changed rules. Every write does that already."""
    return {"message": "The rules are in force."}


@operation(
    "POST /wolf/resource/upgradeMatchTypeToRadixTree", Tier.SUPER, Effect.WRITE, answers={"message": str}
)
async def upgrade_rules(_: Arguments, context: Context) -> Json:
    """Rewrite every classic rule as a pattern. For radix mode."""
    _check_match_type("radixtree", context)
    changes, taken = [], set()
    for rule in await context.directory.find(RESOURCES, {}):
        pattern = as_pattern(rule["matchType"], rule["name"])
        if rule["matchType"] != "radixtree":
            if "*" in rule["name"]:
                raise bad_argument(
                    None, f"The star in resource {rule['id']} would become a wildcard; edit it first."
                )
            upgraded = {"matchType": "radixtree", "name": pattern} | dict.fromkeys(RESOURCES.optional)
            changes.append(Change(RESOURCES, rule, _ranked(rule | upgraded)))
        if (key := (rule["appID"], rule["action"], pattern)) in taken:
            raise Fault(
                400, "ERR_RESOURCE_EXIST", f"Two resources of {rule['appID']!r} would both be {pattern!r}."
            )
        taken.add(key)
    await context.directory.apply(RESOURCES, changes)
    return {"message": f"Upgraded {len(changes)} resources."}


def _check_match_type(match_type: str | None, context: Context) -> None:
    is_radix = context.ledger.settings.matching == "radix"
    if is_radix != (match_type == "radixtree"):
        allowed = "radixtree, with * and ** in the name," if is_radix else "equal, suffix or prefix"
        raise bad_argument("matchType", f"must be {allowed} in {context.ledger.settings.matching} mode")


def _ranked(rule: Json) -> Json:
    return rule | {"priority": priority(rule["matchType"], rule["action"], rule["name"])}


async def _checked(resource: Json, context: Context) -> Json:
    for name in Conditions.model_fields:
        if resource[name] and resource["matchType"] != "radixtree":
            raise bad_argument(name, "would restrict nothing, since only radixtree rules have conditions")
    if resource["permID"] not in (ALLOW_ALL, DENY_ALL):
        await existing(context, PERMISSIONS, appID=resource["appID"], id=resource["permID"])
    return {"resource": resource}
