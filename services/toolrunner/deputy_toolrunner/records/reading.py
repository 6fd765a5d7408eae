"""Runs a selection over the records that the caller may read."""

from pymongo.errors import ExecutionTimeout, OperationFailure

from deputy.agents.base import Value
from deputy.agents.filters import Bindings
from deputy.agents.objects import Object
from deputy.agents.pipelines import compiled
from deputy.agents.queries import Selection
from deputy.faults import Fault, Json
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.operation import Context
from deputy_toolrunner.records.access import known_object, object_named, reach, require, view
from deputy_toolrunner.tables import RECORDS

MAX_SECONDS = 5
_OUT_OF_MEMORY = (146, 292, 10334)


async def select(
    context: Context, object_name: str, selection: Selection, params: list[Value], arguments: Json
) -> Json:
    target = await known_object(context, object_name)
    within = await require(context, target, "read")
    pipeline = compiled(selection, target, Bindings(params, arguments, context.caller.user))
    items = await aggregate(context.directory, within, pipeline.matching + pipeline.paging)
    total = pipeline.offset + len(items)
    if len(items) == pipeline.limit or (pipeline.offset and not items):
        counted = await aggregate(context.directory, within, [*pipeline.matching, {"$count": "total"}])
        total = counted[0]["total"] if counted else 0
    if selection.aggregations and not selection.groupBy and not selection.having and not total:
        zeroes = {
            one.name: None if one.function in ("avg", "min", "max") else 0 for one in selection.aggregations
        }
        return {"items": [zeroes], "total": 1}
    for name in dict.fromkeys(selection.expand):
        await _expand(context, target, items, name)
    return {"items": items, "total": total}


async def aggregate(directory: Directory, within: Json, stages: list[Json]) -> list[Json]:
    pipeline = [{"$match": within | {"env": directory.environment}}, *stages]
    records = directory.database[RECORDS.name]
    try:
        cursor = records.aggregate(pipeline, session=directory.session, maxTimeMS=MAX_SECONDS * 1000)
        return await cursor.to_list(None)
    except OperationFailure as failure:
        if not isinstance(failure, ExecutionTimeout) and failure.code not in _OUT_OF_MEMORY:
            raise
        message = f"This needs too much memory, or more than {MAX_SECONDS} seconds. Ask for less."
        raise Fault(422, "ERR_QUERY_TOO_LARGE", message) from None


async def _expand(context: Context, target: Object, items: list[Json], name: str) -> None:
    """A record that is gone, and one that the caller may not read, both come as their id alone."""
    other = await object_named(context.directory, target.columns[name].reference or "")
    pointing, found = [item for item in items if isinstance(item[name], str)], {}
    if other and (within := reach(await context.rights(), other, "read")):
        rows = await context.directory.find(RECORDS, within | {"id": {"$in": [i[name] for i in pointing]}})
        found = {row["id"]: view(other, row) for row in rows}
    for item in pointing:
        item[name] = found.get(item[name], {"id": item[name]})
