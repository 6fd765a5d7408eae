"""Reading requests and writing JSON, for every dialect."""

import asyncio
import codecs
import csv
import io
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar
from urllib.parse import parse_qs

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive

from deputy.faults import Fault, Json, Problem, bad_argument
from deputy.nesting import shallow

T = TypeVar("T")
Handler = Callable[[Request], Awaitable[Response]]

MAX_BODY_BYTES = 32 << 20
_FORMULA = re.compile(r"\s*[=+\-@]")


def _too_large() -> Fault:
    return Fault(413, "ERR_BODY_TOO_LARGE", f"The request body is over {MAX_BODY_BYTES >> 20} MB.")


def check_size(request: Request) -> None:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise _too_large()


async def read_body(request: Request) -> bytes:
    parts, size = [], 0
    async for part in request.stream():
        size += len(part)
        if size > MAX_BODY_BYTES:
            raise _too_large()
        parts.append(part)
    return b"".join(parts)


def when_client_leaves(receive: Receive, act: Callable[[], object]) -> asyncio.Task[None]:
    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        act()

    return asyncio.create_task(watch())


def parse_json(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(shallow(body.removeprefix(codecs.BOM_UTF8)), type=shape)
    except msgspec.ValidationError as error:
        raise name_the_field(error) from None
    except RecursionError as error:
        raise bad_argument(None, f"The body cannot be read: {error}.") from None
    except (ValueError, msgspec.DecodeError) as error:
        raise bad_argument(None, f"The body is not valid JSON in UTF-8: {error}") from None


def name_the_field(error: msgspec.ValidationError, within: str = "") -> Fault:
    cause, _, path = str(error).partition(" - at `$")
    steps = [within, path.strip(".`")]
    if cause.startswith("Object missing required field"):
        cause, steps = "is required", [*steps, cause.split("`")[1]]
    return bad_argument(".".join(filter(None, steps)) or None, cause)


async def read_arguments(request: Request) -> Json:
    return parse_arguments(request, b"" if request.method == "GET" else await read_body(request))


def typed(arguments: Json, shape: type[T], within: str = "") -> T:
    try:
        return msgspec.convert(arguments, shape, strict=False)
    except msgspec.ValidationError as error:
        raise name_the_field(error, within) from None


def parse_arguments(request: Request, body: bytes) -> Json:
    """GET takes the query string. Other verbs take JSON, or a form, from the body alone."""
    if request.method == "GET":
        return read_form(request.scope["query_string"])
    is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if not body or (is_form and not body.lstrip().startswith(b"{")):  # `curl -d` labels JSON as a form
        return read_form(body)
    return parse_json(body, Json)


def read_form(data: bytes, *, keep_blanks: bool = False) -> Json:
    try:
        fields = parse_qs(data.decode(), keep_blanks, errors="strict", max_num_fields=10_000)
    except ValueError as error:
        raise bad_argument(None, f"The arguments are not a valid form in UTF-8: {error}") from None
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def client_ip(request: Request) -> str:
    return request.client.host if request.client else ""


def is_https(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def gzipped_if_accepted(
    request: Request, plain: bytes, gzipped: bytes, headers: dict[str, str], kind: str | None
) -> Response:
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(gzipped, 200, headers | {"content-encoding": "gzip"}, kind)
    return Response(plain, 200, headers, kind)


def csv_response(columns: list[str], rows: list[Json]) -> Response:
    """A cell that a spreadsheet would run as a formula gets a quote in front."""
    text = io.StringIO()
    cells = [columns, *([row[name] for name in columns] for row in rows)]
    csv.writer(text).writerows(
        [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row] for row in cells
    )
    return Response(text.getvalue(), media_type="text/csv")


def problem_headers(problem: Problem) -> dict[str, str]:
    if problem.status == 401:
        return {"www-authenticate": "Bearer"}
    if problem.code == "AI_NOT_CONFIGURED":
        return {"retry-after": "60", "x-should-retry": "false"}
    if problem.reset_at:
        return {"retry-after": str(problem.retry_after), "x-should-retry": "false"}
    return {"retry-after": str(problem.retry_after or 1)} if problem.status in (429, 503) else {}


def problem_details(problem: Problem) -> Json:
    return {"resetAt": problem.reset_at} if problem.reset_at else {}


def frame(data: Json) -> bytes:
    """One server-sent event."""
    return b"data: %b\n\n" % msgspec.json.encode(data)


def json_line(data: Json) -> bytes:
    return msgspec.json.encode(data) + b"\n"
