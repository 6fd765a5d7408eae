"""Access checks, decided in memory from rules that follow the environment's version."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from typing import get_args

from msgspec import Raw
from prometheus_client import Counter
from starlette.requests import Request
from starlette.responses import Response

from deputy.access.conditions import Circumstances
from deputy.access.rules import MAX_PATH, Rule, Rules, Verdict, verdict
from deputy.bus import Bus
from deputy.faults import Json, Unavailable, bad_argument
from deputy.messages.audit import Audited, Entry
from deputy.messages.base import new_id
from deputy.messages.toolrunner import GetRules, Principal
from deputy_gateway.callers import Callers
from deputy_gateway.web import client_ip
from deputy_gateway.wolf.envelope import envelope

LOG_SECONDS = 0.1
MAX_UNLOGGED = 100_000
ENTRIES_A_MESSAGE = 1000
_CHECKS = Counter("deputy_access_checks", "Access checks decided", ["result"])
_RESULTS = {result: _CHECKS.labels(result) for result in get_args(Verdict)}
_LIMITS = {"action": 100, "resName": MAX_PATH, "clientIP": 100}
_REASONS: dict[Verdict, tuple[str, str]] = {
    "lacks_permission": (
        "Access failure. resource '{0}' is required permission [{1}]",
        "拒绝访问：资源 '{0}' 需要权限 [{1}]",
    ),
    "denied_to_all": (
        "Access failure. resource '{0}' is deny all user",
        "拒绝访问：资源 '{0}' 禁止所有用户访问",
    ),
    "no_rule": ("Access failure. resource '{0}' not exist", "拒绝访问：没有规则匹配资源 '{0}'"),
}


@dataclass
class _Book:
    rules: Rules | None = None
    version: int = 0
    updating: asyncio.Lock = field(default_factory=asyncio.Lock)


class AccessChecks:
    def __init__(self, bus: Bus, callers: Callers) -> None:
        self._bus = bus
        self._callers = callers
        self._books: defaultdict[tuple[str, str], _Book] = defaultdict(_Book)
        self._unlogged: defaultdict[str, list[Entry]] = defaultdict(list)
        self._unsent: list[Audited] = []

    async def check(self, request: Request, arguments: Json, principal: Principal) -> Response:
        for name, limit in _LIMITS.items():
            value = arguments.get(name, "" if name == "clientIP" else None)
            if not isinstance(value, str) or len(value) > limit:
                raise bad_argument(name, f"give it once, in at most {limit} characters")
        action, path, caller = arguments["action"], arguments["resName"], principal.caller
        rules = await self._rules(caller.environment, principal.app)
        if len(unlogged := self._unlogged[caller.environment]) >= MAX_UNLOGGED:
            raise Unavailable("audit log")
        rule = rules.choose(action, path, Circumstances.of(arguments.get("query"), action, path))
        outcome = verdict(rule, principal.permissions)
        _RESULTS[outcome].inc()
        status = 200 if outcome == "allowed" else 403
        unlogged.append(
            Entry(
                log=principal.app,
                app=principal.app,
                user=caller.user,
                username=caller.username,
                nickname=caller.nickname,
                action=action,
                resource=path,
                status=status,
                ip=arguments.get("clientIP") or client_ip(request),
                # Without its conditions, which can be thousands of addresses.
                rule=rule and Rule(rule.id, rule.matchType, rule.name, rule.action, rule.permID),
            )
        )
        reason = (
            ""
            if status == 200
            else _REASONS[outcome][_wants_chinese(request)].format(path, rule and rule.permID)
        )
        return envelope(reason, {"userInfo": Raw(principal.info)}, status, caller)

    async def send_log(self) -> None:
        """What cannot be sent is kept, under the same id, for the next try."""
        await self._send()
        unlogged, self._unlogged = self._unlogged, defaultdict(list)
        self._unsent = [
            Audited(environment, new_id(), entries[start : start + ENTRIES_A_MESSAGE])
            for environment, entries in unlogged.items()
            for start in range(0, len(entries), ENTRIES_A_MESSAGE)
        ]
        await self._send()

    async def _send(self) -> None:
        while self._unsent:
            await self._bus.publish(self._unsent[0], self._unsent[0].environment, id=self._unsent[0].id)
            del self._unsent[0]

    async def _rules(self, environment: str, app: str) -> Rules:
        book, version = self._books[environment, app], self._callers.version(environment)
        if book.rules is None or book.version < version:
            async with book.updating:
                if book.rules is None or book.version < version:
                    changes = await self._bus.ask(GetRules(environment, app, book.version))
                    book.rules = book.rules or Rules(changes.mode)
                    book.rules.update(changes.rules)
                    book.rules.mode, book.version = changes.mode, changes.version
        return book.rules


def _wants_chinese(request: Request) -> bool:
    return (
        (request.cookies.get("locale") or request.headers.get("accept-language", "")).lower().startswith("zh")
    )
