"""Paging, search and sorting, the same for every list."""

import re
from typing import Annotated, Any

from pydantic import Field

from deputy.faults import Json, bad_argument
from deputy_toolrunner.arguments import Arguments, InApp, Line, Number, RestOnly
from deputy_toolrunner.directory import Directory
from deputy_toolrunner.operation import Context
from deputy_toolrunner.rbac.lookups import refuse_typo
from deputy_toolrunner.tables import APPLICATIONS, Table


class Paging(Arguments):
    page: Annotated[Number, Field(ge=1, le=10**9)] = 1
    limit: Annotated[Number, Field(ge=1, le=10_000)] = 10

    @property
    def skip(self) -> int:
        return (self.page - 1) * self.limit


class Sorting(Paging):
    sort: Annotated[Line, RestOnly] = "-id"

    @property
    def ascending(self) -> bool:
        return self.sort.startswith(("+", " ")) and "-" not in self.sort  # an unescaped plus is a space


class Search(Sorting):
    key: Line | None = Field(None, description="Text to search for")


class SearchInApp(Search, InApp):
    pass


async def page_of(
    directory: Directory, table: Table, where: Json, args: Search, searched: tuple[str, ...]
) -> tuple[list[Json], int]:
    """The rows of one page, and how many match in all."""
    order = args.sort.lstrip("+- ") or "id"
    if order not in table.fields:
        raise bad_argument("sort", f"must be one of {', '.join(table.fields)}")
    if args.key:
        where = where | {"$or": [{name: {"$regex": re.escape(args.key)}} for name in searched]}
    sort = [(name, 1 if args.ascending else -1) for name in dict.fromkeys((order, "id"))]
    rows = await directory.find(table, where, sort=sort, skip=args.skip, limit=args.limit)
    is_last_page = len(rows) < args.limit and (rows or not args.skip)
    total = args.skip + len(rows) if is_last_page else await directory.count(table, where)
    return [table.view(row) for row in rows], total


async def page_in_app(
    context: Context, table: Table, args: SearchInApp, searched: tuple[str, ...], **where: Any
) -> tuple[list[Json], int]:
    context.reach(args.appID)
    rows, total = await page_of(context.directory, table, where | {"appID": args.appID}, args, searched)
    if not total:
        await refuse_typo(context, APPLICATIONS, args.appID)
    return rows, total
