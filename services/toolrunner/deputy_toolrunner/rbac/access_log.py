from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from pydantic import Field

from deputy.faults import Json, bad_argument
from deputy.identity import Tier
from deputy.messages.audit import ChainStatus, CheckChain, EraseLog, GetSigner, Log, QueryLog, Spend
from deputy.shapes import COUNT, Named, page
from deputy_toolrunner.arguments import Arguments, InApp, Line, Name, Number, RestOnly
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.applications import LOGS
from deputy_toolrunner.rbac.listing import Sorting
from deputy_toolrunner.rbac.lookups import refuse_typo
from deputy_toolrunner.tables import APPLICATIONS

_TEXTS = "appID userID username nickname action resName date ip"
_LINKS = "targetAppID? viaKeyID? agent? runID? callID? tool? planID? decision? approver?"
_COLUMNS = (
    "id",
    "time",
    "appID",
    "username",
    "action",
    "resName",
    "status",
    "ip",
    "permID",
    "targetAppID",
    "agent",
    "tool",
    "runID",
    "decision",
    "approver",
)
_ENTRY = Named(
    "LogEntry",
    {
        **dict.fromkeys(f"{_TEXTS} {_LINKS}".split(), str),
        **dict.fromkeys(("id", "status", "accessTime", "sessionID?"), int),
        "matchedResource": {"id?": int, "appID?": str, "matchType?": str, "action?": str, "permID?": str},
        "body": Any,
        "result?": Any,
        "contentType": None,
        "usage?": [Spend],
        "keyed?": bool,
        "erased?": bool,
    },
)


class QueryAccessLogs(Sorting, InApp):
    appID: Name = Field(description="An application, or ai-agent for the assistant's own actions")
    username: Line | None = None
    action: Line | None = None
    resName: Line | None = None
    ip: Line | None = None
    status: Number | None = None
    startDate: Line | None = Field(None, description="YYYY-MM-DD")
    endDate: Line | None = Field(None, description="YYYY-MM-DD")
    id: Annotated[Number | None, RestOnly] = None
    startTime: Annotated[Line | None, RestOnly] = None
    endTime: Annotated[Line | None, RestOnly] = None


class ExportEntries(QueryAccessLogs):
    limit: Annotated[Number, Field(ge=1, le=10_000)] = 10_000


@operation(
    "GET /wolf/access-log/list", Tier.REGULAR, tool=True, logged=False, answers=page(_ENTRY, "accessLogs")
)
async def query_access_logs(args: QueryAccessLogs, context: Context) -> Json:
    """Search the audit log."""
    found = await _search(args, context)
    if not found["total"] and args.appID not in LOGS:
        await refuse_typo(context, APPLICATIONS, args.appID)
    if context.by_model:  # its answer is logged too, so each search would hold all the earlier ones
        for entry in found["accessLogs"]:
            entry.pop("result", None)
    return found


@operation("GET /api/v1/audit/entries.csv", Tier.REGULAR, logged=False)
async def export_entries(args: ExportEntries, context: Context) -> Json:
    """Download what a search of the log finds as CSV: at most 10,000 entries to a page."""
    entries = (await _search(args, context, is_brief=True))["accessLogs"]
    for entry in entries:
        entry["time"] = datetime.fromtimestamp(entry["accessTime"], UTC).isoformat()
        entry["permID"] = entry["matchedResource"].get("permID")
    return {"columns": _COLUMNS, "items": [{name: e.get(name) for name in _COLUMNS} for e in entries]}


async def _search(args: QueryAccessLogs, context: Context, *, is_brief: bool = False) -> Json:
    caller = context.caller
    if args.appID not in LOGS:
        context.reach(args.appID)
    if args.sort.lstrip("+- ") not in ("id", "accessTime"):
        raise bad_argument("sort", "must be id or accessTime")
    query = QueryLog(
        environment=caller.environment,
        log=LOGS.get(args.appID, args.appID),
        reader=None if caller.tier is Tier.SUPER else caller.user,
        reader_apps=caller.apps if caller.tier is Tier.ADMIN else (),
        username=args.username or None,
        action=None if args.action == "ALL" else args.action or None,
        resource=args.resName or None,
        ip=args.ip or None,
        status=args.status,
        since=_moment("startTime", args.startTime) or _moment("startDate", args.startDate),
        until=_moment("endTime", args.endTime) or _moment("endDate", args.endDate),
        number=args.id,
        skip=args.skip,
        limit=args.limit,
        oldest_first=args.ascending,
        is_brief=is_brief,
    )
    return msgspec.json.decode(await context.ledger.bus.ask(query), type=Json)


@operation("POST DELETE /wolf/access-log/delete_by_appID", Tier.SUPER, Effect.OWN, answers=COUNT)
async def erase_log(args: InApp, context: Context) -> Json:
    """Erase what one log says. The chain still verifies, and records who erased it."""
    if args.appID == Log.ERASURES:
        raise bad_argument("appID", "the record of erasures cannot be erased")
    context.reach(args.appID)
    request = EraseLog(context.id, context.caller, context.ip, LOGS.get(args.appID, args.appID))
    return {"count": await context.ledger.bus.ask(request)}


@operation("GET /api/v1/audit/key", Tier.REGULAR, logged=False, answers={"key": str})
async def get_audit_key(_: Arguments, context: Context) -> Json:
    """Show the public key that signs this environment's log."""
    return {"key": await context.ledger.bus.ask(GetSigner(context.caller.environment))}


@operation("GET /api/v1/audit/status", Tier.SUPER, logged=False, answers=ChainStatus)
async def check_chain(_: Arguments, context: Context) -> Json:
    """Verify the stored log: its newest 50,000 entries, for at most five seconds."""
    question = CheckChain(context.caller.environment)
    return msgspec.structs.asdict(await context.ledger.bus.ask(question, takes=question.SECONDS))


@operation("GET /api/v1/audit/export", Tier.SUPER)
async def export_log(_: Arguments, context: Context) -> Json:
    """Download the whole log as JSON Lines."""
    return {}  # once this has allowed and logged it, the gateway streams it from the audit service


def _moment(field: str, text: str | None) -> int | None:
    """In the server's zone unless it names one. A bare end date includes that whole day."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        if field.startswith("end") and len(text.strip()) <= len("YYYY-MM-DD"):
            moment += timedelta(days=1, seconds=-1)
        return int(moment.timestamp()) or -1
    except (ValueError, OverflowError):
        raise bad_argument(field, "must be YYYY-MM-DD or YYYY-MM-DD HH:MM:SS") from None
