"""Creating, updating and deleting a record, for routes and actions alike."""

import base64
import hashlib
from datetime import UTC, datetime

import msgspec

from deputy.agents.objects import Object, field_among
from deputy.agents.value_types import timestamp
from deputy.faults import Json, bad_argument
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.gate.preview import describes, literal
from deputy_toolrunner.operation import Context
from deputy_toolrunner.records.access import (
    find_row,
    known_object,
    object_named,
    reach,
    require,
    row_for,
    view,
)
from deputy_toolrunner.tables import RECORDS

MAX_BYTES = 150_000  # so that a model can be given any record whole


async def create(context: Context, object_name: str, given: Json) -> Json:
    target = await known_object(context, object_name)
    await require(context, target, "create")
    defaults = {field.name: field.defaultValue for field in target.fields}
    values, now = await _values(context, target, {}, defaults | given), timestamp(datetime.now(UTC))
    # From the call, so that a preview names the real id. A counter would tell how many others there are.
    id = "r" + base64.b32encode(hashlib.sha256(context.id.encode()).digest()).decode()[:12].lower()
    row = {"object": target.name, "id": id, "owner": context.caller.user, "values": values}
    row |= {"createTime": now, "updateTime": now}
    await context.directory.apply(RECORDS, [Change(RECORDS, None, row)])
    return view(target, row) if reach(await context.rights(), target, "read") else {"id": id}


async def update(context: Context, object_name: str, id: str, given: Json) -> Json:
    target = await known_object(context, object_name)
    before = await row_for(context, target, id, "edit")
    if not given:
        raise bad_argument(None, "Give at least one field to change.")
    values = await _values(context, target, before["values"], given)
    after = before | {"values": values, "updateTime": timestamp(datetime.now(UTC))}
    await context.directory.apply(RECORDS, [Change(RECORDS, before, after)])
    return view(target, after)


async def delete(context: Context, object_name: str, id: str) -> Json:
    target = await known_object(context, object_name)
    row = await row_for(context, target, id, "delete")
    await context.directory.apply(RECORDS, [Change(RECORDS, row, None)])
    return {"id": id}


async def _values(context: Context, target: Object, before: Json, given: Json) -> Json:
    """Only what is given is checked, so a record that no longer fits its object can still be worked on."""
    values = dict(before)
    for name, raw in given.items():
        field = field_among(target.writable, name, name[:100])
        value = values[name] = field.stored(raw, name)
        if field.reference and value not in (None, before.get(name)):
            other = await object_named(context.directory, field.reference)
            if not await find_row(context, other, value):
                raise bad_argument(name, f"there is no {field.reference} {value!r}")
    values = {name: value for name, value in values.items() if value is not None}
    if len(msgspec.json.encode([values.get(name) for name in target.writable])) > MAX_BYTES:
        raise bad_argument(None, f"A record holds at most {MAX_BYTES // 1000} KB.")
    return values


@describes(RECORDS)
async def describe(change: Change, directory: Directory) -> list[str]:
    target = await object_named(directory, change.row["object"])
    old, new = ((row or {}).get("values", {}) for row in (change.before, change.after))
    names = [name for name in (target.writable if target else ()) if old.get(name) != new.get(name)]
    subject = f"{change.row['object']} {literal(change.row['id'])}"
    if not change.before:
        subject, details = f"Create {subject}", [f"{name} {literal(new[name])}" for name in names]
    elif not change.after:
        subject = f"Delete {subject}"
        details = [f"{name} {literal(str(old[name])[:80])}" for name in names[:3]]
    else:
        subject = f"Change {subject}"
        details = [f"{name} from {literal(old.get(name))} to {literal(new.get(name))}" for name in names]
    return [f"{subject}: {'; '.join(details)}" if details else subject]
