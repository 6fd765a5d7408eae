"""Lists the tools of an MCP server, or calls one, in a session of its own."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, cast

import anyio
import httpx2
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import RequestParamsMeta, TextContent, jsonrpc_message_adapter

from deputy.faults import Fault, Json
from deputy.messages.sandbox import MAX_RESULT_BYTES, McpAddress, McpCall, McpList, Program, failure
from deputy_toolrunner.sandbox.bubblewrap import PROGRAMS
from deputy_toolrunner.sandbox.fetch import checked, tls
from deputy_toolrunner.sandbox.mcp_schemas import MAX_DESCRIPTION, plain_schema
from deputy_toolrunner.sandbox.processes import (
    MAX_OUTPUT_BYTES,
    Launch,
    Processes,
    Running,
    first_of,
    last_line,
)
from deputy_toolrunner.sandbox.scripts import script_launch

MAX_METHODS = 500
MAX_PAGES = 50
MAX_METHOD_NAME = 200


async def ask_server(job: McpCall | McpList, processes: Processes) -> Json:
    try:
        if isinstance(job.server, McpAddress):
            async with asyncio.timeout(job.seconds):
                return await _over_http(job, job.server)
        return await _over_stdio(job, job.server, processes)
    except Exception as error:  # the SDK lets those of its transports through, in groups
        cause = first_of(error)
        if isinstance(cause, Fault):
            raise cause from None
        if isinstance(cause, TimeoutError):
            raise failure("ERR_TIMED_OUT", f"The MCP server took over {job.seconds:g} s.") from None
        if isinstance(cause, httpx2.HTTPStatusError):  # whose text has the URL
            raise _failed(f"it answered HTTP {cause.response.status_code}") from None
        raise _failed(str(cause)[:500].rstrip(".") or type(cause).__name__) from None


def _failed(cause: str) -> Fault:
    return failure("ERR_TOOL_FAILED", f"The call to the MCP server failed: {cause}.")


async def _ask(job: McpCall | McpList, transport: Any) -> Json:
    # Checking a result would run the server's own regular expressions here, where nothing can stop them.
    async with Client(transport, validate_tool_results=False) as client:
        return await (_call(job, client) if isinstance(job, McpCall) else _list(client))


async def _list(client: Client) -> Json:
    methods: dict[str, Json] = {}
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools[: MAX_METHODS - len(methods)]:
            if 0 < len(tool.name) <= MAX_METHOD_NAME:
                about = (tool.description or tool.title or tool.name)[:MAX_DESCRIPTION]
                parameters = plain_schema(tool.input_schema)
                methods[tool.name] = {"name": tool.name, "description": about, "parameters": parameters}
        if not (cursor := page.next_cursor) or len(methods) == MAX_METHODS:
            break
    return {"methods": [methods[name] for name in sorted(methods)]}


async def _call(job: McpCall, client: Client) -> Json:
    result = await client.call_tool(job.tool, job.arguments, meta=cast(RequestParamsMeta, job.meta) or None)
    if result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    else:
        parts = result.content
        text = "".join(
            p.text if isinstance(p, TextContent) else p.model_dump_json(by_alias=True, exclude_none=True)
            for p in parts
        )
    if len(text) > MAX_RESULT_BYTES:
        raise _failed(f"its result is over {MAX_RESULT_BYTES:,} characters")
    return {"text": text, "isError": result.is_error}


class _Limited(httpx2.AsyncByteStream):
    """The SDK limits an event's size, and would read a plain reply without end."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    @staticmethod
    async def wrap(response: httpx2.Response) -> None:
        response.headers.pop("content-encoding", None)  # none was asked for, and one could hide any size
        response.stream = _Limited(response.stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._inner:
            if (size := size + len(chunk)) > MAX_RESULT_BYTES:
                raise _failed(f"its reply is over {MAX_RESULT_BYTES:,} bytes")
            yield chunk

    async def aclose(self) -> None:
        await self._inner.aclose()


async def _over_http(job: McpCall | McpList, server: McpAddress) -> Json:
    """The address is always the author's, and the SDK follows no redirect to another origin."""

    def client(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity"} | checked(server.headers),
            timeout=None,
            trust_env=False,
            verify=tls(),
            event_hooks={"response": [_Limited.wrap]},
        )

    if server.is_sse:
        return await _ask(
            job, sse_client(server.url, httpx_client_factory=client, max_sse_event_size=MAX_OUTPUT_BYTES)
        )
    async with client() as http:
        return await _ask(
            job, streamable_http_client(server.url, http_client=http, max_sse_event_size=MAX_OUTPUT_BYTES)
        )


async def _over_stdio(job: McpCall | McpList, program: Program, processes: Processes) -> Json:
    async with AsyncExitStack() as stack:
        if program.files:
            launch = await stack.enter_async_context(script_launch(program, "run", job.seconds))
        else:
            command, variables = [program.command, *program.args], program.variables
            launch = Launch(
                program.command, command, job.seconds, variables=variables, network=program.network
            )
        mounts = {name.strip(): str(folder) for name, folder in processes.settings.mounts.items()}
        launch.sees, launch.folder = [*launch.sees, *PROGRAMS, *mounts.values()], program.folder
        launch.aliases = {name: folder for name, folder in mounts.items() if name.startswith("/")}
        running = await stack.enter_async_context(processes.started(launch))
        return await _ask(job, _pipes(running))


@asynccontextmanager
async def _pipes(running: Running) -> AsyncIterator[Any]:
    """The SDK's own stdio transport would start the server itself, and read from it without limit."""
    received, inbox = anyio.create_memory_object_stream[SessionMessage]()
    outbox, to_send = anyio.create_memory_object_stream[SessionMessage]()

    async def receive(errors: asyncio.Task[bytes]) -> None:
        size = 0
        with suppress(ValueError):  # one line is over the limit
            while (line := await running.stdout.readline()) and (
                size := size + len(line)
            ) <= MAX_OUTPUT_BYTES:
                with suppress(ValueError, anyio.BrokenResourceError):  # a stray print, or the call is over
                    await received.send(
                        SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
                    )
            if not line:
                raise _failed(f"it ended early ({last_line(await errors)})")
        raise running.launch.over(f"{MAX_OUTPUT_BYTES:,} bytes of output")

    async def send() -> None:
        async for sent in to_send:
            if not running.stdin.is_closing():
                running.stdin.write(
                    sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )

    with received, inbox, outbox, to_send:
        async with asyncio.TaskGroup() as group:
            errors = group.create_task(running.read(running.stderr))
            tasks = errors, group.create_task(receive(errors)), group.create_task(send())
            yield inbox, outbox
            for task in tasks:
                task.cancel()
