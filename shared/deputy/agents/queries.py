"""Saved queries, and the selection of records that they share with the built-in readers."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from deputy.agents.base import Declaration, Identifier, Line, Params, Permissions, Strict, ValueName
from deputy.faults import Json


def _as_text(order: Any) -> Any:
    match order:
        case {"field": str(field), **rest} if rest in ({}, {"order": "asc"}, {"order": "desc"}):
            return f"-{field}" if rest.get("order") == "desc" else field
    return order


FieldNames = Annotated[list[Line], Field(max_length=100)]
GroupNames = Annotated[list[Line], Field(max_length=10)]
Ordering = Annotated[list[Annotated[Line, BeforeValidator(_as_text)]], Field(max_length=10)]


class Param(Strict):
    param: ValueName


class Aggregation(Strict):
    function: Literal["count", "count_distinct", "sum", "avg", "min", "max"]
    field: Line | None = None
    alias: ValueName | None = None

    @property
    def name(self) -> str:
        return self.alias or (f"{self.function}_{self.field}" if self.field else self.function)


Aggregations = Annotated[list[Aggregation], Field(max_length=20)]


class Selection(Strict):
    fields: FieldNames = []
    where: Annotated[Json, Field(description='Such as {"status": {"param": "status"}, "n": {"$gt": 1}}')] = {}
    search: str | Param = ""
    orderBy: Ordering = []
    limit: int | Param = 20
    offset: int | Param = 0
    groupBy: GroupNames = []
    aggregations: Aggregations = []
    having: Json = {}
    expand: FieldNames = []

    @property
    def is_grouped(self) -> bool:
        return bool(self.groupBy or self.aggregations)


class Query(Declaration):
    kind, folder = "query", "Queries"

    objectName: Identifier
    params: Params = []
    query: Selection = Field(default_factory=Selection)
    permissions: Permissions = []

    @field_validator("name")
    @classmethod
    def _is_free(cls, name: str) -> str:
        if name == "records":
            raise ValueError("would hide the built-in tool query_records")
        return name
