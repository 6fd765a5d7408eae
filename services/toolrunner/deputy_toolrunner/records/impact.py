"""What a change to an object means for its records. No such change alters or deletes one."""

from deputy.agents.base import Value
from deputy.faults import Fault
from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.gate.preview import literal
from deputy_toolrunner.records.access import object_in
from deputy_toolrunner.tables import RECORDS


async def impact(change: Change, directory: Directory) -> list[str]:
    kind, _, name = change.row["id"].partition("/")
    if kind != "object":
        return []
    old, new = (object_in(row["body"]).writable if row else {} for row in (change.before, change.after))
    total = await directory.count(RECORDS, {"object": name})
    if not change.after:
        return [f"Removing {literal(name)} hides {_records(total)}"]
    lines = [f"Creating {literal(name)} brings back {_records(total)}"] if total and not change.before else []
    for key in old | new:
        was, field, what = old.get(key), new.get(key), literal(f"{name}.{key}")
        if field and (not total or (was and _shape(was) == _shape(field))):
            continue
        filled = await directory.count(RECORDS, {"object": name, f"values.{key}": {"$exists": True}})
        if not field:
            lines.append(f"Removing {what} hides its value in {_records(filled)}")
            continue
        if filled and change.before and not was:
            lines.append(f"Adding {what} brings back its value in {_records(filled)}")
        points_elsewhere = was and field.reference and was.reference != field.reference
        unfit = filled if points_elsewhere else await _unfit(directory, name, field)
        if unfit := unfit + (total - filled if field.required else 0):
            lines.append(f"{what} no longer fits {_records(unfit)}")
    return lines


def _shape(field: Value) -> object:
    return field.type, field.required, field.options, field.reference


async def _unfit(directory: Directory, name: str, field: Value) -> int:
    path, count = f"values.{field.name}", 0
    filled = {"env": directory.environment, "object": name, path: {"$exists": True}}
    stages = [{"$match": filled}, {"$group": {"_id": f"${path}", "records": {"$sum": 1}}}]
    async for group in directory.database[RECORDS.name].aggregate(stages, session=directory.session):
        try:
            field.checked(group["_id"], field.name)
        except Fault:
            count += group["records"]
    return count


def _records(count: int) -> str:
    return "1 record" if count == 1 else f"{count:,} records"
