"""Finding the rows that arguments refer to, or saying which one is missing."""

from collections.abc import Iterable
from typing import Any

from deputy.faults import Fault, Json, denied
from deputy_toolrunner.arguments import NumberedInApp
from deputy_toolrunner.operation import Context
from deputy_toolrunner.tables import APPLICATIONS, USERS, Table


def missing(table: Table, id: object, *, is_target: bool = False) -> Fault:
    """A bad reference is the caller's mistake (400); the missing target of a get or delete is a 404."""
    code = "ERR_OBJECT_NOT_FOUND" if is_target else f"ERR_{table.noun.upper()}_ID_NOT_FOUND"
    code = "ERR_USER_NOT_FOUND" if table is USERS else code
    return Fault(404 if is_target else 400, code, f"There is no {table.noun} {id!r}.")


async def existing(context: Context, table: Table, *, is_target: bool = False, **key: Any) -> Json:
    row = await context.directory.first(table, **key)
    if row is None:
        raise missing(table, [*key.values()][-1], is_target=is_target)
    return row


async def refuse_typo(context: Context, table: Table, id: object) -> None:
    """Before an empty answer, which a model would report as fact. Wolf's clients expect that answer."""
    if context.by_model:
        await existing(context, table, id=id)


async def all_exist(context: Context, table: Table, ids: Iterable[str] | None, **where: Any) -> None:
    if wanted := list(ids or ()):
        found = {row["id"] for row in await context.directory.find(table, where | {"id": {"$in": wanted}})}
        if absent := [id for id in wanted if id not in found]:
            raise missing(table, absent[0])


async def reach_existing(context: Context, app: str, *, is_target: bool = False) -> Json:
    context.reach(app)
    return await existing(context, APPLICATIONS, is_target=is_target, id=app)


async def own_row(context: Context, table: Table, args: NumberedInApp, *, is_target: bool = False) -> Json:
    """A row found by number alone. The stored row decides the scope, whatever the arguments claim."""
    row = await existing(context, table, is_target=is_target, id=args.id)
    context.reach(row["appID"])
    if args.appID not in (None, row["appID"]):
        raise missing(table, args.id, is_target=is_target)
    return row


async def refuse_if_used(context: Context, rule: str, message: str, table: Table, **where: Any) -> None:
    if await context.directory.first(table, **where):
        raise denied(rule, message)
