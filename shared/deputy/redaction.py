"""Keeps secret arguments out of logs, events, stored history and later prompts."""

import re
from typing import Any

import msgspec

MASK = "[hidden]"
_SECRET_NAME = re.compile("passw|pwd|secret|token$", re.IGNORECASE)


def redact(value: Any, also: tuple[str, ...] = ()) -> Any:
    """Goes by name rather than by schema, so that it also covers arguments that failed validation."""
    if isinstance(value, dict):
        return {
            name: MASK if name in also or _SECRET_NAME.search(name) else redact(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [redact(item) for item in value]
    return value


def redact_json(text: str, also: tuple[str, ...] = ()) -> Any:
    """The redacted value of JSON text. Text that is not JSON is kept unless it mentions a secret."""
    try:
        return redact(msgspec.json.decode(text), also)
    except (msgspec.DecodeError, RecursionError):
        return MASK if _SECRET_NAME.search(text) else text
