"""The console keeps its login token in a cookie, out of any script's reach."""

from starlette.requests import Request
from starlette.responses import Response

from deputy.identity import TOKEN_SECONDS
from deputy_gateway.web import is_https

COOKIE, HEADER = "deputy_session", "x-deputy-console"


def is_from_console(request: Request) -> bool:
    """Another origin can send a header along with cookies only after a preflight, which is never granted."""
    headers = request.headers
    return HEADER in headers and headers.get("sec-fetch-site", "same-origin") == "same-origin"


def token_in_cookie(request: Request) -> str:
    return request.cookies.get(COOKIE, "") if is_from_console(request) else ""


def set_session(response: Response, request: Request, token: str) -> Response:
    """An empty token removes the cookie."""
    seconds = TOKEN_SECONDS if token else 0
    response.set_cookie(COOKIE, token, seconds, secure=is_https(request), httponly=True, samesite="strict")
    return response
