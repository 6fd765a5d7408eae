"""Who is asking a guarded application: by a token, Wolf's cookie or HTTP Basic."""

import base64

import msgspec
from starlette.requests import Request

from deputy.cache import Cache
from deputy.faults import Fault, Json, bad_argument, bad_credential
from deputy.identity import DEFAULT_ENVIRONMENT, Credential
from deputy.messages.toolrunner import Principal
from deputy_gateway.callers import Callers, secret_in
from deputy_gateway.operations import Operations
from deputy_gateway.web import client_ip

COOKIE, SIGNED_OUT = "x-rbac-token", "logouted"
BASIC_SECONDS = 600
_RULES = {"ERR_TOKEN_INVALID": "TOKEN INVALID", "ERR_USER_DISABLED": "USER_IS_DISABLED"}


class Principals:
    def __init__(self, callers: Callers, operations: Operations) -> None:
        self._callers = callers
        self._operations = operations
        # HTTP Basic signs in once and goes on with the token, since hashing a password is slow by design.
        self._basic: Cache[tuple[bytes, str], Credential] = Cache(self._sign_in_by_basic, BASIC_SECONDS)

    async def of(self, request: Request, given: Json) -> Principal:
        app = given.get("appID") or None
        if not isinstance(app, str | None):
            raise bad_argument("appID", "give it once")
        try:
            if (secret := secret_in(request) or request.cookies.get(COOKIE, SIGNED_OUT)) != SIGNED_OUT:
                return await self._callers.in_app(Credential.parse(secret), app)
            return await self._by_basic(request, app)
        except Fault as fault:
            problem = fault.problem
            if problem.status >= 500 or problem.field == "appID":
                raise
            cause = problem.rule or problem.code
            raise bad_credential(_RULES.get(cause, cause)) from None

    async def _by_basic(self, request: Request, app: str | None) -> Principal:
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            raise bad_credential("TOKEN MISSING")
        try:
            username, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            raise bad_credential() from None
        login = {
            "username": username,
            "password": password,
            "appid": app or request.query_params.get("appID"),
        }
        key = msgspec.json.encode(with_environment(request, login)), client_ip(request)
        credential = await self._basic.get(key)
        try:
            return await self._callers.in_app(credential, app)
        except Fault:
            self._basic.forget(key)  # signing in again finds out what has changed
        return await self._callers.in_app(await self._basic.get(key), app)

    async def _sign_in_by_basic(self, key: tuple[bytes, str]) -> Credential:
        login = msgspec.json.decode(key[0]) | {"expiresIn": 2 * BASIC_SECONDS}
        data = await self._operations.call("app_login", login, None, key[1])
        return Credential.parse(msgspec.json.decode(data)["token"])


def with_environment(request: Request, given: Json) -> Json:
    """Gateways know nothing of environments, but a proxy can add a header."""
    return {"environment": request.headers.get("x-deputy-environment", DEFAULT_ENVIRONMENT)} | given
