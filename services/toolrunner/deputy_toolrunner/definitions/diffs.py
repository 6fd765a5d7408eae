"""A change to a declaration, in words."""

import json
from collections.abc import Iterator

from deputy_toolrunner.directory import Change, Directory
from deputy_toolrunner.gate.preview import describes, literal
from deputy_toolrunner.records.impact import impact
from deputy_toolrunner.tables import DECLARATIONS


@describes(DECLARATIONS)
async def describe(change: Change, directory: Directory) -> list[str]:
    kind, _, name = change.row["id"].partition("/")
    before, after = (
        dict(_flat(json.loads(row["body"]))) if row else {} for row in (change.before, change.after)
    )
    if not change.after:
        return [f"Delete {kind} {literal(name)}", *await impact(change, directory)]
    details = []
    for key in dict.fromkeys([*after, *before]):
        if key not in after:
            details.append(f"{literal(key)} is removed")
        elif key not in before:
            details.append(f"{literal(key)} {literal(after[key])}")
        elif before[key] != after[key]:
            details.append(f"{literal(key)} from {literal(before[key])} to {literal(after[key])}")
    if not details:
        return []
    verb = "Change" if change.before else "Create"
    return [f"{verb} {kind} {literal(name)}: {'; '.join(details)}", *await impact(change, directory)]


def _flat(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Fields and parameters go by their names, so that adding one does not seem to change the rest."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            if path or key != "name":
                yield from _flat(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for position, item in enumerate(value):
            yield f"{path}[{item.get('name', position)}]", json.dumps(item, ensure_ascii=False)
    else:
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
