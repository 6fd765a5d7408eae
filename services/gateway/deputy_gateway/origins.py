"""Which web pages may call the gateway."""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from deputy.faults import Fault
from deputy_gateway.openai_api.errors import error_response

GUARDED = "/api/v1/ai/"


def is_unlisted(headers: Headers, listed: list[str]) -> bool:
    """Only browsers send an origin."""
    origin = headers.get("origin")
    return origin is not None and origin not in listed and "*" not in listed


def unlisted_origin() -> Fault:
    return Fault(403, "ERR_ORIGIN_NOT_ALLOWED", "This page's origin is not in DEPUTY_ALLOWED_ORIGINS.")


def for_browsers(app: ASGIApp, verbs: list[str], listed: list[str]) -> ASGIApp:
    # Any origin is safe: a browser adds no credential header by itself, and no preflight allows cookies.
    for_anyone, for_listed = (
        CORSMiddleware(app, origins, allow_methods=verbs, allow_headers=["*"], expose_headers=["*"])
        for origins in (["*"], listed)
    )

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        chosen: ASGIApp = for_anyone
        if scope["path"].startswith(GUARDED):
            is_refused = is_unlisted(headers := Headers(scope=scope), listed) and not _is_own(headers)
            chosen = error_response(unlisted_origin().problem) if is_refused else for_listed
        elif scope.get("method") == "POST" and "origin" not in Headers(scope=scope):
            chosen = app  # no browser asked and no cache keeps it, and the middleware would handle every word
        await chosen(scope, receive, send)

    return serve


def _is_own(headers: Headers) -> bool:
    """A proxy may rewrite the host, and browsers say `same-origin` only over HTTPS."""
    host = headers["origin"].partition("://")[2]
    return host == headers.get("host") or headers.get("sec-fetch-site") == "same-origin"
