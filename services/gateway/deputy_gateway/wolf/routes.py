"""Wolf's console API, which is the toolrunner's operations in Wolf's envelope."""

from datetime import datetime

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json
from deputy.messages.toolrunner import Endpoint
from deputy_gateway.operations import Operations
from deputy_gateway.wolf.envelope import spelling, success


class WolfRoutes:
    def __init__(self, operations: Operations) -> None:
        self._operations = operations

    async def perform(self, request: Request) -> Response:
        asked = _name(request.scope["path"], request.method)

        def match(endpoint: Endpoint) -> Json | None:
            return {} if _name(endpoint.path, endpoint.method) == asked else None

        return success(*await self._operations.perform(request, match))

    async def ping(self, _: Request) -> Response:
        return success({"server": "rbac", "now": f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S}"})


def _name(path: str, method: str) -> str:
    """A verb may be repeated as the last segment, but it never stands in for the request's own."""
    return spelling(path).removesuffix(f"/{method.lower()}")
