"""The routes under /api/v1/data. Those that read are also the tools of the skill `records`."""

from typing import Annotated, Any

import msgspec
from pydantic import BeforeValidator, ConfigDict, Field

from deputy.agents.pipelines import DEFAULT_ROWS
from deputy.agents.queries import Aggregation, Aggregations, FieldNames, GroupNames, Ordering, Selection
from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import Named, page
from deputy_toolrunner.arguments import Arguments, Line, Name, Number, from_commas
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.records import reading, writing
from deputy_toolrunner.records.access import readable

PATH = "/api/v1/data/{objectName}"
ONE = f"{PATH}/{{recordId}}"
_RECORD = Named("DataRecord", {"id": str, "*": Any})


def _from_text(value: Any) -> Any:
    """A query string holds only text, and models also write JSON as text."""
    try:
        is_json = isinstance(value, str) and value.startswith(("{", "["))
        return msgspec.json.decode(value) if is_json else from_commas(value)
    except RecursionError:
        raise ValueError("is nested too deeply") from None


FromText = BeforeValidator(_from_text)
_WHERE = (
    'Such as {"status": "open", "n": {"$gte": 2}}. '
    "Also $ne, $gt, $lt, $lte, $in, $nin, $contains, $startsWith, $null, $or and $not"
)


class OfObject(Arguments):
    model_config = ConfigDict(extra="forbid")

    objectName: Name


class OfRecord(OfObject):
    recordId: Name


class Selecting(OfObject):
    where: Annotated[Json, FromText, Field(description=_WHERE)] = {}
    search: Annotated[Line, Field(description="Words that must all be in its text fields")] = ""
    orderBy: Annotated[Ordering, FromText, Field(description="Fields, with - in front for descending")] = []
    limit: Number = DEFAULT_ROWS
    offset: Number = 0


class Listing(Selecting):
    fields: Annotated[FieldNames, FromText] = []
    expand: Annotated[FieldNames, FromText, Field(description="Lookups to replace by their records")] = []


class Grouping(Selecting):
    groupBy: Annotated[GroupNames, FromText] = []
    aggregations: Annotated[Aggregations, FromText] = Field(
        [],
        description='Such as [{"function": "sum", "field": "n", "alias": "total"}]. '
        "Also count, count_distinct, avg, min and max. By default, a count",
    )
    having: Annotated[Json, FromText, Field(description="Like where, on the groups")] = {}


class NewRecord(OfObject):
    model_config = ConfigDict(extra="allow")


class ChangedRecord(OfRecord):
    model_config = ConfigDict(extra="allow")


@operation(f"GET {PATH}", Tier.REGULAR, tool=True, skill="records", answers=page(_RECORD))
async def query_records(args: Listing, context: Context) -> Json:
    """Find records of an object, newest first, at most 200 at a time."""
    return await reading.select(context, args.objectName, Selection(**args.given("objectName")), [], {})


@operation(
    "GET /api/v1/aggregates/{objectName}", Tier.REGULAR, tool=True, skill="records", answers=page(Json)
)
async def aggregate_data(args: Grouping, context: Context) -> Json:
    """Count or total an object's records, in groups if wanted."""
    given = args.given("objectName") | {"aggregations": args.aggregations or [Aggregation(function="count")]}
    return await reading.select(context, args.objectName, Selection(**given), [], {})


@operation(f"GET {ONE}", Tier.REGULAR, tool=True, skill="records", answers=_RECORD)
async def get_record(args: OfRecord, context: Context) -> Json:
    """Show one record."""
    return await readable(context, args.objectName, args.recordId)


@operation(f"POST {PATH}", Tier.REGULAR, Effect.WRITE, answers=_RECORD)
async def create_record(args: NewRecord, context: Context) -> Json:
    """Create a record. The body holds its fields."""
    return await writing.create(context, args.objectName, args.model_extra or {})


@operation(f"PATCH {ONE}", Tier.REGULAR, Effect.WRITE, answers=_RECORD)
async def update_record(args: ChangedRecord, context: Context) -> Json:
    """Change the fields that the body holds. Null clears one."""
    return await writing.update(context, args.objectName, args.recordId, args.model_extra or {})


@operation(f"DELETE {ONE}", Tier.REGULAR, Effect.WRITE, answers={"id": str})
async def delete_record(args: OfRecord, context: Context) -> Json:
    """Delete a record."""
    return await writing.delete(context, args.objectName, args.recordId)
