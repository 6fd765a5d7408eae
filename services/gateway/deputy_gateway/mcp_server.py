"""A user's tools for any MCP client. Each call is a run, and so is checked, gated and logged."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import msgspec
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from mcp_types import (
    INTERNAL_ERROR,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
    TextContent,
    Tool,
    ToolAnnotations,
)
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from deputy.faults import Fault, Json
from deputy.identity import Caller
from deputy.messages import agents
from deputy.messages.base import new_id
from deputy.messages.toolrunner import Plan
from deputy_gateway.operations import Operations
from deputy_gateway.tool_runs import is_usable, run_call, usable_tools
from deputy_gateway.turns import Turns
from deputy_gateway.web import client_ip

PAGE = 200
_VERSION = version("deputy")
_STATUS = Tool(
    name="get_pending_action",
    description="See whether a call that waited for a human has been decided, and what came of it. "
    "If the call was a flow, its output follows in `flow`.",
    input_schema={"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    annotations=ToolAnnotations(read_only_hint=True),
)
_SHOWN = (
    "id",
    "status",
    "tool_name",
    "result",
    "flow",
    "error",
    "rejection_reason",
    "expires_at",
    "decided_by",
)
_WAITS = (
    f"This call waits for a human, who decides in Deputy. Do not repeat it. {_STATUS.name} has its outcome."
)


@dataclass(eq=False)
class McpExchange(Response):
    """One request, with a server of its own: nothing is kept, so any gateway can take the next."""

    turns: Turns
    operations: Operations
    request: Request
    caller: Caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = Server(
            "deputy",
            version=_VERSION,
            on_list_tools=self._list,
            on_call_tool=self._call,
            get_tool_input_schema=lambda _: None,  # or each call would list every tool
        )
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list(self, _: Any, params: PaginatedRequestParams | None) -> ListToolsResult:
        after = (params and params.cursor) or ""
        try:
            usable = await usable_tools(self.turns, self.caller, "*")
        except Fault as fault:
            raise MCPError(INTERNAL_ERROR, f"{fault.problem.code}: {fault}") from None
        left = sorted((tool for tool in usable if tool.name > after), key=lambda tool: tool.name)
        tools = [*([] if after else [_STATUS]), *map(_listed, left[:PAGE])]
        return ListToolsResult(tools=tools, next_cursor=tools[-1].name if left[PAGE:] else None)

    async def _call(self, _: Any, params: CallToolRequestParams) -> CallToolResult:
        arguments = params.arguments or {}
        try:
            return await (
                self._status(arguments) if params.name == _STATUS.name else self._run(params.name, arguments)
            )
        except Fault as fault:
            return _text(f"{fault.problem.code}: {fault}", is_error=True)
        except UnicodeEncodeError:
            return _text("ERR_ARGS_ERROR: The call has text that is not valid Unicode.", is_error=True)

    async def _run(self, name: str, arguments: Json) -> CallToolResult:
        call: Json = {"tool": name, "arguments": arguments}
        if not await is_usable(self.turns, self.caller, name):
            call["withheld"] = True  # so that the refusal is logged
        done = await run_call(self.turns, self.request, self.caller, call, new_id())
        if not isinstance(done, Plan):
            return _text(done.text, is_error=done.is_error)
        held = {"status": "pending_approval", "pendingActionId": done.id, "summary": done.summary}
        return _data(held | {"message": _WAITS})

    async def _status(self, arguments: Json) -> CallToolResult:
        found = await self.operations.call(_STATUS.name, arguments, self.caller, client_ip(self.request))
        plan = msgspec.json.decode(found, type=Json)
        return _data({name: plan[name] for name in _SHOWN})


def _listed(tool: agents.Tool) -> Tool:
    definition = msgspec.json.decode(tool.definition, type=Json)
    return Tool(
        name=tool.name,
        description=definition["description"],
        input_schema=definition["parameters"],
        annotations=ToolAnnotations(read_only_hint=tool.only_reads),
    )


def _text(text: str, *, is_error: bool) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=text)], is_error=is_error)


def _data(data: Json) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(text=msgspec.json.encode(data).decode())], structured_content=data
    )
