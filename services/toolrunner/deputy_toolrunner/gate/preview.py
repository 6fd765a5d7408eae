"""A plan in words, written by the server from the rows that a dry run changed."""

import hashlib
from collections.abc import Awaitable, Callable
from itertools import groupby
from typing import Literal

import msgspec
from msgspec import Struct

from deputy.faults import Json
from deputy.redaction import MASK, redact
from deputy.shapes import Named
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.rbac.holdings import Shift, shifts
from deputy_toolrunner.tables import (
    CATEGORIES,
    CREDENTIALS,
    DECLARATIONS,
    RECORDS,
    RESOURCES,
    USER_ROLES,
    USERS,
    Table,
)

MAX_ROWS = 200
MAX_LINES_PER_TABLE = 5
MAX_ACCESS_LINES = 20
MAX_NAMES = 10
_NO_SIDES = {"before": None, "after": None}
_NAMING_FIELDS = {"id", "appID", "userID", "priority", "authType"}


Describe = Callable[[Change, Directory], Awaitable[list[str]]]
_DESCRIBERS: dict[Table, Describe] = {}
_SIDE = Json | None
_ROW = {
    "action": Literal["create", "change", "delete"],
    "table": str,
    "key": Json,
    "before": _SIDE,
    "after": _SIDE,
}
ROW_CHANGE = Named("RowChange", _ROW)
_SHIFT = {"appID": str, "permID": str, "gain": [str], "lose": [str], "gainTotal": int, "loseTotal": int}
PREVIEW = Named(
    "Preview",
    {
        "summary": [str],
        "changes": [ROW_CHANGE],
        "total": int,
        "access": [Named("AccessShift", _SHIFT)],
        "digest": str,
    },
)


def describes(table: Table) -> Callable[[Describe], Describe]:
    """For a table whose changes need words of their own."""
    return lambda describe: _DESCRIBERS.setdefault(table, describe)


class Preview(Struct, frozen=True):
    summary: list[str]
    changes: list[Json]  # the first MAX_ROWS
    total: int
    access: list[Json]  # for the first MAX_ROWS permissions, the first MAX_ROWS who gain and lose it
    digest: str  # of every change, ids and times aside


async def preview_of(calls: list[list[Change]], directory: Directory) -> Preview:
    """Takes each call's changes. Signing in or out does not alter a plan, so credentials are left out."""
    calls = [[change for change in changes if change.table is not CREDENTIALS] for changes in calls]
    everything = [change for changes in calls for change in changes]
    usernames = await _usernames(everything, directory)
    summary = []
    for changes in calls:
        summary += await _lines(changes, usernames, directory) or ["Change nothing"]
    rows = [_row(change) for change in everything]
    shifted = await shifts(everything, directory)
    digest = hashlib.sha256(msgspec.json.encode([rows, shifted])).hexdigest()
    access = [
        {"appID": s.appID, "permID": s.permID, "gain": s.gain[:MAX_ROWS], "lose": s.lose[:MAX_ROWS]}
        | {"gainTotal": len(s.gain), "loseTotal": len(s.lose)}
        for s in shifted[:MAX_ROWS]
    ]
    return Preview(summary + _access_lines(shifted), shown_rows(everything), len(rows), access, digest)


def shown_rows(changes: list[Change]) -> list[Json]:
    """A record's row also holds the values of removed fields, so only the summary says what is in it."""
    return [_row(change) | (_NO_SIDES if change.table is RECORDS else {}) for change in changes[:MAX_ROWS]]


def outside_line(tool: str, arguments: Json) -> str:
    given = "; ".join(
        f"{literal(name)} = {literal(msgspec.json.encode(value).decode())}"
        for name, value in redact(arguments).items()
    )
    return f"Call {literal(tool)}, which acts outside Deputy and cannot be undone" + (given and f": {given}")


def _access_lines(shifted: list[Shift]) -> list[str]:
    """Gains come first, since they are what a long list must not hide."""
    moves = [("gain", s, s.gain) for s in shifted if s.gain] + [
        ("lose", s, s.lose) for s in shifted if s.lose
    ]
    lines = []
    for verb, shift, names in moves[:MAX_ACCESS_LINES]:
        who = f"1 person {verb}s" if len(names) == 1 else f"{len(names)} people {verb}"
        others = f" and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
        listed = ", ".join(map(literal, names[:MAX_NAMES])) + others
        lines.append(f"{who} {literal(shift.permID)} in {literal(shift.appID)}: {listed}")
    if more := moves[MAX_ACCESS_LINES:]:
        lines.append(f"{len(more)} more permissions are gained or lost")
    return lines


def _row(change: Change) -> Json:
    table = change.table
    is_new_number = table.numbered and change.before is None
    names = [name for name in change.fields if not (is_new_number and name == "id")]

    def side(row: Json | None) -> Json | None:
        return row and {name: MASK if name in table.private else row.get(name) for name in names}

    key = {} if is_new_number else table.key_of(change.row)
    sides = {"before": side(change.before), "after": side(change.after)}
    return {"action": _verb(change).lower(), "table": table.name, "key": key} | sides


async def _usernames(changes: list[Change], directory: Directory) -> dict[int, str]:
    wanted = list({change.row["userID"] for change in changes if change.table is USER_ROLES})
    stored = await directory.find(USERS, {"id": {"$in": wanted}})
    changed = [change.row for change in changes if change.table is USERS]
    return {user["id"]: user["username"] for user in stored + changed}


async def _lines(changes: list[Change], usernames: dict[int, str], directory: Directory) -> list[str]:
    lines = []
    for (table, verb), run in groupby(changes, lambda change: (change.table, _verb(change))):
        group = list(run)
        shown = len(group) if table is DECLARATIONS else MAX_LINES_PER_TABLE
        for change in group[:shown]:
            describe = _DESCRIBERS.get(table)
            lines += await describe(change, directory) if describe else [_line(change, usernames)]
        if more := group[shown:]:
            lines.append(f"{verb} {len(more)} more {table.name.replace('_', ' ')}")
    return lines


def _line(change: Change, usernames: dict[int, str]) -> str:
    table, row = change.table, change.before or change.row
    if table is USER_ROLES:
        subject = f"the grants of {literal(usernames.get(row['userID'], row['userID']))}"
    elif table is RESOURCES:
        subject = f"resource {literal(' '.join((row['action'], row['matchType'], row['name'])))}"
    else:
        subject = f"{table.noun} {literal(row[{USERS: 'username', CATEGORIES: 'name'}.get(table, 'id')])}"
    place = f" in {literal(row['appID'])}" if "appID" in row else ""
    details = [_detail(change, name) for name in change.fields if change.after and name not in _NAMING_FIELDS]
    return f"{_verb(change)} {subject}{place}" + (f": {'; '.join(details)}" if details else "")


def _detail(change: Change, name: str) -> str:
    old, new = (change.before or {}).get(name), (change.after or {}).get(name)
    if name in change.table.private:
        return f"a new {name}"
    if isinstance(old or new, list):
        added = [literal(item) for item in new or () if item not in (old or ())]
        removed = [literal(item) for item in old or () if item not in (new or ())]
        parts = [
            f"{word} {', '.join(items)}" for word, items in (("gains", added), ("loses", removed)) if items
        ]
        return f"{name} {' and '.join(parts) or 'is reordered'}"
    return (
        f"{name} {literal(new)}" if change.before is None else f"{name} from {literal(old)} to {literal(new)}"
    )


def _verb(change: Change) -> str:
    return "Create" if change.before is None else "Delete" if change.after is None else "Change"


def literal(value: object) -> str:
    """Stored text as a Markdown code span that it cannot break out of."""
    if value is None or value == "":
        return "none"
    text = "".join(c if c.isprintable() and c != "`" else f"\\u{ord(c):04x}" for c in str(value))
    return f"`{text}`"
