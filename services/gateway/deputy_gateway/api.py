"""Deputy's own `/api/v1` routes."""

from collections.abc import AsyncIterator

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from deputy.bus import Bus
from deputy.faults import Json
from deputy.messages.audit import Export, Exported
from deputy_gateway.operations import Operations, by_template
from deputy_gateway.web import csv_response, json_response


class ApiRoutes:
    def __init__(self, bus: Bus, operations: Operations) -> None:
        self._bus = bus
        self._operations = operations

    async def perform(self, request: Request) -> Response:
        data, _ = await self._operations.perform(request, by_template(request.scope["path"]))
        return json_response(data)

    async def usage(self, request: Request) -> Response:
        response = await self.perform(request)
        if request.query_params.get("format") == "csv":
            totals = msgspec.json.decode(response.body, type=Json)
            return csv_response(totals["columns"], totals["items"])
        return response

    async def export_log(self, request: Request) -> Response:
        _, caller = await self._operations.perform(request, by_template(request.scope["path"]))
        assert caller

        async def parts(part: Exported) -> AsyncIterator[bytes]:
            yield part.lines
            while part.bookmark:
                part = await self._bus.ask(Export(caller.environment, part.bookmark))
                yield part.lines

        return StreamingResponse(
            parts(await self._bus.ask(Export(caller.environment))), media_type="application/jsonl"
        )
