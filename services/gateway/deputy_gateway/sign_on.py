"""Single sign-on as a browser sees it: redirects and cookies. The toolrunner decides everything."""

from urllib.parse import quote, unquote

import msgspec
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from deputy.faults import Json, Problem
from deputy.oidc_settings import CALLBACK_PATH, FAILURE_PATH, FLOW_SECONDS
from deputy_gateway.console.cookie import set_session
from deputy_gateway.operations import Operations
from deputy_gateway.web import client_ip, is_https, json_response

FLOW_COOKIE, FAILURE_COOKIE = "deputy_sign_on", "deputy_sign_on_failure"
PROVIDER_SECONDS = 12  # longer than the toolrunner waits for the provider, so that a code is sent only once
_UNCACHED = {"cache-control": "no-store"}


class SignOn:
    def __init__(self, operations: Operations) -> None:
        self._operations = operations

    async def start(self, request: Request) -> Response:
        begun = await self._call("begin_sign_on", request, ["returnTo"])
        response = RedirectResponse(begun["url"], 303, _UNCACHED)
        response.set_cookie(
            FLOW_COOKIE,
            begun["flow"],
            FLOW_SECONDS,
            path=CALLBACK_PATH,
            secure=is_https(request),
            httponly=True,
        )
        return response

    async def callback(self, request: Request) -> Response:
        flow = request.cookies.get(FLOW_COOKIE, "")
        ended = await self._call("finish_sign_on", request, ["state", "code", "error"], flow=flow)
        response = RedirectResponse(ended["returnTo"], 303, _UNCACHED)
        response.delete_cookie(FLOW_COOKIE, CALLBACK_PATH, httponly=True)
        set_session(response, request, ended["token"])
        return response

    async def _call(self, operation: str, request: Request, names: list[str], **more: str) -> Json:
        given = {name: request.query_params[name] for name in names if name in request.query_params}
        data = await self._operations.call(
            operation, given | more, None, client_ip(request), PROVIDER_SECONDS
        )
        return msgspec.json.decode(data, type=Json)


def back_to_sign_in(problem: Problem) -> Response:
    """The cause goes in a cookie. In the address, any link could put words on the sign-in page."""
    response = RedirectResponse("/?sso=failed", 303, _UNCACHED)
    response.set_cookie(
        FAILURE_COOKIE, quote(problem.message.encode()[:1000]), FLOW_SECONDS, path=FAILURE_PATH, httponly=True
    )
    return response


async def last_failure(request: Request) -> Response:
    return json_response(
        {"message": unquote(request.cookies.get(FAILURE_COOKIE, "")) or None}, 200, _UNCACHED
    )
