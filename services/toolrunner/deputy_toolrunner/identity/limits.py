"""Rate limits and token budgets. They travel with each caller, and gateways enforce them."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from deputy.faults import Json, bad_argument, no_environment
from deputy.identity import DEFAULT_ENVIRONMENT, EVERYONE, GUESTS, Allowance, Caller, Tier
from deputy.shapes import Named
from deputy_toolrunner.arguments import Arguments, Number
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.identity.environments import EnvironmentId, require_operator
from deputy_toolrunner.ledger import Transaction
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.lookups import missing
from deputy_toolrunner.tables import USERS

PATH = "/api/v1/limits"
_KINDS = ("turnsPerMinute", "tokensPerDay")
Limit = Annotated[Number, Field(ge=1)]
_LIMITS = Named("Limits", {"who": str, **dict.fromkeys(_KINDS, int | None)})
_HOLDERS = "environment|users|guests|[1-9][0-9]{0,14}"


def _holder(who: str) -> str:
    if not re.fullmatch(_HOLDERS, who):
        raise ValueError("must be environment, users, guests or a user's id")
    return who


class Whose(Arguments):
    environment: EnvironmentId | None = None  # another's, for the operator

    def target(self, caller: Caller) -> str:
        if self.environment not in (None, caller.environment):
            require_operator(caller)
        return self.environment or caller.environment


class SetLimits(Whose):
    who: Annotated[str, Field(json_schema_extra={"pattern": f"^({_HOLDERS})$"}), AfterValidator(_holder)]
    turnsPerMinute: Limit | None = None
    tokensPerDay: Limit | None = None


@operation(f"GET {PATH}", Tier.SUPER, logged=False, answers={"items": [_LIMITS]})
async def list_limits(args: Whose, context: Context) -> Json:
    """List an environment's rate limits and token budgets."""
    if not await context.ledger.version(environment := args.target(context.caller)):
        raise no_environment(environment)
    rows = context.ledger.database.limits.find({"env": environment}, sort=[("who", 1)])
    return {"items": [_view(row) async for row in rows]}


@operation(f"PUT {PATH}/{{who}}", Tier.SUPER, Effect.OWN, answers=_LIMITS)
async def set_limits(args: SetLimits, context: Context) -> Json:
    """Limit each of the `users`, one by id, all `guests` together, or (the operator) the `environment`."""
    environment, given = args.target(context.caller), args.given("who", "environment")
    if args.who == "environment":
        require_operator(context.caller)
    if args.who == "guests" and environment != DEFAULT_ENVIRONMENT:
        raise bad_argument("who", "only the default environment has guests")
    if not given:
        raise bad_argument(None, f"Give {' or '.join(_KINDS)}: a number, or null for no limit.")

    async def write(transaction: Transaction) -> Json:
        limits, session = context.ledger.database.limits, transaction.session
        where = {"env": environment, "who": args.who}
        row = (await limits.find_one(where, session=session) or where) | given
        if not any(map(row.get, _KINDS)):
            await limits.delete_one(where, session=session)
        elif args.who.isdecimal() and not await transaction.directory().first(USERS, id=int(args.who)):
            raise missing(USERS, int(args.who), is_target=True)
        else:
            await limits.replace_one(where, row, upsert=True, session=session)
        return _view(row)

    return await context.ledger.transact(environment, write)


async def allowances_of(caller: Caller, directory: Directory) -> tuple[Allowance, ...]:
    holder, own = (GUESTS, "guests") if caller.tier is Tier.GUEST else (caller.user, str(caller.user))
    where = {"env": caller.environment, "who": {"$in": ["environment", "users", own]}}
    rows = {row["who"]: row async for row in directory.database.limits.find(where)}

    def allowance(holder: int, *names: str) -> Allowance:
        found = [rows[name] for name in names if name in rows]
        return Allowance(holder, *(next((row[k] for row in found if row.get(k)), None) for k in _KINDS))

    both = allowance(holder, own, "users"), allowance(EVERYONE, "environment")
    return tuple(each for each in both if each.turns_per_minute or each.tokens_per_day)


def _view(row: Json) -> Json:
    return {name: row.get(name) for name in ("who", *_KINDS)}
