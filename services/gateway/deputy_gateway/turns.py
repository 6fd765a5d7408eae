"""Hands a turn to the orchestrators and relays its events to the client."""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from contextlib import AsyncExitStack
from dataclasses import dataclass

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from deputy import logs
from deputy.bus import Bus, streams
from deputy.cache import Cache
from deputy.faults import Fault, Problem
from deputy.identity import Caller
from deputy.messages.base import new_id
from deputy.messages.memory import Conversation, GetConversation
from deputy.messages.runs import (
    Appended,
    Ended,
    Ending,
    GetOffer,
    Listener,
    ListenerLeft,
    Offer,
    RunBuried,
    RunEvents,
    RunRequested,
    Words,
)
from deputy.settings import MAX_RUN_SECONDS
from deputy_gateway.backlog import Backlog
from deputy_gateway.callers import Callers
from deputy_gateway.following import Event, Follower
from deputy_gateway.limits import Limits
from deputy_gateway.metrics import OPEN_STREAMS
from deputy_gateway.resends import Resends
from deputy_gateway.slots import Slots
from deputy_gateway.web import when_client_leaves

QUIET_SECONDS = 5  # how long headers wait for a first event, and the gap between keep-alives
SILENCE_SECONDS = MAX_RUN_SECONDS + 200
SILENT = Problem(504, "ERR_TIMEOUT", "Nothing has been heard of this turn for two hours.")
STOPPING = Problem(503, "ERR_RESTARTING", "This gateway stopped before the turn ended. Send it again.")
BURIED = Problem(500, "ERR_DEAD_LETTER", "This turn kept failing, and was set aside for Deputy's operator.")
OTHER_AGENT = "ERR_OTHER_AGENT"
STREAM_HEADERS = [(b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]


class Rendering(ABC):
    """A dialect's view of a run's events."""

    media_type = b"text/event-stream; charset=utf-8"
    streams = True
    is_over = False

    def keep_alive(self) -> bytes:
        return b": waiting\n\n"

    @abstractmethod
    def frames(self, event: Event) -> bytes: ...

    @abstractmethod
    def whole(self, ending: Ending) -> Response | None:
        """The response to give if the run ends before any frame was sent. None means: send the frames."""


class Turns:
    def __init__(self, bus: Bus, callers: Callers, resends: Resends, slots: Slots, backlog: Backlog) -> None:
        self.bus = bus
        self.callers = callers
        self.resends = resends
        self.keys = callers.keys
        self.limits = Limits(bus)
        self.backlog = backlog
        self._slots = slots
        self.inbox = new_id()
        self._offers: Cache[Caller, Offer] = Cache(lambda caller: bus.ask(GetOffer(caller)), 60)
        self._conversations: Cache[GetConversation, Conversation] = Cache(bus.ask, 60)  # for their agents
        self._looked_at = time.monotonic()
        self._numbers = itertools.count()
        self._open: dict[int, tuple[Follower, RunRequested, AsyncExitStack]] = {}
        OPEN_STREAMS.set_function(lambda: len(self._open))

    async def offer(self, caller: Caller) -> Offer:
        """A caller changes with their rights and their definitions, so nothing here is stale."""
        return await self._offers.get(caller)

    async def begin(self, request: Request, order: RunRequested, rendering: Rendering) -> Response:
        """Returns once the turn is stored, and so accepted."""
        return Relay(self, *await self._follow(request, order, live=rendering.streams), rendering)

    async def answer(self, request: Request, order: RunRequested) -> tuple[str, Ending]:
        """Plays a turn for the gateway's own use, and returns what was said."""
        listener, follower = await self._follow(request, order, live=False)
        text = ""
        try:
            while events := await follower.take(SILENCE_SECONDS):
                text += "".join(
                    event.text for event in events if isinstance(event, Words) and not event.reasoning
                )
                if isinstance(events[-1], Ended):
                    return text, events[-1].ending
            return text, Ending(problem=SILENT)
        finally:
            await self.close(listener)

    async def require_agent(self, caller: Caller, conversation: int, agent: str | None) -> str:
        """Returns the conversation's agent, which must be the one given, if any."""
        own = (await self._conversations.get(GetConversation(caller.scope, conversation))).agent
        if agent not in (None, own):
            raise Fault(409, OTHER_AGENT, f"This conversation is with {own!r}.", field="agent")
        return own

    async def _follow(self, request: Request, order: RunRequested, *, live: bool) -> tuple[int, Follower]:
        order = self.backlog.admit(request, order)
        if order.caller.allowances:
            order = await self.limits.admit_turn(order)
        logs.RUN.set(order.run)
        follower = Follower(is_timed=not order.only_watches, is_live=live)
        slot = await self._slots.take(request, order)
        listener = Listener(self.inbox, next(self._numbers), live)
        order = replace(order, listener=listener)
        self._open[listener.id] = follower, order, slot
        try:
            await self._submit(order)
        except BaseException:
            await self.close(listener.id)
            raise
        return listener.id, follower

    async def close(self, listener: int) -> None:
        follower, _, slot = self._open.pop(listener)
        follower.close()
        if not follower.ended:
            await self.bus.tell(ListenerLeft(self.inbox, listener))
        await slot.aclose()

    def hear(self, batch: RunEvents) -> None:
        for listener, event in batch.events:
            if following := self._open.get(listener):
                follower, order, slot = following
                follower.hear(event)
                if isinstance(event, Ended):
                    self.callers.saw(order.caller.environment, event.ending.version)
                    self._slots.free(slot)  # however slowly its client reads

    def hear_burial(self, notice: RunBuried) -> None:
        environment, _, id = notice.id.partition(".")
        for follower, order, _slot in self._open.values():
            is_its_order = id == order.run or id.startswith(self._resent_as(order))
            if is_its_order and environment == order.caller.environment:
                follower.hear(Ended(Ending(problem=BURIED)))

    def let_go(self) -> None:
        """The gateway is stopping. Its runs go on, so a request that is sent again joins its own."""
        self._slots.turn_away(STOPPING)
        for follower, _, _ in self._open.values():
            follower.hear(Ended(Ending(problem=STOPPING)))

    async def recover_lost(self) -> None:
        """Events are not stored, and a process or a NATS node that dies can take some along.

        So a quiet turn's journal is read, less and less often. If it is over, a resent order replays it.
        """
        last, self._looked_at = self._looked_at, time.monotonic()
        due = [
            (follower, order)
            for follower, order, _ in self._open.values()
            if not follower.ended
            and _looks(last - follower.heard_at) < _looks(self._looked_at - follower.heard_at)
        ]
        await asyncio.gather(*(self._recover(*turn) for turn in due))

    async def _recover(self, follower: Follower, order: RunRequested) -> None:
        last = await self.bus.read(streams.JOURNAL, Appended, f"{order.caller.environment}.{order.run}")
        if last and last[0].is_answered and not follower.ended:
            await self._submit(replace(order, resent=True, is_reminder=not order.resent))

    async def _submit(self, order: RunRequested) -> None:
        id = self._resent_as(order) + new_id() if order.resent else order.run
        await self.bus.publish(order, order.caller.environment, id=id)

    def _resent_as(self, order: RunRequested) -> str:
        return f"{self.inbox}.{order.listener and order.listener.id}."


def _looks(quiet: float) -> float:
    """How many are due after so many seconds: at 4, 8, 16 and 32, and then every 32."""
    return int(max(quiet, 0) / 4).bit_length() if quiet < 32 else 3 + quiet // 32


@dataclass(eq=False)
class Relay(Response):
    turns: Turns
    listener: int
    follower: Follower
    rendering: Rendering

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watcher = when_client_leaves(receive, self.follower.leave)
        try:
            if whole := await self._relay(send):
                await whole(scope, receive, send)
        finally:
            watcher.cancel()
            await self.turns.close(self.listener)

    async def _relay(self, send: Send) -> Response | None:
        """Holds back the headers at first, so that an early failure gets its real status."""
        rendering, started = self.rendering, False
        last_heard = last_sent = time.monotonic()
        while not rendering.is_over:
            events = await self.follower.take(QUIET_SECONDS)
            if self.follower.left:
                return None
            now = time.monotonic()
            if events:
                last_heard = now
            elif now - last_heard > SILENCE_SECONDS:
                events = [Ended(Ending(problem=SILENT))]
            frames = b"".join([rendering.frames(event) for event in events if not rendering.is_over])
            if (
                not started
                and events
                and isinstance(last := events[-1], Ended)
                and (whole := rendering.whole(last.ending))
            ):
                return whole
            if not rendering.streams or (not frames and now - last_sent < QUIET_SECONDS - 0.1):
                continue
            if not started:
                headers = [(b"content-type", rendering.media_type), *STREAM_HEADERS]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            started, last_sent = True, now
            await send(
                {
                    "type": "http.response.body",
                    "body": frames or rendering.keep_alive(),
                    "more_body": not rendering.is_over,
                }
            )
        return None
