"""The route table, and the one place where a failure becomes a response."""

import asyncio
import importlib
import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from fastapi import FastAPI
from opentelemetry.trace import SpanKind
from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deputy.faults import INTERNAL, Fault, Problem
from deputy.oidc_settings import CALLBACK_PATH, FAILURE_PATH, START_PATH
from deputy.service import Service
from deputy.telemetry import span
from deputy_gateway.ai.chat import AgentChats
from deputy_gateway.ai.conversations import ChatBox
from deputy_gateway.ai.tools import call_tool
from deputy_gateway.api import ApiRoutes
from deputy_gateway.backlog import next_tick
from deputy_gateway.chats import Chats
from deputy_gateway.console import files
from deputy_gateway.console.cookie import is_from_console
from deputy_gateway.console.sessions import Sessions
from deputy_gateway.discussions import Discussions
from deputy_gateway.ollama import routes as ollama
from deputy_gateway.ollama.reply import ollama_error
from deputy_gateway.openai_api.errors import error_response
from deputy_gateway.openapi import OpenApi
from deputy_gateway.operations import Operations
from deputy_gateway.origins import for_browsers
from deputy_gateway.own_routes import DIALECTS
from deputy_gateway.routing import Dialect
from deputy_gateway.sign_on import SignOn, back_to_sign_in, last_failure
from deputy_gateway.traces import Traces
from deputy_gateway.turns import Turns
from deputy_gateway.web import Handler, check_size
from deputy_gateway.wolf.access import AccessChecks
from deputy_gateway.wolf.conversations import ConversationRoutes
from deputy_gateway.wolf.envelope import failure
from deputy_gateway.wolf.guard import GuardRoutes, guard_failure
from deputy_gateway.wolf.routes import WolfRoutes

log = logging.getLogger(__name__)
REQUESTS = Histogram(
    "deputy_http_request_seconds",
    "HTTP requests",
    ["route", "status"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 20, 60, 300),
)
VERBS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
Row = tuple[list[str], str, Handler, Callable[[Problem], Response]]


class Served:
    """One route as a plain ASGI app, which costs far less per request than a typed FastAPI route."""

    def __init__(self, path: str, handle: Handler, refuse: Callable[[Problem], Response]) -> None:
        self._path = path
        self._handle = handle
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started, status = Request(scope, receive), time.monotonic(), 499

        def note_status(message: Message) -> Awaitable[None]:
            nonlocal status
            if "status" in message:
                status = message["status"]
                if is_from_console(request):  # to a cache, a request with only a cookie looks like anyone's
                    MutableHeaders(scope=message)["cache-control"] = "no-store"
            return send(message)

        parent = request.headers.get("traceparent", "")
        with span(f"{request.method} {self._path}", SpanKind.SERVER, parent) as current:
            await (await self._respond(request))(scope, receive, note_status)
            current.set_attribute("http.response.status_code", status)
        REQUESTS.labels(self._path, status).observe(time.monotonic() - started)

    async def _respond(self, request: Request) -> Response:
        try:
            check_size(request)
            return await self._handle(request)
        except Fault as fault:
            problem = fault.problem
        except ClientDisconnect:
            return Response(status_code=499)
        except Exception:
            log.exception("%s failed", self._path)
            problem = INTERNAL
        # The console shows each refusal's cause and field, which Wolf's envelope leaves out.
        return (error_response if is_from_console(request) else self._refuse)(problem)


def _rows(dialect: Dialect, turns: Turns, chats: Chats) -> Iterator[Row]:
    for own in dialect.routes:
        verb, path = own.route.split()
        handle = partial(own.serve, turns) if own.serve else partial(chats.answer, own.takes)
        for spelt in {path, path.removeprefix(dialect.optional_prefix)}:
            yield [verb], spelt, handle, dialect.refuse


async def _mcp(turns: Turns, operations: Operations, request: Request) -> Response:
    caller = await turns.callers.of(request)
    # The SDK takes a second to import, which a gateway with no MCP client need never spend.
    module = await asyncio.to_thread(importlib.import_module, "deputy_gateway.mcp_server")
    response: Response = module.McpExchange(turns, operations, request, caller)
    return response


def build_app(
    service: Service, operations: Operations, turns: Turns, chats: Chats, checks: AccessChecks
) -> ASGIApp:
    api, sessions = ApiRoutes(service.bus, operations), Sessions(turns.callers, operations)
    wolf, guard = WolfRoutes(operations), GuardRoutes(turns.callers, operations, checks)
    conversations, agents, box = ConversationRoutes(turns), AgentChats(turns), ChatBox(turns, operations)
    tools, sign_on = partial(call_tool, turns, operations), SignOn(operations)
    table: list[Row] = [
        *(row for dialect in DIALECTS for row in _rows(dialect, turns, chats)),
        (["GET"], "/", files.for_browsers_else(ollama.greet), ollama_error),
        (VERBS, "/api/{action}", ollama.unknown, ollama_error),
        (["GET"], "/wolf/rbac/access_check", guard.handle, guard_failure),
        (VERBS, "/wolf/rbac/{action}", guard.handle, guard_failure),
        (["POST"], "/wolf/ai-chat/chat", conversations.handle, failure),
        (VERBS, "/wolf/ai-chat/{action}", conversations.handle, failure),
        (["GET"], "/wolf/ping", wolf.ping, failure),
        (VERBS, "/wolf/{operation:path}", wolf.perform, failure),
        (VERBS, "/mcp", partial(_mcp, turns, operations), error_response),
        (["GET"], "/openapi.json", OpenApi(service.bus).get, error_response),
        (["GET"], START_PATH, sign_on.start, back_to_sign_in),
        (["GET"], CALLBACK_PATH, sign_on.callback, back_to_sign_in),
        (["GET"], FAILURE_PATH, last_failure, error_response),
        (["GET"], "/healthz", service.healthz, error_response),
        (["GET"], "/readyz", service.readyz, error_response),
        (["POST"], "/api/v1/ai/chat", agents.answer, error_response),
        (["POST"], "/api/v1/ai/assistant/chat", agents.answer, error_response),
        (["POST"], "/api/v1/ai/agents/{name}/chat", agents.answer, error_response),
        (["GET"], "/api/v1/ai/models", box.models, error_response),
        (["GET"], "/api/v1/ai/conversations/{id}/attach", box.attach, error_response),
        (["POST"], "/api/v1/ai/conversations/{id}/stop", box.stop, error_response),
        (["POST"], "/api/v1/ai/conversations/{id}/title", box.title, error_response),
        (["POST"], "/api/v1/tools/{name}", tools, error_response),
        (["POST"], "/api/v1/actions/{objectName}/{action}", tools, error_response),
        (["POST"], "/api/v1/actions/{objectName}/{action}/{recordId}", tools, error_response),
        (["GET"], "/api/v1/ai/usage", api.usage, error_response),
        (["GET"], "/api/v1/audit/entries.csv", api.as_csv, error_response),
        (["GET"], "/api/v1/audit/status", api.check_chain, error_response),
        (["GET"], "/api/v1/audit/export", api.export_log, error_response),
        (["GET"], "/api/v1/users/{id}/export", api.export_user, error_response),
        (["GET", "DELETE"], "/api/v1/discussions/{id}", Discussions(turns).handle, error_response),
        (["PUT"], "/api/v1/knowledge/{index}/documents/{name:path}", operations.upload, error_response),
        (["GET"], "/api/v1/runs", Traces(turns).recent, error_response),
        (["GET"], "/api/v1/runs/{id}", Traces(turns).get, error_response),
        (["GET"], "/api/v1/auth/session", sessions.show, error_response),
        (["POST"], "/api/v1/auth/session", sessions.sign_in, error_response),
        (["DELETE"], "/api/v1/auth/session", sessions.sign_out, error_response),
        (["GET"], "/assets/{name}", files.asset, error_response),
        *((["GET"], path, files.page, error_response) for path in files.PAGES),
        (VERBS, "/{operation:path}", api.perform, error_response),
    ]
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    fixed: dict[tuple[str, str], ASGIApp] = {}
    for verbs, path, handle, refuse in table:
        app.router.routes.append(row := Route(path, served := Served(path, handle, refuse), methods=verbs))
        row.path_regex = re.compile(row.path_regex.pattern, re.DOTALL)  # a path may hold a line break
        fixed |= {(verb, path): served for verb in verbs if "{" not in path}

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        """A fixed path skips the framework's layers, which would cost more than an access check does."""
        await fixed.get((scope.get("method", ""), scope["path"]), app)(scope, receive, send)

    guarded = for_browsers(route, VERBS, turns.callers.origins)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if turns.backlog.is_full and scope.get("method") == "POST":  # most of these will be refused
            await next_tick()
        await guarded(scope, receive, send)

    return serve
