"""A person's own call of a declared tool, which no gate holds. A flow's steps are a run's, and may be."""

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Fault
from deputy.messages.toolrunner import Plan
from deputy_gateway.operations import Operations
from deputy_gateway.tool_runs import is_usable, run_call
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
    # The toolrunner says why a flow cannot be called.
    if not name.startswith("flow_") or name.endswith("*") or not await is_usable(turns, caller, name):
        return json_response(await operations.call(name, arguments, caller, ip, id=id, object=object))
    done = await run_call(turns, request, caller, {"tool": name, "arguments": arguments}, id, resent=resent)
    if isinstance(done, Plan):
        return json_response({"pendingAction": {"id": done.id, "summary": done.summary}}, 202)
    if done.is_error:
        raise Fault(400 if done.text.startswith("ERR_ARGS_ERROR") else 424, "ERR_TOOL_FAILED", done.text)
    return json_response({"result": done.text})
