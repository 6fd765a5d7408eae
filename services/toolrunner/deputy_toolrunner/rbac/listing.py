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

FAR = 1000  # rows to skip


class Paging(Arguments):
    page: Annotated[Number, Field(ge=1, le=10**9)] = 1
    limit: Annotated[Number, Field(ge=1, le=10_000)] = 10

    @property
    def skip(self) -> int:
        return (self.page - 1) * self.limit


class Page(Paging):
    limit: Annotated[Number, Field(ge=1, le=500)] = 50


class Sorting(Paging):
    sort: Annotated[Line, RestOnly] = "-id"

    @property
    def ascending(self) -> bool:
        return self.sort.startswith(("+", " ")) and "-" not in self.sort  # an unescaped plus is a space


class Search(Sorting):
    key: Line | None = Field(None, description="Text to search for")
    ignoreCase: Annotated[bool, RestOnly] = False

    def found_in(self, *fields: str) -> list[Json]:
        pattern = {"$regex": re.escape(self.key or ""), "$options": "i" if self.ignoreCase else ""}
        return [{name: pattern} for name in fields]


class SearchInApp(Search, InApp):
    pass


async def page_of(
    directory: Directory, table: Table, where: Json, args: Search, searched: tuple[str, ...]
) -> tuple[list[Json], int]:
    """The rows of one page, and how many match in all."""
    order = args.sort.lstrip("+- ") or table.key[-1]
    if order not in table.fields:
        raise bad_argument("sort", f"must be one of {', '.join(table.fields)}")
    if args.key and searched:
        where = where | {"$or": args.found_in(*searched)}
    # Ties are broken as a unique index breaks them, so that it can give the order.
    rest = next((names for names in table.unique if order in names), table.key)
    fields, way = (
        dict.fromkeys((order, *(name for name in rest if name != "appID"))),
        1 if args.ascending else -1,
    )
    total = await directory.count(table, where) if args.skip > FAR else None
    if total is not None and args.skip > total / 2:  # the other end is nearer
        end = min(args.skip + args.limit, total)
        backwards = {"sort": [(name, -way) for name in fields], "skip": total - end, "limit": end - args.skip}
        rows = (await directory.find(table, where, **backwards))[::-1] if end > args.skip else []
    else:
        sort = [(name, way) for name in fields]
        rows = await directory.find(table, where, sort=sort, skip=args.skip, limit=args.limit)
    if total is None:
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
