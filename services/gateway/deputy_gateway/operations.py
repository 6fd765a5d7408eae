"""Routes that the toolrunner's catalog declares. The gateway only carries them."""

import re
from collections.abc import Callable
from functools import cache

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.faults import Fault, Json
from deputy.identity import Caller, Tier
from deputy.messages.base import new_id
from deputy.messages.toolrunner import Catalog, Endpoint, GetCatalog, Perform
from deputy_gateway.backlog import Backlog
from deputy_gateway.callers import Callers
from deputy_gateway.web import client_ip, json_response, read_arguments, read_body, read_form

UPLOAD_SECONDS = 300
Match = Callable[[Endpoint], Json | None]  # the path's parameters, if the endpoint is the one asked for


class Operations:
    def __init__(self, bus: Bus, callers: Callers, backlog: Backlog) -> None:
        self._backlog = backlog
        self._bus = bus
        self._callers = callers
        self._catalog: Cache[None, Catalog] = Cache(lambda _: bus.ask(GetCatalog()), seconds=60)

    async def perform(
        self, request: Request, match: Match | None = None, takes: float = 0
    ) -> tuple[msgspec.Raw, Caller | None]:
        endpoint, parameters = await self._find(request, match)
        caller = None if endpoint.needs is Tier.PUBLIC else await self._callers.of(request)
        arguments = await read_arguments(request) | parameters
        return await self.call(endpoint.operation, arguments, caller, client_ip(request), takes), caller

    async def upload(self, request: Request) -> Response:
        """The body is a file, which becomes `content`. The other arguments are in the query string."""
        endpoint, parameters = await self._find(request)
        caller = await self._callers.of(request)
        content = await read_body(request) if caller.tier >= endpoint.needs else b""  # refused without it
        arguments = (
            read_form(request.scope["query_string"], keep_blanks=True) | parameters | {"content": content}
        )
        ip = client_ip(request)
        return json_response(await self.call(endpoint.operation, arguments, caller, ip, UPLOAD_SECONDS))

    async def call(
        self,
        operation: str,
        arguments: Json,
        caller: Caller | None,
        ip: str,
        takes: float = 0,
        id: str = "",
        object: str | None = None,
    ) -> msgspec.Raw:
        text, credential = msgspec.json.encode(arguments).decode(), caller.credential if caller else None
        question = Perform(id or new_id(), operation, text, credential, ip, object)
        with self._backlog.asking(caller.environment if caller else None):
            while (done := await self._bus.ask(question, takes=takes)).is_busy:
                pass
        if caller:
            self._callers.saw(caller.environment, done.version)
        return msgspec.Raw(done.data)

    async def named(self, operation: str) -> Endpoint | None:
        return next((e for e in (await self._catalog.get(None)).endpoints if e.operation == operation), None)

    async def _find(self, request: Request, match: Match | None = None) -> tuple[Endpoint, Json]:
        match, allowed = match or _by_template(request.scope["path"]), []
        for endpoint in (await self._catalog.get(None)).endpoints:
            if (parameters := match(endpoint)) is not None:
                if endpoint.method == request.method:
                    return endpoint, parameters
                allowed.append(endpoint.method)
        if allowed:
            raise Fault(405, "ERR_METHOD_INVALID", f"This path takes {' or '.join(allowed)}.")
        raise no_such_path(request)


def no_such_path(request: Request) -> Fault:
    return Fault(
        404, "ERR_REQUEST_NOT_FOUND", f"There is nothing at {request.method} {request.scope['path'][:200]}."
    )


def _by_template(path: str) -> Match:
    def match(endpoint: Endpoint) -> Json | None:
        found = _pattern(endpoint.path).match(path.rstrip("/"))
        return found.groupdict() if found else None

    return match


@cache
def _pattern(template: str) -> re.Pattern[str]:
    return compile_path(template)[0]
