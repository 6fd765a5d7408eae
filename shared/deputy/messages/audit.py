"""To the audit service."""

import hashlib
import os
import time
from enum import StrEnum
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from deputy.access.rules import Rule
from deputy.chat import Usage
from deputy.faults import Json
from deputy.identity import Caller, Scope
from deputy.messages.base import Message, Question
from deputy.sealing import Key

MAX_DETAIL_BYTES = 64 << 10
Grouping = Literal["day", "user", "agent", "provider", "model"]


class Log(StrEnum):
    """Deputy's own logs. They are queried like an application's, so no application may take their ids."""

    TOOLS = "ai-agent"
    TURNS = "ai-chat"
    PLANS = "ai-approval"
    CONSOLE = "rbac-console"
    ERASURES = "audit-erasure"  # which cannot itself be erased


_OWN_LOGS = frozenset(Log)


class Spend(Struct, frozen=True):
    provider: str
    model: str
    usage: Usage


class Entry(Struct, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    """One fact for the log. Its content travels beside it, sealed for the user that it names."""

    log: str
    at: int = field(default_factory=lambda: int(time.time()))
    user: int
    username: str
    nickname: str
    action: str
    resource: str
    status: int
    ip: str = ""
    via: str | None = None  # the key of the front end that acted for the user
    app: str | None = None  # the application that was acted on
    rule: Rule | None = None  # the one that decided an access check
    agent: str | None = None
    run: str | None = None
    conversation: int | None = None
    call: str | None = None
    tool: str | None = None
    plan: str | None = None
    decision: str | None = None
    approver: str | None = None
    spent: tuple[Spend, ...] = ()
    content: str | None = None  # a salted digest, which outlives the content's key
    keyed: bool = False  # the content belongs to an API key, so Deputy alone cannot open it
    erased: bool = False  # its user was, and so it no longer says who they are
    rewrote: dict[int, str] | None = None  # the entries that an erasure changed, and their new digests

    def anonymous(self) -> "Entry":
        """What was done, when, and under which user number. The path of an access check is personal too."""
        return msgspec.structs.replace(
            self,
            username="",
            nickname="",
            ip="",
            resource=self.resource if self.log in _OWN_LOGS else "",
            approver=None if self.approver == self.username else self.approver,
            content=None,
            erased=True,
        )


class Content(Struct, frozen=True):
    salt: str
    body: bytes  # JSON
    result: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"%b\n%b\n%b" % (self.salt.encode(), self.body, self.result)).hexdigest()


class Tokens(Struct, frozen=True):
    input: int
    output: int
    cost: float | None


class ModelTokens(Tokens, frozen=True):
    provider: str
    model: str


class AiEvent(Struct, frozen=True):
    """An entry of the logs of turns, tool calls and plans, for other programs. It holds no content."""

    event: Literal["audit:ai:chat", "audit:ai:tool", "audit:ai:pending_action"]
    environment: str
    entry: int
    log: str
    at: int
    user: int
    action: str
    status: int
    agent: str | None
    run: str | None
    conversation: int | None
    tool: str | None
    call: str | None
    plan: str | None
    decision: str | None
    approver: str | None
    tokens: Tokens
    models: list[ModelTokens]


class Audited(Message, frozen=True):
    subject = "events.audit"
    addressed_to = "{environment}"

    environment: str
    id: str  # the same facts always get the same id
    entries: list[Entry]
    content: bytes | None = None  # sealed; of the only entry


def audited(
    id: str, caller: Caller, key: Key, body: object, result: bytes = b"null", /, **facts: Any
) -> Audited:
    content = Content(os.urandom(16).hex(), _capped(msgspec.json.encode(body)), _capped(result))
    entry = entry_by(caller, content=content.digest, keyed=key.is_keyed, **facts)
    return Audited(caller.environment, id, [entry], key.seal(content))


def entry_by(caller: Caller, **facts: Any) -> Entry:
    return Entry(
        user=caller.user, username=caller.username, nickname=caller.nickname, via=caller.via, **facts
    )


def _capped(data: bytes) -> bytes:
    return data if len(data) <= MAX_DETAIL_BYTES else b'{"omittedBytes":%d}' % len(data)


# Whoever asks the following has already checked the reader's rights.


class QueryLog(Question[bytes], frozen=True, kw_only=True):
    """Answered with JSON: `{accessLogs, total}`."""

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
    number: int | None = None
    skip: int
    limit: int
    oldest_first: bool = False
    is_brief: bool = False  # with no arguments or results


class QueryUsage(Question[tuple[list[str], list[Json]]], frozen=True):
    """Answered with the columns and the rows."""

    subject = "ask.audit.usage"

    environment: str
    by: list[Grouping]
    user: int | None
    first_day: str
    last_day: str


class GetSpent(Question[int], frozen=True):
    """Answered with the tokens that the holder of an allowance has used on a day."""

    subject = "ask.audit.spent"

    environment: str
    holder: int
    day: str


class EraseLog(Question[int], frozen=True):
    """Answered with the number of entries erased."""

    subject = "ask.audit.erase"

    id: str
    caller: Caller
    ip: str
    log: str


class EraseEntries(Question[int | None], frozen=True):
    """Makes some of a user's entries anonymous. Answered with the number to go on after, if any."""

    subject = "ask.audit.anonymize"

    scope: Scope
    notice: Entry  # who asked for it
    after: int


class GetSigner(Question[str], frozen=True):
    """Answered with the public key."""

    subject = "ask.audit.signer"

    environment: str


class ChainStatus(Struct, frozen=True):
    key: str
    entries: int  # that are kept
    head: str | None  # the chain's newest hash
    checkedFrom: int
    checked: int  # how many entries, up to the first problem
    problem: str | None


class CheckChain(Question[ChainStatus], frozen=True):
    subject = "ask.audit.check"
    SECONDS = 5

    environment: str


class Bookmark(Struct, frozen=True):
    next: int
    last: int
    digest: bytes  # of the lines so far


class Exported(Struct, frozen=True):
    lines: bytes
    bookmark: Bookmark | None  # none at the end


class Export(Question[Exported], frozen=True):
    subject = "ask.audit.export"

    environment: str
    bookmark: Bookmark | None = None
