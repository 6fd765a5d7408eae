import asyncio
from functools import partial

import msgspec
from msgspec.structs import replace

from deputy.faults import Json
from deputy.messages.sandbox import Curl, Fetch, Job, McpAddress, McpCall, Program, Script
from deputy.workflows.config import McpServer, Secret
from deputy.workflows.folder import Folder
from deputy.workflows.paths import as_text, bad_file
from deputy.workflows.scripts import find_script
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.files.files import Written
from deputy_toolrunner.operation import Context, Effect, step
from deputy_toolrunner.outside.claims import run_once, run_read
from deputy_toolrunner.outside.secrets import Secrets


class Request(Arguments):
    target: str  # for the log, which leaves out the rest
    job: Json
    headers: dict[str, Secret] = {}
    caBundle: Written | None = None

    async def prepare(self, context: Context, secrets: Secrets) -> Job:
        job: Fetch | Curl = msgspec.convert(self.job, Fetch | Curl)
        if bundle := self.caBundle:
            if (data := await bundle.read_shared(context)) is None:
                raise bad_file(bundle.path, "is not in the definitions folder or in DEPUTY_MOUNTS", 422)
            job = replace(job, authorities=as_text(bundle.path, data))
        return replace(job, headers=job.headers | secrets.filled(self.headers))


class RunScript(Arguments):
    script: str
    args: list[str]
    keywords: dict[str, str]
    network: bool
    variables: dict[str, Secret]
    seconds: float


class CallMcpTool(Arguments):
    server: str
    tool: str
    arguments: Json
    seconds: float


@step(Effect.READ, hides=("job",))
async def fetch_url(args: Request, context: Context) -> Json:
    """Make an HTTP request that changes nothing."""
    return await run_read(context, partial(args.prepare, context))


@step(Effect.OWN, hides=("job",))
async def send_request(args: Request, context: Context) -> Json:
    """Make an HTTP request, at most once."""
    return await run_once(context, args, partial(args.prepare, context))


@step(Effect.OWN, hides=("job",))
async def run_curl(args: Request, context: Context) -> Json:
    """Run curl, at most once."""
    return await run_once(context, args, partial(args.prepare, context))


@step(Effect.OWN, hides=("args", "keywords"))
async def run_script(args: RunScript, context: Context) -> Json:
    """Call a script's `Invoke`, at most once."""

    async def prepare(secrets: Secrets) -> Job:
        library = await library_of(context.ledger, context.caller)
        name, files = await asyncio.to_thread(find_script, args.script, library.folder)
        program = Program(name, files, secrets.filled(args.variables), args.network)
        return Script(args.seconds, program, args.args, args.keywords)

    return await run_once(context, args, prepare)


@step(Effect.OWN, hides=("arguments",))
async def call_mcp_tool(args: CallMcpTool, context: Context) -> Json:
    """Call a tool of an MCP server, at most once."""

    async def prepare(secrets: Secrets) -> Job:
        library = await library_of(context.ledger, context.caller)
        server = library.read(McpServer, library.folder.find("MCP server", args.server, "MCPServers"))
        return McpCall(args.seconds, args.tool, args.arguments, await way_to(server, library.folder, secrets))

    return await run_once(context, args, prepare)


async def way_to(server: McpServer, folder: Folder, secrets: Secrets) -> Program | McpAddress:
    if server.transport != "stdio":
        return McpAddress(server.url, secrets.filled(server.headers), server.transport == "sse")
    command, files = (
        await asyncio.to_thread(find_script, server.command, folder)
        if server.is_script
        else (server.command, {})
    )
    return Program(command, files, secrets.filled(server.env), server.network, server.args, server.cwd)
