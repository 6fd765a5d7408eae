"""Logs: a line of JSON each, with no content.

An exception's text and a library's message can both quote what a user wrote, so neither is kept.
"""

import json
import logging
import os
import re
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

from prometheus_client import Counter

from deputy import telemetry
from deputy.faults import Fault, Unavailable

ERRORS = Counter("deputy_errors_logged", "Log lines at the level `error` or above")
RUN: ContextVar[str | None] = ContextVar("run", default=None)
WITHHELD = "A library's message is withheld, as it may quote content"
_QUOTE_NOTHING = ("deputy", "uvicorn", "opentelemetry")  # how their loggers' names begin


def start_logging(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("deputy", f"deputy_{'toolrunner' if service == 'sandbox' else service}"):
        logging.getLogger(package).setLevel(level.upper())


class JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        if record.levelno >= logging.ERROR:
            ERRORS.inc()
        trace, span = telemetry.current_ids()
        error = record.exc_info[1] if record.exc_info else None
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": _message(record),
            "logger": record.name,
            "trace_id": trace,
            "span_id": span,
            "run_id": RUN.get(),
            "error": error and described(error),
            "traceback": error and "".join(_traceback(error, set())),
        }
        return json.dumps({key: value for key, value in line.items() if value})


def described(error: BaseException) -> str:
    """Its type, with whatever else is known to hold no content."""
    kind = type(error)
    name = kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    if isinstance(error, Unavailable) or kind.__module__.startswith("nats."):
        return f"{name}: {error}"
    if isinstance(error, Fault):
        return f"{name}: {error.problem.code}"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name}: {os.strerror(error.errno)}"
    code = vars(error).get("_OperationFailure__code")  # MongoDB's
    return f"{name}: code {code}" if isinstance(code, int) else name


def _message(record: logging.LogRecord) -> str:
    if record.name == "asyncio":  # a few fixed words, and then the arguments of what failed
        return re.split("[^A-Za-z ]", str(record.msg), maxsplit=1)[0]
    if not record.name.startswith(_QUOTE_NOTHING):
        return f"{WITHHELD} ({record.filename}:{record.lineno})"
    message = described(record.msg) if isinstance(record.msg, BaseException) else str(record.msg)
    if isinstance(arguments := record.args, tuple):
        arguments = tuple(described(a) if isinstance(a, BaseException) else a for a in arguments)
    return (message % arguments if arguments else message).strip()


def _traceback(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Causes first, as Python prints them."""
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for earlier in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if earlier and id(earlier) not in seen:
            yield from _traceback(earlier, seen)
            yield "\n"
    yield "Traceback (most recent call last):\n"
    for frame, number in traceback.walk_tb(error.__traceback__):
        yield f'  File "{frame.f_code.co_filename}", line {number}, in {frame.f_code.co_name}\n'
    yield f"{described(error)}\n"
