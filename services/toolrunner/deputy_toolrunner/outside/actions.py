"""Actions that call an HTTP API or run a script, as tools."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import quote, urlencode, urlsplit

from deputy.agents.actions import Action
from deputy.agents.objects import Object
from deputy.agents.outside_actions import (
    ASSERTION_HEADER,
    IDEMPOTENCY_HEADER,
    PLACEHOLDER,
    ApiAction,
    OutsideAction,
    ScriptAction,
)
from deputy.faults import Fault, Json, bad_argument
from deputy.messages.sandbox import FAILED, Fetch, Job, Program, Reach, Script, failure
from deputy.workflows.config import Secret
from deputy.workflows.library import Library
from deputy.workflows.scripts import find_script
from deputy_toolrunner.agents.toolbox import action_tool, source
from deputy_toolrunner.operation import Context, Effect, Operation
from deputy_toolrunner.outside.assertions import vouch
from deputy_toolrunner.outside.secrets import Secrets
from deputy_toolrunner.outside.tools import as_text, call_once, cut, for_a_model
from deputy_toolrunner.records.access import reach, readable

MAX_REPLY_BYTES = 10 << 20
MAX_ERROR_CHARACTERS = 2000
_JSON = {"Content-Type": "application/json"}


@source
def outside_actions(library: Library) -> Iterator[tuple[str, Callable[[], Operation]]]:
    for type in ("api", "script"):
        for name in library.declared.names_of_type(Action, type):
            yield f"action_{name}", partial(_tool, library, name)


def _name(action: OutsideAction) -> str:
    return f"action_{action.name}"


def _tool(library: Library, name: str) -> Operation:
    action = library.declared.get(Action, name)
    assert isinstance(action, ApiAction | ScriptAction)
    target = library.declared.get(Object, action.objectName)
    return action_tool(
        action,
        Effect.OUTSIDE,
        action.values(target),
        partial(_perform, library, action),
        lambda rights: not action.objectName or bool(reach(rights, target, "read")),
    )


async def _perform(library: Library, action: ApiAction | ScriptAction, given: Json, context: Context) -> Json:
    async def prepare(secrets: Secrets) -> Job:
        values = dict(given)
        if action.objectName:
            values["record"] = await readable(context, action.objectName, given["recordId"])
        if isinstance(action, ScriptAction):
            return await _script(library, action, values, context, secrets)
        return await _request(library, action, values, context, secrets)

    about: Json = {"action": action.name}
    about |= {"objectName": action.objectName, "recordId": given["recordId"]} if action.objectName else {}
    try:
        text = _outcome(action, await call_once(context, _name(action), given, prepare))
    except Fault as fault:
        if fault.problem.status != FAILED:
            raise
        cause = str(fault).replace("blockPrivateAddresses is set", "the operator did not define this action")
        cause = cause.replace(" (maxResponseBytes)", "")
        return {"ok": False, **about, "error": cut(f"{fault.problem.code}: {cause}", MAX_ERROR_CHARACTERS)}
    message = action.successMessage or f"{action.label} succeeded."
    return {"ok": True, **about, "message": message, "result": for_a_model(text)}


def _outcome(action: ApiAction | ScriptAction, done: Json) -> str:
    if isinstance(action, ScriptAction):
        if "raised" in done:
            raise failure("ERR_PROGRAM_FAILED", done["raised"])
        return as_text(done["value"])
    if done["status_code"] >= 300:
        raise failure("ERR_REQUEST_FAILED", f"The API answered HTTP {done['status_code']}. {done['body']}")
    return str(done["body"])


async def _script(
    library: Library, action: ScriptAction, values: Json, context: Context, secrets: Secrets
) -> Script:
    name, files = await asyncio.to_thread(find_script, action.target, library.folder)
    assertion, key = await vouch(context, secrets, _name(action), f"action:{action.name}", action.timeout)
    variables = secrets.filled({variable: Secret(secret=named) for variable, named in action.secrets.items()})
    variables |= {"DEPUTY_ASSERTION": assertion, "DEPUTY_IDEMPOTENCY_KEY": key}
    return Script(action.timeout, Program(name, files, variables, action.network), [], values)


async def _request(
    library: Library, action: ApiAction, values: Json, context: Context, secrets: Secrets
) -> Fetch:
    placed = PLACEHOLDER.findall(action.target)
    url, rest = _url(action, values), {name: value for name, value in values.items() if name not in placed}
    headers = secrets.filled(
        {k: v if isinstance(v, str) else Secret(**v.model_dump()) for k, v in action.headers.items()}
    )
    if action.has_body:
        headers = headers if "Content-Type" in map(str.title, headers) else headers | _JSON
    elif query := _query(action, rest):
        url += ("&" if "?" in url else "?") + query
    assertion, key = await vouch(context, secrets, _name(action), action.origin, action.timeout)
    is_trusted = f"action/{action.name}" in library.snapshot.trusted
    return Fetch(
        url,
        action.method,
        as_text(rest | action.bodyExtra) if action.has_body else None,
        seconds=action.timeout,
        reach=Reach([action.address]) if is_trusted else Reach(public_only=True),
        headers=headers | {ASSERTION_HEADER: assertion, IDEMPOTENCY_HEADER: key},
        max_bytes=MAX_REPLY_BYTES,
    )


def _url(action: ApiAction, values: Json) -> str:
    def encoded(name: str) -> str:
        value = values.get(name) if "." not in name else values["record"].get(name.partition(".")[2])
        if value is None:
            raise bad_argument(name, "has no value, and the action's address needs one")
        return quote(as_text(value), safe="")

    for segment in urlsplit(action.target).path.split("/"):
        names = PLACEHOLDER.findall(segment)
        if names and PLACEHOLDER.sub(lambda found: encoded(found[1]), segment) in ("", ".", ".."):
            raise bad_argument(names[0], "is part of a path, and so may not be empty, '.' or '..'")
    return PLACEHOLDER.sub(lambda found: encoded(found[1]), action.target)


def _query(action: ApiAction, values: Json) -> str:
    pairs = [
        (name, as_text(item))
        for name, value in values.items()
        if not (action.objectName and name == "record")
        for item in (value if isinstance(value, list) else [value])
    ]
    return urlencode(pairs, quote_via=quote)
