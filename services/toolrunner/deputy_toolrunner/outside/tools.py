"""What the tools that leave Deputy have in common."""

from contextlib import suppress
from typing import Any

import msgspec

from deputy.faults import Json, bad_argument
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.operation import Context
from deputy_toolrunner.outside.claims import Prepare, run_once

MAX_CHARACTERS = 20_000
MAX_NESTING = 50


class Asked(Arguments):
    tool: str
    arguments: Json


async def call_once(context: Context, tool: str, given: Json, prepare: Prepare) -> Json:
    """Also for one that only reads: a slow call is delivered again while it runs."""
    try:
        msgspec.msgpack.encode(given)
    except OverflowError:
        raise bad_argument(None, "A whole number must fit in 64 bits.") from None
    return await run_once(context, Asked(tool=tool, arguments=given), prepare)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def cut(text: str, most: int = MAX_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[:most]}… [cut: {len(text) - most:,} more characters]"


def for_a_model(text: str) -> Any:
    """JSON as its value, so that it is not escaped twice. One that is too long or too deep stays text."""
    if len(text) <= MAX_CHARACTERS and text.lstrip().startswith(("{", "[")):
        with suppress(msgspec.DecodeError, RecursionError):
            if _depth(value := msgspec.json.decode(text)) <= MAX_NESTING:
                return value
    return cut(text)


def _depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, items), default=0)
