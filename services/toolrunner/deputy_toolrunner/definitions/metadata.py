"""Reading and changing one declaration: the Builder's tools, and the API's routes."""

import asyncio
import json
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from deputy.agents.check import unsuited_skills
from deputy.agents.declarations import Declarations
from deputy.agents.fitting import misfits
from deputy.agents.kinds import ACTIONS, KINDS, Declared, declared, read_declaration
from deputy.agents.personas import Agent, Skill
from deputy.faults import Fault, Json, bad_argument
from deputy.identity import Tier
from deputy.shapes import COUNT, Named, Shape, page
from deputy.workflows.check import errors_in
from deputy.workflows.findings import Finding, Invalid
from deputy_toolrunner.arguments import Arguments, Name
from deputy_toolrunner.definitions.rows import change_to, has_operators_powers, refuse_privileged
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.directory import Change
from deputy_toolrunner.operation import Context, Effect, Handler, operation
from deputy_toolrunner.records.access import object_named
from deputy_toolrunner.records.impact import impact
from deputy_toolrunner.rights import AUTHOR
from deputy_toolrunner.tables import DECLARATIONS

PATH = "/api/v1/ai/metadata"
Kind = Literal["object", "action", "query", "flow", "skill", "agent", "app"]
Definition = Annotated[Json, Field(description="As describe_metadata shows for this kind")]
AField = Annotated[
    Json, Field(description="name, type, and perhaps label, required, options, defaultValue, reference")
]
_FOR_BUILDERS: Json = {"tool": True, "skill": "building", "permissions": (AUTHOR,)}
_ABOUT: Json = {"kind": Kind, "name": str, "version": int, "file": str | None}
_EFFECTS: Json = {"effects?": [str], "changeID?": str}
_LISTED = page(Named("ListedDefinition", _ABOUT | {"label": str}))
_ONE = Named("Definition", _ABOUT | {"definition": Json})
_SAVED = Named("SavedDefinition", _ONE.shape | _EFFECTS)


def reading(route: str, answers: Shape) -> Callable[[Handler], Handler]:
    return operation(route, Tier.REGULAR, logged=False, answers=answers, **_FOR_BUILDERS)


def writing(route: str, answers: Shape = _SAVED) -> Callable[[Handler], Handler]:
    return operation(route, Tier.REGULAR, Effect.WRITE, needs_approver=True, answers=answers, **_FOR_BUILDERS)


class Listing(Arguments):
    kind: Kind | None = None


class Describing(Arguments):
    kind: Kind
    name: Name | None = None


class OfKind(Arguments):
    kind: Kind
    name: Name


class Creating(Arguments):
    kind: Kind
    definition: Definition


class Updating(OfKind):
    definition: Definition


class OfObject(Arguments):
    objectName: Name


class NewObject(Arguments):
    name: Name
    label: Name
    fields: list[AField] = []


class NewField(OfObject):
    field: AField


class OfField(OfObject):
    fieldName: Name


class FieldChanges(OfField):
    changes: AField


@reading(f"GET {PATH}", answers=_LISTED)
async def list_metadata(args: Listing, context: Context) -> Json:
    """List the objects, actions, queries, flows, skills, agents and apps that are defined."""
    where = {"id": {"$regex": f"^{args.kind}/"}} if args.kind else {}
    rows = await context.directory.find(DECLARATIONS, where, sort=[("id", 1)])
    items = [{"label": view.pop("definition")["label"]} | view for view in map(_view, rows)]
    return {"items": items, "total": len(items)}


@reading(f"GET {PATH}/{{kind}}", answers=(_ONE, {"schemas": [Json]}))
async def describe_metadata(args: Describing, context: Context) -> Json:
    """Show one definition by its name, or with no name, the JSON Schema that its kind must follow."""
    if args.name:
        return _view(await _existing(context, args.kind, args.name))
    models = ACTIONS.values() if args.kind == "action" else [KINDS[args.kind]]
    return {"schemas": [model.model_json_schema() for model in models]}


@writing(f"POST {PATH}/{{kind}}")
async def create_metadata(args: Creating, context: Context) -> Json:
    """Define a new object, action, query, flow, skill, agent or app."""
    return await _save(context, args.kind, args.definition, None)


@writing(f"PUT {PATH}/{{kind}}/{{name}}")
async def update_metadata(args: Updating, context: Context) -> Json:
    """Change a definition. Each key given replaces that key whole, and null removes it."""
    if args.definition.get("name", args.name) != args.name:
        raise bad_argument("definition.name", "cannot be changed")
    return await _edit(context, args.kind, args.name, lambda body: _merged(body, args.definition))


@writing(f"DELETE {PATH}/{{kind}}/{{name}}", answers=_EFFECTS | COUNT)
async def delete_metadata(args: OfKind, context: Context) -> Json:
    """Delete a definition. An object's records are kept, out of sight."""
    change = Change(DECLARATIONS, await _existing(context, args.kind, args.name), None)
    await context.directory.apply(DECLARATIONS, [change])
    return {"count": 1} | await _effects(change, context)


@reading("GET /api/v1/objects", answers=_LISTED)
async def list_objects(_: Arguments, context: Context) -> Json:
    """List the objects."""
    return await list_metadata(Listing(kind="object"), context)


@reading("GET /api/v1/objects/{objectName}", answers=_ONE)
async def describe_object(args: OfObject, context: Context) -> Json:
    """Show an object's fields."""
    return _view(await _existing(context, "object", args.objectName))


@writing("POST /api/v1/objects")
async def create_object(args: NewObject, context: Context) -> Json:
    """Define a new object, which is a kind of record."""
    return await _save(context, "object", args.model_dump(), None)


@writing("POST /api/v1/objects/{objectName}/fields")
async def add_field(args: NewField, context: Context) -> Json:
    """Add a field to an object."""

    def edit(body: Json) -> Json:
        return body | {"fields": [*(body.get("fields") or ()), args.field]}

    return await _edit(context, "object", args.objectName, edit)


@writing("PUT /api/v1/objects/{objectName}/fields/{fieldName}")
async def modify_field(args: FieldChanges, context: Context) -> Json:
    """Change some keys of a field."""
    return await _edit_field(context, args, lambda field: [_merged(field, args.changes)])


@writing("DELETE /api/v1/objects/{objectName}/fields/{fieldName}")
async def delete_field(args: OfField, context: Context) -> Json:
    """Remove a field. Records keep its values, out of sight."""
    return await _edit_field(context, args, lambda _: [])


async def _edit_field(context: Context, args: OfField, replacement: Callable[[Json], list[Json]]) -> Json:
    def edit(body: Json) -> Json:
        fields = body.get("fields") or []
        if all(field["name"] != args.fieldName for field in fields):
            raise Fault(404, "ERR_FIELD_NOT_FOUND", f"{args.objectName} has no field {args.fieldName!r}.")
        edited = (replacement(field) if field["name"] == args.fieldName else [field] for field in fields)
        return body | {"fields": [field for some in edited for field in some]}

    return await _edit(context, "object", args.objectName, edit)


async def _edit(context: Context, kind: str, name: str, edit: Callable[[Json], Json]) -> Json:
    row = await _existing(context, kind, name)
    return await _save(context, kind, edit(json.loads(row["body"])), row)


async def _save(context: Context, kind: str, content: Json, before: Json | None) -> Json:
    try:
        one = declared(kind, content)
    except Invalid as invalid:
        raise Fault(422, "ERR_DEFINITION", " ".join(map(str, invalid.findings))) from None
    if not before and await context.directory.first(DECLARATIONS, id=one.id):
        message = (
            f"The {kind} {one.id.partition('/')[2]!r} exists already. Update it, or choose another name."
        )
        raise Fault(409, "ERR_DEFINITION_EXIST", message)
    if not (is_trusted := has_operators_powers(context)):
        refuse_privileged(one.id, one.body)
    declaration = read_declaration(kind, json.loads(one.body), kind)
    library = await library_of(context.ledger, context.caller)
    findings = await asyncio.to_thread(errors_in, library, kind, declaration)
    if target := await object_named(context.directory, content.get("objectName") or ""):
        findings += misfits(declaration, target, kind)
    if isinstance(declaration, Agent | Skill):
        findings += await _unsuited(context, one, declaration)
    if findings:
        raise Fault(422, "ERR_DEFINITION", " ".join(map(str, findings)))
    # A small edit by the operator does not vouch for what someone else wrote.
    change = change_to(before, one, trusted=is_trusted and (not before or bool(before["trusted"])))
    await context.directory.apply(DECLARATIONS, [change])
    return _view(change.row) | await _effects(change, context)


async def _unsuited(context: Context, one: Declared, saved: Agent | Skill) -> list[Finding]:
    """From the rows, which have what the same plan wrote before."""
    ids = (
        {"$in": [f"skill/{name}" for name in saved.skills]}
        if isinstance(saved, Agent)
        else {"$regex": "^agent/"}
    )
    rows = await context.directory.find(DECLARATIONS, {"id": ids})
    declarations = Declarations({row["id"]: row["body"] for row in rows} | {one.id: one.body})
    if isinstance(saved, Agent):
        return [*unsuited_skills(saved, declarations, "agent")]
    users = (agent for agent in declarations.all(Agent) if saved.name in agent.skills)
    only_this = (agent.model_copy(update={"skills": [saved.name]}) for agent in users)
    return [found for agent in only_this for found in unsuited_skills(agent, declarations, "agent")]


async def _effects(change: Change, context: Context) -> Json:
    lines = await impact(change, context.directory)
    return {"effects": lines, "changeID": context.id} if lines else {}


async def _existing(context: Context, kind: str, name: str) -> Json:
    if not (row := await context.directory.first(DECLARATIONS, id=f"{kind}/{name}")):
        raise Fault(404, "ERR_DEFINITION_NOT_FOUND", f"There is no {kind} {name!r}.")
    return row


def _merged(body: Json, changes: Json) -> Json:
    return {key: value for key, value in (body | changes).items() if value is not None}


def _view(row: Json) -> Json:
    kind, _, name = row["id"].partition("/")
    about = {"kind": kind, "name": name, "version": row["version"], "file": row["file"]}
    return about | {"definition": json.loads(row["body"])}
