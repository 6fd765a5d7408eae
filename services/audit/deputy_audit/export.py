"""The audit service's part of a user's export."""

from deputy.exporting import Records, portion
from deputy.messages.audit import QueryUsage
from deputy.messages.privacy import ExportUser, Portion
from deputy.mongo import Database
from deputy_audit import usage
from deputy_audit.index import Index
from deputy_audit.reading import Reader


async def export(database: Database, reader: Reader, request: ExportUser) -> Portion:
    environment, user = request.scope.environment, request.scope.user

    async def entries(after: int | None) -> Records:
        async for n, row in reader.rows(
            environment, await Index(database, environment).of_user(user, after or 0)
        ):
            if row.entry and row.read().user == user:
                yield n, {"type": "entry"} | await reader.view(environment, n, row, request.secret)

    async def totals(after: int | None) -> Records:
        query = QueryUsage(environment, ["day", "agent", "provider", "model"], user, "0", "9")
        _, rows = await usage.totals(database, query)
        for number, row in enumerate(rows[after:], (after or 0) + 1):
            yield number, {"type": "usage"} | row

    return await portion([entries, totals], request.place)
