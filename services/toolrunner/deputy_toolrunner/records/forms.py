"""What a client needs to draw an object's table and form, for someone who may not read its definition."""

from typing import Literal, get_args

from deputy.agents.base import Value
from deputy.agents.objects import Object
from deputy.agents.value_types import MAX_TEXTAREA
from deputy.faults import Json
from deputy.identity import Tier
from deputy.shapes import Named, page
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.operation import Context, operation
from deputy_toolrunner.records.access import Verb, all_objects, may_know, reach
from deputy_toolrunner.rights import Rights

_ABOUT: Json = {"name": str, "label": str, "description": str, "titleField": str | None}
_MAY = dict.fromkeys(get_args(Verb), Literal["all", "own", "none"])
_USABLE = Named("UsableObject", _ABOUT | {"may": _MAY, "schema": Json, "lookups": dict[str, str]})


@operation("GET /api/v1/data", Tier.REGULAR, logged=False, answers=page(_USABLE))
async def list_usable_objects(_: Arguments, context: Context) -> Json:
    """List the objects that the caller may read or add to, with their fields as a JSON Schema."""
    rights = await context.rights()
    items = [_view(one, rights) for one in await all_objects(context.directory) if may_know(rights, one)]
    return {"items": items, "total": len(items)}


def _view(target: Object, rights: Rights) -> Json:
    fields = target.fields
    return target.model_dump(include={"name", "label", "description"}) | {
        "titleField": next((field.name for field in fields if field.type in ("text", "email")), None),
        "may": {verb: _extent(rights, target, verb) for verb in get_args(Verb)},
        "schema": {
            "type": "object",
            "properties": {field.name: _property(field) for field in fields},
            "required": [field.name for field in fields if field.required],
        },
        "lookups": {field.name: field.reference for field in fields if field.reference},
    }


def _extent(rights: Rights, target: Object, verb: Verb) -> str:
    """Editing or deleting a record also needs the right to read it."""
    needed = [reach(rights, target, verb), *([] if verb == "create" else [reach(rights, target, "read")])]
    if not all(needed):
        return "none"
    return "own" if any("owner" in where for where in needed if where) else "all"


def _property(field: Value) -> Json:
    about = {"title": field.label or field.name[0].upper() + field.name[1:].replace("_", " ")}
    about["description"] = field.helpText or ""
    return field.json_schema | about | ({"maxLength": MAX_TEXTAREA} if field.type == "textarea" else {})
