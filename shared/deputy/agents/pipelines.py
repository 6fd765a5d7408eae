"""The one query compiler: a selection of an object's records as a MongoDB pipeline."""

from dataclasses import dataclass
from typing import Any

from deputy.agents.base import Value
from deputy.agents.filters import ABSENT, ORDERED, TEXTS, Bindings, Filters, joined, matching, short_text
from deputy.agents.objects import OF_EVERY_RECORD, Object, field_among
from deputy.agents.queries import Aggregation, Param, Selection
from deputy.faults import Json, bad_argument

DEFAULT_ROWS, MAX_ROWS, MAX_WORDS = 20, 200, 20
_NUMBERS = ("number", "integer")
_TAKES = {"sum": _NUMBERS, "avg": _NUMBERS, "min": ORDERED, "max": ORDERED}


@dataclass
class Pipeline:
    matching: list[Json]  # the stages that give every row
    paging: list[Json]  # those that then give one page, with its columns by their names
    offset: int
    limit: int


def compiled(selection: Selection, of: Object, bindings: Bindings) -> Pipeline:
    paths = {name: name if name in OF_EVERY_RECORD else f"values.{name}" for name in of.columns}
    rows = Filters(of.columns, paths, bindings)
    conditions = [rows.all_of(selection.where, "where"), *_searching(selection, rows)]
    stages = [{"$match": joined("$and", conditions)}]
    _refuse_misplaced(selection, of)
    if selection.is_grouped:
        grouping, rows = _grouping(selection, rows)
        stages += [*grouping, {"$match": rows.all_of(selection.having, "having")}]
        last_order = selection.groupBy
    else:
        last_order = ["-createTime", "-id"]
    shown = ["id", *selection.fields, *selection.expand] if selection.fields else [*rows.fields]
    columns = {
        name: {"$ifNull": [f"${rows.paths[field_among(rows.fields, name, 'fields').name]}", None]}
        for name in shown
    }
    offset = _count(selection.offset, "offset", bindings, default=0, least=0)
    limit = min(_count(selection.limit, "limit", bindings, default=DEFAULT_ROWS, least=1), MAX_ROWS)
    page: list[Json] = [{"$skip": offset}, {"$limit": limit}, {"$replaceWith": columns}]
    return Pipeline(stages, _sorting([*selection.orderBy, *last_order], rows) + page, offset, limit)


def _refuse_misplaced(selection: Selection, of: Object) -> None:
    for key in ("fields", "expand") if selection.is_grouped else ("having",):
        if getattr(selection, key):
            how = "cannot be used with" if selection.is_grouped else "needs"
            raise bad_argument(key, f"{how} groupBy or aggregations")
    for name in selection.expand:
        if not field_among(of.columns, name, "expand").reference:
            raise bad_argument("expand", f"{name!r} is not a lookup")


def _searching(selection: Selection, rows: Filters) -> list[Json]:
    """Each word must be in one text field or another."""
    text = _bound(selection.search, "search", rows.bindings, "")
    if len(words := short_text(text, "search").split()) > MAX_WORDS:
        raise bad_argument("search", f"takes at most {MAX_WORDS} words")
    paths = [rows.paths[name] for name, field in rows.fields.items() if field.type in TEXTS and name != "id"]
    return [{"$or": [{"id": word}, *({path: matching(word, "search")} for path in paths)]} for word in words]


def _grouping(selection: Selection, rows: Filters) -> tuple[list[Json], Filters]:
    keys = {name: field_among(rows.fields, name, "groupBy") for name in selection.groupBy}
    fields, paths = dict(keys), {name: f"_id.{name}" for name in keys}
    stages: list[Json] = [
        {"$unwind": {"path": f"${rows.paths[name]}", "preserveNullAndEmptyArrays": True}}
        for name, field in keys.items()
        if field.type == "multiselect"
    ]
    group: Json = {"_id": {name: {"$ifNull": [f"${rows.paths[name]}", None]} for name in keys}}
    sizes = {}
    for one in selection.aggregations or [Aggregation(function="count")]:
        if one.name in fields:
            raise bad_argument("aggregations", f"two columns are called {one.name!r}; give an alias")
        group[one.name], fields[one.name] = _accumulator(one, rows)
        paths[one.name] = one.name
        if one.function == "count_distinct":
            sizes[one.name] = {"$size": f"${one.name}"}
    stages += [{"$group": group}, *([{"$set": sizes}] if sizes else [])]
    return stages, Filters(fields, paths, rows.bindings)


def _accumulator(one: Aggregation, rows: Filters) -> tuple[Json, Value]:
    result = Value.model_construct(name=one.name, type="number")
    if not one.field:
        if one.function != "count":
            raise bad_argument("aggregations", f"{one.function} needs a field")
        return {"$sum": 1}, result
    field = field_among(rows.fields, one.field, "aggregations")
    if field.type not in _TAKES.get(one.function, [field.type]):
        raise bad_argument("aggregations", f"{one.function} does not apply to a field of type {field.type}")
    path = f"${rows.paths[field.name]}"
    if one.function == "count":
        return {"$sum": {"$cond": [{"$gt": [path, None]}, 1, 0]}}, result
    if one.function == "count_distinct":
        return {"$addToSet": path}, result
    if one.function in ("min", "max"):
        result = field.model_copy(update={"name": one.name})
    return {f"${one.function}": path}, result


def _sorting(orders: list[str], rows: Filters) -> list[Json]:
    """A select goes by the order of its options, and a multiselect by its first one."""
    ranks: Json = {}
    keys: Json = {}
    for order in orders:
        field = field_among(rows.fields, order.removeprefix("-"), "orderBy")
        path = rows.paths[field.name]
        if field.options:
            value = {"$cond": [{"$isArray": f"${path}"}, {"$first": f"${path}"}, f"${path}"]}
            ranks[path := f"_rank_{field.name}"] = {"$indexOfArray": [{"$literal": field.options}, value]}
        keys.setdefault(path, -1 if order.startswith("-") else 1)
    return [{stage: content} for stage, content in (("$set", ranks), ("$sort", keys)) if content]


def _bound(given: Any, place: str, bindings: Bindings, default: Any) -> Any:
    shape = "text" if isinstance(default, str) else "a number"
    value = bindings.value_of(given.model_dump(), place, shape) if isinstance(given, Param) else given
    return default if value is ABSENT else value


def _count(given: int | Param, place: str, bindings: Bindings, default: int, least: int) -> int:
    count: int = Value(name=place, type="integer").checked(_bound(given, place, bindings, default), place)
    if count < least:
        raise bad_argument(place, f"must be at least {least}")
    return count
