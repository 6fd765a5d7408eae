"""Nodes that run an author's script, or call a tool of an MCP server."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from deputy.faults import Fault, Json
from deputy.messages.sandbox import FAILED, failure
from deputy.workflows import notices
from deputy.workflows.authorship import has_data, parts_of, tracing_only_data
from deputy.workflows.config import NamedSecrets
from deputy.workflows.findings import invalid
from deputy.workflows.library import Shelf
from deputy.workflows.node import Effectful, Link
from deputy.workflows.nodes.agents import OnError
from deputy.workflows.paths import Place
from deputy.workflows.scope import Scope
from deputy.workflows.scripts import find_script, packages_of
from deputy.workflows.templates import Nested, Template, text_of


class Outside(Effectful, named=""):
    """A node that the sandbox pool runs."""

    timeout: float = Field(30, gt=0, le=3600)
    onError: OnError = "raise"

    async def attempt(self, scope: Scope) -> object:
        raise NotImplementedError

    def failed(self, fault: Fault) -> str:
        return str(fault)

    async def run(self, scope: Scope) -> object:
        try:
            with tracing_only_data(scope, "module_path", "server", "tool", "target"):
                return await self.attempt(scope)
        except Fault as fault:
            if self.onError == "raise" or fault.problem.status != FAILED:
                raise
            return self.failed(fault)

    async def perform(self, scope: Scope, operation: str, arguments: Json) -> Json:
        effect, seconds = self.has_effects, self.timeout
        result: Json = await scope.host.perform(scope, operation, arguments, effect=effect, seconds=seconds)
        return result


def check_script(path: str, shelf: Shelf) -> None:
    try:
        name, files = find_script(path, shelf.library.folder)
        packages_of(name, files[name])
    except Fault as fault:
        raise invalid(str(fault)) from None


class PythonModule(Outside):  # type: ignore[no-redef]  # pydantic's plugin adds a `kwargs` too
    """Outputs what a script's `Invoke` returns."""

    module_path: Template
    args: list[Template] = []
    kwargs: dict[str, Template] = {}
    network: bool = False
    secrets: NamedSecrets = {}

    def links(self, shelf: Shelf) -> Iterator[Link]:
        if "{" not in self.module_path.source:
            yield "module_path", partial(check_script, self.module_path.source, shelf)

    async def attempt(self, scope: Scope) -> object:
        parts = parts_of(scope, self.module_path)
        asked = {
            "script": Place.of(text_of(parts), is_from_data=has_data(parts)).path,
            "args": scope.render_all(self.args),
            "keywords": scope.render_all(self.kwargs),
            "network": self.network,
            "variables": {variable: {"secret": name} for variable, name in self.secrets.items()},
            "seconds": self.timeout,
        }
        result = await self.perform(scope, "run_script", asked)
        return notices.SCRIPT_RAISED.format(cause=result["raised"]) if "raised" in result else result["value"]


class MCPToolCall(Outside):
    """Calls one tool of a server in MCPServers/."""

    server: Template
    tool: Template
    arguments: Nested = {}

    def links(self, shelf: Shelf) -> Iterator[Link]:
        def look_up() -> None:
            if (server := shelf.mcp_server(self.server.source.strip())).is_script:
                check_script(server.command, shelf)

        if "{" not in self.server.source:
            yield "server", look_up

    async def attempt(self, scope: Scope) -> object:
        server, tool = scope.render(self.server).strip(), scope.render(self.tool).strip()
        asked = {"server": server, "tool": tool, "arguments": scope.render_all(self.arguments)}
        result = await self.perform(scope, "call_mcp_tool", asked | {"seconds": self.timeout})
        if result["isError"] and self.onError == "raise":
            raise failure("ERR_TOOL_FAILED", f"{tool[:100]} failed with: {result['text'][:1000]}")
        return result["text"]
