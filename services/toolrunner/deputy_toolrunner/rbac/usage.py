from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator

from deputy.faults import Json
from deputy.identity import Tier
from deputy.messages.audit import Grouping, QueryUsage
from deputy.shapes import Named, page
from deputy_toolrunner.arguments import Arguments, from_commas
from deputy_toolrunner.operation import Context, operation

_GROUPS = {"day?": str, "user?": int, "username?": str, "agent?": str | None, "provider?": str, "model?": str}
_SUMS = dict.fromkeys(("turns", "inputTokens", "cachedTokens", "outputTokens", "unpricedTokens"), int)
_TOTALS = {"columns": [str]} | page(Named("UsageRow", {**_GROUPS, **_SUMS, "cost": float}))


class GetUsage(Arguments):
    by: Annotated[list[Grouping], BeforeValidator(from_commas)] = ["user", "agent", "provider", "model"]
    startDate: date = date.min
    endDate: date = date.max
    format: Literal["json", "csv"] = "json"  # which the gateway renders


@operation("GET /api/v1/ai/usage", Tier.REGULAR, logged=False, answers=_TOTALS)
async def get_usage(args: GetUsage, context: Context) -> Json:
    """Total tokens and cost: everyone's for a super user, otherwise the caller's."""
    caller, days = context.caller, (args.startDate.isoformat(), args.endDate.isoformat())
    own = None if caller.tier is Tier.SUPER else caller.user
    columns, items = await context.ledger.bus.ask(QueryUsage(caller.environment, args.by, own, *days))
    return {"columns": columns, "items": items, "total": len(items)}
