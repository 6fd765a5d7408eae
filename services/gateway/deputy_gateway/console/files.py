"""The built console: one page, and assets whose names change with their content."""

import asyncio
import gzip
import mimetypes
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Fault
from deputy_gateway.operations import no_such_path
from deputy_gateway.web import Handler, gzipped_if_accepted

BUILT = Path(__file__).with_name("built")
SECTIONS = ("ai", "apps", "access", "build", "audit", "account")  # the first segment of each page's path
PAGES = [f"/{name}{rest}" for name in SECTIONS for rest in ("", "/{page:path}")]
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "vary": "accept, accept-encoding",
}


async def page(request: Request) -> Response:
    if not (BUILT / "index.html").exists():
        raise Fault(
            404, "ERR_NO_CONSOLE", "The console is not built. Install Deputy again, or run `make run`."
        )
    # If a browser kept the open page, Back would show it again after signing out.
    return await _file(request, BUILT / "index.html", "no-store")


def for_browsers_else(other: Handler) -> Handler:
    async def choose(request: Request) -> Response:
        return await (page if "text/html" in request.headers.get("accept", "") else other)(request)

    return choose


async def asset(request: Request) -> Response:
    if not (path := _assets(BUILT.stat().st_mtime if BUILT.exists() else 0).get(request.path_params["name"])):
        raise no_such_path(request)
    return await _file(request, path, "public, max-age=31536000, immutable")


async def _file(request: Request, path: Path, caching: str) -> Response:
    plain, packed = await asyncio.to_thread(lambda: _read(path, path.stat().st_mtime))
    headers, kind = _HEADERS | {"cache-control": caching}, mimetypes.guess_type(path)[0]
    return gzipped_if_accepted(request, plain, packed, headers, kind)


# These two are cached by the time of change, so that a new build is served without a restart.
@cache
def _assets(_changed: float) -> dict[str, Path]:
    return {path.name: path for path in BUILT.glob("assets/*")}


@cache
def _read(path: Path, _changed: float) -> tuple[bytes, bytes]:
    return (plain := path.read_bytes()), gzip.compress(plain)
