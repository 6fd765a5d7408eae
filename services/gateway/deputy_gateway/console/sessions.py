"""Signing in to the console, and out."""

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Fault, Json
from deputy_gateway.callers import Callers
from deputy_gateway.console.cookie import HEADER, is_from_console, set_session
from deputy_gateway.operations import Operations
from deputy_gateway.web import client_ip, json_response, read_arguments


class Sessions:
    def __init__(self, callers: Callers, operations: Operations) -> None:
        self._callers = callers
        self._operations = operations

    async def show(self, request: Request) -> Response:
        """Being signed out is an answer, where `whoami` would refuse."""
        return json_response({"me": await self._if_signed_in("whoami", request)})

    async def sign_in(self, request: Request) -> Response:
        _refuse_other_sites(request)
        answer = await self._operations.call("login", await read_arguments(request), None, client_ip(request))
        return set_session(json_response({}), request, msgspec.json.decode(answer, type=Json)["token"])

    async def sign_out(self, request: Request) -> Response:
        _refuse_other_sites(request)
        await self._if_signed_in("logout", request)
        return set_session(json_response({}), request, "")

    async def _if_signed_in(self, operation: str, request: Request) -> msgspec.Raw | None:
        try:
            return await self._operations.call(
                operation, {}, await self._callers.of(request), client_ip(request)
            )
        except Fault as fault:
            if fault.problem.status not in (401, 403):
                raise
            return None


def _refuse_other_sites(request: Request) -> None:
    if not is_from_console(request):
        raise Fault(403, "ERR_ORIGIN_NOT_ALLOWED", f"This route is for the console, which sends {HEADER}.")
