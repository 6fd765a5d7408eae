"""The methods of attached MCP servers, as tools. A method is a tool only if some skill names it."""

import asyncio
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from urllib.parse import urlsplit

from deputy.agents.personas import Skill
from deputy.faults import Fault, Json
from deputy.messages.sandbox import Job, McpCall, McpList, failure
from deputy.workflows.config import McpServer
from deputy.workflows.findings import Invalid
from deputy.workflows.library import Library
from deputy_toolrunner.operation import Context, Effect, Operation, declared_tool
from deputy_toolrunner.outside.assertions import vouch
from deputy_toolrunner.outside.claims import run_read
from deputy_toolrunner.outside.listings import listing_of
from deputy_toolrunner.outside.secrets import Secrets
from deputy_toolrunner.outside.steps import way_to
from deputy_toolrunner.outside.tools import call_once, cut, for_a_model

PREFIX = "mcp_"
MAX_NAME = 64
MAX_SERVER_NAME = 30
MAX_OFFERED_BYTES = 100_000  # of definitions, in one prompt
_ANY_ARGUMENTS: Json = {"type": "object", "properties": {}, "additionalProperties": True}


class Attached:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._offered: dict[str, list[Operation]] = {}  # by server

    def get(self, name: str) -> Operation | None:
        """For calling. It needs no listing, so any replica can do it; the server checks the arguments."""
        server = self.owner(name) if re.fullmatch(rf"{PREFIX}[\w-]{{3,60}}", name, re.ASCII) else None
        if server and self._is_named(name):
            return server.tool(name, f"A method of the MCP server {server.name}.", _ANY_ARGUMENTS)
        return None

    def matching(self, pattern: str) -> Iterator[Operation]:
        """For offering, after `discover`."""
        return (op for tools in self._offered.values() for op in tools if _fits(pattern, op.name))

    async def discover(self, patterns: Iterable[str], context: Context) -> bool:
        """Lists the servers that these patterns could mean. False if one of them is down."""
        patterns, rights = [*patterns], await context.rights()
        servers = [
            server
            for server in self._servers
            if server.is_among(patterns) and server.is_among(self._named)
            if not rights.lacking(server.config.permissions)
        ]
        listed = await asyncio.gather(*(server.methods(context) for server in servers))
        for server, methods in zip(servers, listed, strict=True):
            self._offered[server.name] = [
                server.tool(name, method["description"], method["parameters"])
                for method in methods or ()
                if self._is_named(name := server.tool_name(method["name"]))
            ]
        return None not in listed

    def owner(self, name: str) -> "Server | None":
        fitting = (server for server in self._servers if name.startswith(server.prefix))
        return max(fitting, key=lambda server: len(server.prefix), default=None)

    def _is_named(self, name: str) -> bool:
        return any(_fits(pattern, name) for pattern in self._named)

    @cached_property
    def _named(self) -> set[str]:
        patterns = (p for skill in self.library.declared.all(Skill) if skill.active for p in skill.tools)
        return {pattern for pattern in patterns if pattern.startswith(PREFIX) or _fits(pattern, PREFIX)}

    @cached_property
    def _servers(self) -> list["Server"]:
        folder, servers = self.library.folder, []
        for name in folder.names_in("MCPServers"):
            with suppress(Invalid):  # `deputy check` reports it
                config = self.library.read(McpServer, folder.find("MCP server", name, "MCPServers"))
                servers.append(Server(self, name, config))
        return servers


@dataclass
class Server:
    among: Attached
    name: str
    config: McpServer

    @cached_property
    def prefix(self) -> str:
        return f"{PREFIX}{_spelt(self.name.lower(), MAX_SERVER_NAME)}_"

    @property
    def audience(self) -> str:
        if self.config.transport == "stdio":
            return f"mcp:{self.name}"
        url = urlsplit(self.config.url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @cached_property
    def _read_only(self) -> set[str]:
        return {*map(self.tool_name, self.config.readOnly)}

    def is_among(self, patterns: Iterable[str]) -> bool:
        return any(pattern.startswith(self.prefix) or _fits(pattern, self.prefix) for pattern in patterns)

    def tool_name(self, method: str) -> str:
        """The server `a_b` keeps `mcp_a_b_c`, so the method `b_c` of `a` is spelt another way."""
        is_taken = self.among.owner(self.prefix + method) is not self
        return self.prefix + _spelt(method, MAX_NAME - len(self.prefix), is_taken)

    def tool(self, name: str, about: str, schema: Json) -> Operation:
        guards = {"permissions": tuple(self.config.permissions), "confirmation": name not in self._read_only}
        return declared_tool(name, about, Effect.OUTSIDE, schema, partial(self._call, name), **guards)

    async def methods(self, context: Context, *, patiently: bool = False) -> list[Json] | None:
        async def prepare(secrets: Secrets) -> Job:
            return McpList(self.config.timeout, await way_to(self.config, self.among.library.folder, secrets))

        listing = listing_of(context.caller.environment, context.caller.definitions, self.name)
        await listing.refresh(partial(run_read, context, prepare), patiently=patiently)
        return listing.methods

    async def _call(self, tool: str, given: Json, context: Context) -> Json:
        async def prepare(secrets: Secrets) -> Job:
            method, seconds = await self._method(tool, context), self.config.timeout
            way = await way_to(self.config, self.among.library.folder, secrets)
            assertion, key = await vouch(context, secrets, tool, self.audience, seconds)
            meta = {"deputy/assertion": assertion, "deputy/idempotencyKey": key}
            return McpCall(seconds, method, given, way, meta)

        done = await call_once(context, tool, given, prepare)
        if done["isError"]:
            raise failure("ERR_TOOL_FAILED", cut(done["text"], 2000))
        return {"result": for_a_model(done["text"])}

    async def _method(self, tool: str, context: Context) -> str:
        if self.tool_name(method := tool.removeprefix(self.prefix)) == tool:
            return method
        for listed in await self.methods(context) or await self.methods(context, patiently=True) or ():
            if self.tool_name(listed["name"]) == tool:
                return str(listed["name"])
        raise Fault(404, "ERR_TOOL_NOT_FOUND", f"The MCP server is down, or no longer has {tool}.")


def within(most: int, tools: list[Operation]) -> list[Operation]:
    """Leaves out the methods that would make too many, or too long a prompt: a server decides those."""
    room, size, kept = most - sum(not op.name.startswith(PREFIX) for op in tools), 0, []
    for op in tools:
        if op.name.startswith(PREFIX):
            room, size = room - 1, size + len(op.tool.definition)
            if room < 0 or size > MAX_OFFERED_BYTES:
                continue
        kept.append(op)
    return kept


def _fits(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern


def _spelt(name: str, room: int, is_taken: bool = False) -> str:
    """As it is, if a tool's name can hold it. Otherwise it ends in a digest, as no unchanged name does."""
    is_plain = re.fullmatch(r"[\w-]+", name, re.ASCII) and not re.search(r"-[0-9a-f]{8}$", name)
    if is_plain and len(name) <= room and not is_taken:
        return name
    return f"{re.sub('[^A-Za-z0-9]', '-', name)[: room - 9]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
