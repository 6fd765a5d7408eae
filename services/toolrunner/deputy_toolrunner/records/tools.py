"""Record actions and saved queries as tools."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from deputy.agents.actions import Action
from deputy.agents.base import Value, schema_of
from deputy.agents.objects import Object
from deputy.agents.queries import Query
from deputy.agents.record_actions import RecordAction
from deputy.faults import Json
from deputy.workflows.library import Library
from deputy_toolrunner.agents.toolbox import action_tool, source
from deputy_toolrunner.operation import OPERATIONS, Context, Effect, Operation, declared_tool
from deputy_toolrunner.records import reading, writing
from deputy_toolrunner.records.access import Verb, reach
from deputy_toolrunner.rights import Rights

_VERBS: dict[str, list[Verb]] = {
    "create": ["create"],
    "update": ["read", "edit"],
    "delete": ["read", "delete"],
}


@source
def record_tools(library: Library) -> Iterator[tuple[str, Callable[[], Operation]]]:
    for name in ("query_records", "get_record", "aggregate_data"):
        yield name, partial(_reader, library, name)
    for name in library.declared.names(Query):
        yield f"query_{name}", partial(_query, library, name)
    for name in library.declared.names_of_type(Action, "record"):
        yield f"action_{name}", partial(_action, library, name)


def _reader(library: Library, name: str) -> Operation:
    """A built-in one, offered only to those who may read something."""
    objects = library.declared.all(Object)
    return replace(OPERATIONS[name], is_usable=lambda rights: any(reach(rights, o, "read") for o in objects))


def _query(library: Library, name: str) -> Operation:
    query = library.declared.get(Query, name)
    assert query
    target = library.declared.get(Object, query.objectName)
    params = target.lend(query.params) if target else query.params

    async def run(arguments: Json, context: Context) -> Json:
        return await reading.select(context, query.objectName, query.query, params, arguments)

    return declared_tool(
        f"query_{name}",
        query.description or query.label,
        Effect.READ,
        schema_of(params),
        run,
        permissions=tuple(query.permissions),
        is_usable=partial(_may, target, ["read"]),
    )


def _action(library: Library, name: str) -> Operation:
    action = library.declared.get(RecordAction, name)
    assert action
    target = library.declared.get(Object, action.objectName)
    params = target.lend(action.params, for_new_record=action.mode == "create") if target else action.params
    if action.mode != "create":
        params = [Value(name="recordId", required=True, helpText=f"The {action.objectName}'s id"), *params]
    is_usable = partial(_may, target, _VERBS[action.mode])
    return action_tool(action, Effect.WRITE, params, partial(_act, action), is_usable)


async def _act(action: RecordAction, arguments: Json, context: Context) -> Json:
    values = arguments | action.set
    if action.mode == "create":
        record = await writing.create(context, action.objectName, values)
    elif action.mode == "update":
        record = await writing.update(context, action.objectName, values.pop("recordId"), values)
    else:
        record = await writing.delete(context, action.objectName, values["recordId"])
    about = {"ok": True, "action": action.name, "objectName": action.objectName, "recordId": record["id"]}
    return about | {"message": action.successMessage or f"{action.label}: done.", "result": record}


def _may(target: Object | None, verbs: list[Verb], rights: Rights) -> bool:
    return all(reach(rights, target, verb) for verb in verbs)
