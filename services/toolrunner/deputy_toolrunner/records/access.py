"""Rights to records. They follow the object as it stands now, whatever definitions a run began with."""

import json
from functools import lru_cache
from typing import Literal

from deputy.agents.objects import Object
from deputy.faults import Fault, Json, denied
from deputy.identity import Tier
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.operation import Context
from deputy_toolrunner.rights import Rights
from deputy_toolrunner.tables import DECLARATIONS, RECORDS

Verb = Literal["read", "create", "edit", "delete"]


@lru_cache(maxsize=256)
def object_in(body: str) -> Object:
    return Object.model_validate(json.loads(body))


async def object_named(directory: Directory, name: str) -> Object | None:
    row = await directory.first(DECLARATIONS, id=f"object/{name}")
    return object_in(row["body"]) if row else None


async def all_objects(directory: Directory) -> list[Object]:
    rows = await directory.find(DECLARATIONS, {"id": {"$regex": "^object/"}}, sort=[("id", 1)])
    return [object_in(row["body"]) for row in rows]


def reach(rights: Rights, target: Object | None, verb: Verb) -> Json | None:
    """A filter for the records that they may do this to, or None if there can be no such record."""
    if target and rights.caller.tier >= Tier.REGULAR:
        if verb in target.everyone or rights.has(f"{target.name}:{verb}"):
            return {"object": target.name}
        if verb != "create" and (f"{verb}_own" in target.everyone or rights.has(f"{target.name}:{verb}_own")):
            return {"object": target.name, "owner": rights.caller.user}
    return None


def may_know(rights: Rights, target: Object) -> bool:
    return bool(reach(rights, target, "read") or reach(rights, target, "create"))


async def known_object(context: Context, name: str) -> Object:
    """One that the caller can neither read nor add to looks missing."""
    target, rights = await object_named(context.directory, name), await context.rights()
    if target and may_know(rights, target):
        return target
    names = [one.name for one in await all_objects(context.directory) if reach(rights, one, "read")]
    hint = f" You may read: {', '.join(names[:100])}." if names else ""
    raise Fault(404, "ERR_OBJECT_NOT_FOUND", f"There is no object {name[:100]!r} that you may use.{hint}")


async def require(context: Context, target: Object, verb: Verb, row: Json | None = None) -> Json:
    where = reach(await context.rights(), target, verb)
    if not where or (row and where.get("owner", row["owner"]) != row["owner"]):
        raise denied("ERR_NEED_PERMISSION", f"This needs the permission '{target.name}:{verb}'.")
    return where


async def find_row(context: Context, target: Object | None, id: str) -> Json | None:
    where = reach(await context.rights(), target, "read")
    return await context.directory.first(RECORDS, **where, id=id) if where else None


async def row_for(context: Context, target: Object, id: str, verb: Verb) -> Json:
    if not (row := await find_row(context, target, id)):
        raise Fault(404, "ERR_RECORD_NOT_FOUND", f"There is no {target.name} {id[:100]!r}.")
    await require(context, target, verb, row)
    return row


async def readable(context: Context, object_name: str, id: str) -> Json:
    """A record, with the caller's rights. One that they may not read looks missing."""
    target = await known_object(context, object_name)
    return view(target, await row_for(context, target, id, "read"))


def view(target: Object, row: Json) -> Json:
    """Without the values of fields that were removed."""
    return {name: (row["values"] if name in target.writable else row).get(name) for name in target.columns}
