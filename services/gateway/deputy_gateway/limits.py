"""Rates, from counts that gateways share, and budgets, from the audit service's totals."""

import math
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from deputy.bus import Bus, streams
from deputy.cache import Cache
from deputy.faults import Fault, Unavailable
from deputy.identity import EVERYONE, GUESTS, Caller, Scope
from deputy.messages.audit import GetSpent
from deputy.messages.base import new_id
from deputy.messages.runs import Appended, IsRunning, RunRequested, TurnsBegun

SHARE_SECONDS = 1
MINUTE, DAY = 60, 24 * 3600
POLL_SECONDS = 0.5
_WHOSE = {EVERYONE: "This environment's", GUESTS: "The guests'"}


class Limits:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._id = new_id()
        self._begun: defaultdict[Scope, deque[float]] = defaultdict(deque)  # when, oldest first
        self._unshared: Counter[Scope] = Counter()
        self._spent: Cache[GetSpent, int] = Cache(bus.ask, SHARE_SECONDS)

    async def admit_turn(self, order: RunRequested) -> RunRequested:
        """Whoever is over a limit may still hear a turn that was accepted, but not have it tried again."""
        try:
            if not order.only_watches:
                await self.admit(order.caller)
        except Fault as fault:
            if fault.problem.status == 429 and order.resent and await self._has_begun(order):
                return replace(order, only_watches=True)
            raise
        return order

    async def admit(self, caller: Caller) -> None:
        await self.check(caller)
        for allowance in caller.allowances:
            if allowance.turns_per_minute:
                self._begun[whose := Scope(caller.environment, allowance.holder)].append(time.monotonic())
                self._unshared[whose] += 1

    async def check(self, caller: Caller) -> None:
        """Rates come last, so that nothing is awaited between checking one and counting."""
        for allowance in caller.allowances:
            if allowance.tokens_per_day:
                await self._check_budget(
                    Scope(caller.environment, allowance.holder), allowance.tokens_per_day
                )
        for allowance in caller.allowances:
            if allowance.turns_per_minute:
                self._check_rate(Scope(caller.environment, allowance.holder), allowance.turns_per_minute)

    async def share(self) -> None:
        long_ago = time.monotonic() - MINUTE
        for whose, times in [*self._begun.items()]:
            while times and times[0] <= long_ago:
                times.popleft()
            if not times:
                del self._begun[whose]
        if self._unshared:
            counts, self._unshared = self._unshared, Counter()
            await self._bus.tell(TurnsBegun(self._id, [*counts.items()]))

    def hear(self, notice: TurnsBegun) -> None:
        if notice.gateway != self._id:
            for whose, count in notice.counts:
                self._begun[whose].extend([time.monotonic()] * count)

    def _check_rate(self, whose: Scope, limit: int) -> None:
        times = self._begun[whose]
        if len(times) >= limit and (wait := math.ceil(times[-limit] + MINUTE - time.monotonic())) > 0:
            message = f"{_owner(whose)} limit of {limit:,} turns a minute is reached. Try again in {wait} s."
            raise Fault(429, "rate_limit_exceeded", message, retry_after=wait)

    async def _check_budget(self, whose: Scope, budget: int) -> None:
        now = int(time.time())
        today = datetime.fromtimestamp(now, UTC).date().isoformat()
        if await self._spent.get(GetSpent(whose.environment, whose.user, today)) >= budget:
            wait = DAY - now % DAY
            reset = f"{datetime.fromtimestamp(now + wait, UTC):%Y-%m-%dT%H:%M:%SZ}"
            message = (
                f"{_owner(whose)} budget of {budget:,} tokens a day is spent. It begins again at {reset}."
            )
            raise Fault(429, "ai_quota_exhausted", message, retry_after=wait, reset_at=reset)

    async def _has_begun(self, order: RunRequested) -> bool:
        with suppress(Unavailable):
            return await self._bus.ask(IsRunning(order.run), patience=POLL_SECONDS)
        return bool(
            await self._bus.read(streams.JOURNAL, Appended, f"{order.caller.environment}.{order.run}")
        )


def _owner(whose: Scope) -> str:
    return _WHOSE.get(whose.user, "Your")
