"""`/wolf/rbac/*`: what APISIX's plugin, Wolf's OpenResty agent and their users' browsers call."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from deputy.faults import Fault, Json, Problem
from deputy.identity import DEFAULT_ENVIRONMENT, TOKEN_SECONDS
from deputy.messages.toolrunner import Principal
from deputy_gateway.callers import Callers
from deputy_gateway.operations import Operations, no_such_path
from deputy_gateway.web import client_ip, is_https, read_arguments
from deputy_gateway.wolf import pages
from deputy_gateway.wolf.access import AccessChecks
from deputy_gateway.wolf.envelope import failure, spelling, success
from deputy_gateway.wolf.principals import COOKIE, SIGNED_OUT, Principals, with_environment

_LOGIN_NEEDS = {
    "username": ("ERR_USERNAME_MISSING", "Username missing."),
    "password": ("ERR_PASSWORD_MISSING", "Password missing."),
    "appid": ("ERR_APPID_MISSING", "Application missing."),
}
_CHANGE_NEEDS = {
    "oldPassword": ("ERR_OLD_PASSWORD_REQUIRED", "Old password is required."),
    "newPassword": ("ERR_NEW_PASSWORD_REQUIRED", "New password is required."),
}
_PROSE = {"ERR_PASSWORD_ERROR": "Password error: the username or the password is wrong."}
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")
Action = Callable[[Request, Json], Awaitable[Response]]


def guard_failure(problem: Problem) -> Response:
    """The OpenResty agent reads `data` whatever the status."""
    return failure(problem, problem.status, data={})


class GuardRoutes:
    def __init__(self, callers: Callers, operations: Operations, checks: AccessChecks) -> None:
        self._principal = Principals(callers, operations).of
        self._operations = operations
        self._checks = checks
        self._actions: dict[str, Action] = {
            "GET accesscheck": self._access_check,
            "GET userinfo": self._user_info,
            "GET index": self._index,
            "GET login": self._public(pages.login),
            "GET nopermission": self._public(pages.no_permission),
            "GET changepwd": self._change_password_page,
            "GET logout": self._logout,
            "POST logout": self._logout,
            "POST login": self._login,
            "POST loginrest": self._login,
            "POST loginsubmit": self._submit_login,
            "POST changepwd": self._change_password,
            "POST changepwdsubmit": self._submit_password,
        }

    async def handle(self, request: Request) -> Response:
        name = spelling(request.scope["path"]).removeprefix("/wolf/rbac/").removesuffix("html")
        if not (action := self._actions.get(f"{request.method} {name}")):
            raise no_such_path(request)
        return await action(request, await read_arguments(request))

    async def _access_check(self, request: Request, given: Json) -> Response:
        return await self._checks.check(request, given, await self._principal(request, given))

    async def _user_info(self, request: Request, given: Json) -> Response:
        principal = await self._principal(request, given)
        return success({"userInfo": msgspec.Raw(principal.info)}, principal.caller)

    async def _index(self, request: Request, given: Json) -> Response:
        await self._principal(request, given)
        return PlainTextResponse("index: you are signed in")

    @staticmethod
    def _public(page: Callable[[Json], Response]) -> Action:
        async def show(_: Request, given: Json) -> Response:
            return page(given)

        return show

    async def _change_password_page(self, request: Request, given: Json) -> Response:
        await self._principal(request, given)
        return pages.change_password(given)

    async def _login(self, request: Request, given: Json) -> Response:
        return _always_200(await self._attempt("app_login", _LOGIN_NEEDS, request, given))

    async def _submit_login(self, request: Request, given: Json) -> Response:
        outcome = await self._attempt("app_login", _LOGIN_NEEDS, request, given)
        if isinstance(outcome, Problem):
            kept = {name: value for name, value in given.items() if name not in ("password", "error")}
            return pages.redirect("login", kept | {"error": _PROSE.get(outcome.code, outcome.message)})
        return _with_cookie(
            RedirectResponse(_return_to(request, given) or "/", 302), request, outcome["token"]
        )

    async def _logout(self, request: Request, given: Json) -> Response:
        principal = await self._principal(request, given)
        await self._operations.call("app_logout", {}, principal.caller, client_ip(request))
        environment = principal.caller.environment
        again = {"appid": principal.app} | (
            {} if environment == DEFAULT_ENVIRONMENT else {"environment": environment}
        )
        target = _return_to(request, given)
        return _with_cookie(
            RedirectResponse(target, 302) if target else pages.redirect("login.html", again),
            request,
            SIGNED_OUT,
        )

    async def _change_password(self, request: Request, given: Json) -> Response:
        principal = await self._principal(request, given)
        return _always_200(await self._attempt("change_password", _CHANGE_NEEDS, request, given, principal))

    async def _submit_password(self, request: Request, given: Json) -> Response:
        principal = await self._principal(request, given)
        if given.get("newPassword") not in (None, "", given.get("reNewPassword")):
            return pages.redirect(
                "change_pwd", {"error": "The password you entered repeatedly is incorrect."}
            )
        outcome = await self._attempt("change_password", _CHANGE_NEEDS, request, given, principal)
        if isinstance(outcome, Problem):
            return pages.redirect("change_pwd", {"error": outcome.message})
        return pages.password_changed()

    async def _attempt(
        self,
        operation: str,
        needs: dict[str, tuple[str, str]],
        request: Request,
        given: Json,
        by: Principal | None = None,
    ) -> Json | Problem:
        for name, missing in needs.items():
            if not given.get(name):
                return Problem(400, *missing)
        try:
            data = await self._operations.call(
                operation, with_environment(request, given), by.caller if by else None, client_ip(request)
            )
        except Fault as fault:
            if fault.problem.status >= 500:
                raise
            return fault.problem
        return msgspec.json.decode(data, type=Json)


def _always_200(outcome: Json | Problem) -> Response:
    """APISIX takes any other status for a fault of the server."""
    return failure(outcome, 200, data={}) if isinstance(outcome, Problem) else success(outcome)


def _return_to(request: Request, given: Json) -> str | None:
    """Never leaves this site. The OpenResty agent sends a whole address, of which the path is taken."""
    target = str(given.get("return_to", ""))
    with suppress(ValueError):
        if (address := urlsplit(target)).scheme and address.hostname == request.url.hostname:
            target = address.path + (f"?{address.query}" if address.query else "")
    return target if _LOCAL_PATH.fullmatch(target) else None


def _with_cookie(response: Response, request: Request, value: str) -> Response:
    response.set_cookie(COOKIE, value, TOKEN_SECONDS, secure=is_https(request), httponly=True, samesite="lax")
    return response
