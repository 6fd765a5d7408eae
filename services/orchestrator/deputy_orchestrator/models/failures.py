"""What the failures of a model's server mean, whatever the protocol."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

import msgspec

from deputy.faults import Fault

T = TypeVar("T")
# A server's hint can be days, and a client that obeyed it would never find out that it was wrong.
LONGEST_HINT_SECONDS = 300
_USUAL_HINT_SECONDS = 5
_WAIT_HEADERS = {"retry-after-ms": 0.001, "retry-after": 1, "llm_provider-retry-after": 1}  # LiteLLM's name
_GOOGLES_WAIT = re.compile(r"""retryDelay["']: ?["'](\d+(?:\.\d+)?)s""")
_STATUSES = {"rate_limit_error": 429, "rate_limit_exceeded": 429, "invalid_request_error": 400}


class Transient(Fault):
    """The same request may succeed shortly."""

    wait: float | None = None  # seconds, if the server said


def failure(cause: str, kind: type[Fault] = Fault) -> Fault:
    return kind(502, "AI_BACKEND_ERROR", f"The model's server {cause}")


def unreachable(error: BaseException, *, timed_out: bool) -> Fault:
    """A wait that has already run out once is not sat through again."""
    cause = f"could not be reached, or broke off ({type(error).__name__})."
    return failure(cause, Fault if timed_out else Transient)


def unreadable(error: Exception) -> Fault:
    return failure(f"sent an unreadable chunk: {error_text(str(error))}")


def decoded(decoder: msgspec.json.Decoder[T], data: bytes) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise unreadable(error) from None


def refusal(status: int, body: object, headers: Mapping[str, str]) -> Fault:
    if status in (401, 403):  # the provider's own text may quote the key
        return failure(f"refused Deputy's API key (HTTP {status}).")
    return _by_status(status, f"answered HTTP {status}: {error_text(body)}", _wait(body, headers))


def stream_error(error: object) -> Fault:
    """An error event inside a 200, such as an overload."""
    fields = error if isinstance(error, dict) else {}
    if isinstance(fields.get("error"), dict):
        return stream_error(fields["error"])
    code = str(fields.get("code") or fields.get("type"))
    status = int(code[:9]) if code.isdecimal() else _STATUSES.get(code, 400 if "invalid" in code else 500)
    return _by_status(status, f"failed: {error_text(error)}", None)


def error_text(error: object) -> str:
    if isinstance(error, bytes):
        try:
            error = msgspec.json.decode(error)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            error = error.decode(errors="replace")
    while inner := _inside(error):
        error = inner
    return str(error)[:500]


def _inside(error: object) -> object:
    if isinstance(error, dict):
        return error.get("error") or error.get("message")
    return error[0] if isinstance(error, list) and error else None


def _by_status(status: int, cause: str, wait: float | None) -> Fault:
    if status in (400, 413, 422):
        return Fault(400, "AI_BAD_REQUEST", f"The model's server {cause}")
    if status == 429:
        hint = math.ceil(min(_USUAL_HINT_SECONDS if wait is None else wait, LONGEST_HINT_SECONDS))
        fault: Fault = Transient(429, "AI_RATE_LIMITED", f"The model's server {cause}", retry_after=hint)
    else:
        fault = failure(cause, Transient if status == 408 or status >= 500 else Fault)
    if isinstance(fault, Transient):
        fault.wait = wait
    return fault


def _wait(body: object, headers: Mapping[str, str]) -> float | None:
    for name, unit in _WAIT_HEADERS.items():
        value = headers.get(name, "")
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value) * unit
        if date := parsedate_tz(value):
            with suppress(ValueError, OverflowError):
                return max(0.0, mktime_tz(date) - time.time())
    found = _GOOGLES_WAIT.search(str(body))
    return float(found[1]) if found else None
