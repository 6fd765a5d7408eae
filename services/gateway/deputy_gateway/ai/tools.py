"""A person's own call of a declared tool, which no gate holds. A flow's steps are a run's, and may be."""

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Fault, Json
from deputy.identity import Caller
from deputy.messages import runs
from deputy.messages.agents import GetKit
from deputy_gateway.operations import Operations
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, json_response, parse_arguments, read_body


async def call_tool(turns: Turns, operations: Operations, request: Request) -> Response:
    caller, path = await turns.callers.of(request), request.path_params
    name = path.get("name") or f"action_{path['action']}"
    if own := await operations.named(name):
        raise Fault(404, "ERR_TOOL_NOT_FOUND", f"{name} is built in. Its route is {own.method} {own.path}.")
    arguments = parse_arguments(request, body := await read_body(request))
    arguments |= {"recordId": path["recordId"]} if "recordId" in path else {}
    key, asked = await turns.keys.get(caller.scope), b"%b %b" % (request.scope["path"].encode(), body)
    id, resent = await turns.resends.run_of(request.headers, asked, caller, key)
    ip, object = client_ip(request), path.get("objectName")
    if not await _is_usable_flow(turns, caller, name):
        return json_response(await operations.call(name, arguments, caller, ip, id=id, object=object))
    sealed = key.seal(runs.Request(options=msgspec.json.encode({"tool": name, "arguments": arguments})))
    order = runs.RunRequested(id, runs.CALL, caller, ip, sealed, resent=resent)
    return _flow_response(*await turns.answer(request, order))


async def _is_usable_flow(turns: Turns, caller: Caller, name: str) -> bool:
    """The toolrunner says why another cannot be called."""
    if not name.startswith("flow_") or name.endswith("*"):
        return False
    question = GetKit(caller.credential, caller.definitions, None, patterns=(name,))
    return any(tool.name == name for tool in (await turns.bus.ask(question)).tools)


def _flow_response(text: str, ending: runs.Ending) -> Response:
    if ending.problem:
        raise Fault.of(ending.problem)
    if plan := ending.plan:
        return json_response({"pendingAction": {"id": plan.id, "summary": plan.summary}}, 202)
    is_whole = ending.stop == "stop"  # or an agent in it ran out of rounds, and the text says so
    done: Json = msgspec.json.decode(text) if is_whole else {"text": text, "isError": True}
    if done["isError"]:
        raise Fault(
            400 if done["text"].startswith("ERR_ARGS_ERROR") else 424, "ERR_TOOL_FAILED", done["text"]
        )
    return json_response({"result": done["text"]})
