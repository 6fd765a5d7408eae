"""A person's own call of a declared tool, which no gate holds."""

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Fault
from deputy_gateway.operations import Operations
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip, json_response, parse_arguments, read_body


async def call_tool(turns: Turns, operations: Operations, request: Request) -> Response:
    caller, name = await turns.callers.of(request), request.path_params["name"]
    if own := await operations.named(name):
        raise Fault(404, "ERR_TOOL_NOT_FOUND", f"{name} is built in. Its route is {own.method} {own.path}.")
    arguments = parse_arguments(request, body := await read_body(request))
    key = await turns.keys.get(caller.scope)
    id, _ = await turns.resends.run_of(request.headers, b"%b %b" % (name.encode(), body), caller, key)
    return json_response(await operations.call(name, arguments, caller, client_ip(request), id=id))
