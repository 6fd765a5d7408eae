"""Deputy's own `/api/v1` routes."""

from collections.abc import AsyncIterator

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from deputy.bus import Bus
from deputy.faults import Fault, Json
from deputy.identity import Scope
from deputy.messages.audit import CheckChain, Export, Exported
from deputy.messages.privacy import HOLDERS, ExportUser, Place
from deputy_gateway.callers import content_secret
from deputy_gateway.operations import Operations
from deputy_gateway.web import csv_response, json_line, json_response


class ApiRoutes:
    def __init__(self, bus: Bus, operations: Operations) -> None:
        self._bus = bus
        self._operations = operations

    async def perform(self, request: Request) -> Response:
        data, _ = await self._operations.perform(request)
        return json_response(data)

    async def usage(self, request: Request) -> Response:
        return await (self.as_csv if request.query_params.get("format") == "csv" else self.perform)(request)

    async def as_csv(self, request: Request) -> Response:
        table = msgspec.json.decode((await self.perform(request)).body, type=Json)
        return csv_response(table["columns"], table["items"])

    async def check_chain(self, request: Request) -> Response:
        return json_response((await self._operations.perform(request, takes=CheckChain.SECONDS))[0])

    async def export_log(self, request: Request) -> Response:
        _, caller = await self._operations.perform(request)
        assert caller

        async def parts(part: Exported) -> AsyncIterator[bytes]:
            yield part.lines
            while part.bookmark:
                part = await self._bus.ask(Export(caller.environment, part.bookmark))
                yield part.lines

        return StreamingResponse(
            parts(await self._bus.ask(Export(caller.environment))), media_type="application/jsonl"
        )

    async def export_user(self, request: Request) -> Response:
        data, _ = await self._operations.perform(request)
        start = msgspec.json.decode(data, type=Json)
        scope, secret = Scope(start["environment"], start["user"]), content_secret(request)

        async def parts() -> AsyncIterator[bytes]:
            yield json_line(start)
            try:
                for holder in HOLDERS:
                    place: Place | None = Place()
                    while place:
                        portion = await self._bus.ask(ExportUser(scope, secret, place), holder)
                        yield portion.lines
                        place = portion.next
            except Fault as fault:
                yield json_line({"type": "error", "message": fault.problem.message})
            else:
                yield json_line({"type": "end"})

        return StreamingResponse(parts(), media_type="application/jsonl")
