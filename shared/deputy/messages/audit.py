"""To the audit service."""

import time
from enum import StrEnum

import msgspec
from msgspec import Struct, field

from deputy.faults import Json
from deputy.identity import Caller
from deputy.messages.base import Message, Question
from deputy.sealing import Key

MAX_DETAIL_BYTES = 64 << 10


class Log(StrEnum):
    """Deputy's own logs. They are queried like an application's, so no application may take their ids."""

    TOOLS = "ai-agent"
    TURNS = "ai-chat"
    PLANS = "ai-approval"
    CONSOLE = "rbac-console"


class Entry(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One fact for the log. Content goes in `details`, sealed for the user it names."""

    id: str  # the same fact always gets the same id
    environment: str
    log: str
    user: int
    username: str
    nickname: str
    action: str
    resource: str
    status: int
    details: bytes
    ip: str = ""
    app: str | None = None  # the application that was acted on
    run: str | None = None
    plan: str | None = None
    conversation: int | None = None
    at: int = field(default_factory=lambda: int(time.time()))


class Details(Struct, frozen=True):
    body: bytes  # JSON
    result: bytes = b"null"


def actor(caller: Caller) -> Json:
    return {
        "environment": caller.environment,
        "user": caller.user,
        "username": caller.username,
        "nickname": caller.nickname,
    }


def seal_details(key: Key, body: object, result: bytes = b"null") -> bytes:
    return key.seal(Details(_capped(msgspec.json.encode(body)), _capped(result)))


def _capped(data: bytes) -> bytes:
    return data if len(data) <= MAX_DETAIL_BYTES else b'{"omittedBytes":%d}' % len(data)


class Audited(Message, frozen=True):
    subject = "events.audit"

    entry: Entry


class QueryLog(Question[bytes], frozen=True, kw_only=True):
    """Answered with JSON: `{accessLogs, total}`. The asker has already checked the reader's rights."""

    subject = "ask.audit.query"

    environment: str
    log: str
    reader: int | None = None  # only this user's entries...
    reader_apps: tuple[str, ...] = ()  # ...and those about these applications
    username: str | None = None
    action: str | None = None
    resource: str | None = None
    ip: str | None = None
    status: int | None = None
    since: int | None = None
    until: int | None = None
    skip: int
    limit: int
    oldest_first: bool = False
