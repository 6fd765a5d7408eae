"""Follows one run's events, so that a client sees each word once however many workers the run outlives."""

import asyncio
import time
from dataclasses import dataclass

from deputy.chat import AssistantMessage
from deputy.messages.runs import Asked, Ended, RunEvent, Said, Words
from deputy_gateway.metrics import FIRST_WORD, TURN_SECONDS


@dataclass(frozen=True)
class Restarted:
    """The unfinished message is void. A new worker is writing it afresh."""


@dataclass(frozen=True)
class Accepted:
    """The first event of every turn."""


Event = Accepted | RunEvent | Restarted


class Follower:
    def __init__(self, *, is_timed: bool = False, is_live: bool = False) -> None:
        self._began = time.monotonic() if is_timed else None
        self._awaits_first_word = is_live
        self._events: list[Event] = [Accepted()]
        self._waiter: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = 0.0
        self._step = 0
        self._text = ""
        self._reasoning = ""
        self._knows_question = False
        self.ended = False
        self.left = False
        self.heard_at = time.monotonic()

    def hear(self, event: RunEvent) -> None:
        if self.ended or self._is_after_a_gap(event):
            return
        self.heard_at = time.monotonic()
        if isinstance(event, Ended):
            self.ended = True
            if self._began:
                TURN_SECONDS.labels(event.ending.outcome).observe(time.monotonic() - self._began)
            self._events.append(event)
        elif isinstance(event, Asked):
            self._events += [] if self._knows_question else [event]
            self._knows_question = True
        elif event.step < self._step:
            return  # a replay
        elif isinstance(event, Said):
            self._complete(event)
        else:
            self._add(event)
        if self._events:
            self._wake()

    def leave(self) -> None:
        self.left = True
        self._wake()

    async def take(self, seconds: float) -> list[Event]:
        """What has arrived, which is nothing if the time ran out or the client left."""
        if not (self._events or self.left):
            self._waiter, self._deadline = asyncio.Future(), time.monotonic() + seconds
            if not self._timer:
                self._keep_time()
            await self._waiter
        return self.arrived()

    def arrived(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _keep_time(self) -> None:
        """One timer serves many waits, since a stream has 20 a second."""
        if (left := self._deadline - time.monotonic()) > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._keep_time)
        else:
            self._timer = None
            self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _is_after_a_gap(self, event: RunEvent) -> bool:
        """A whole message was lost on the bus. What follows it waits for the run to be replayed."""
        if isinstance(event, Ended):
            return event.steps > self._step
        return not isinstance(event, Asked) and event.step > self._step

    def _add(self, words: Words) -> None:
        if words.offset == 0 and (self._reasoning if words.reasoning else self._text):
            self._restart()
        if words.offset != len(self._reasoning if words.reasoning else self._text):
            return  # from a replaced worker, or after a gap; the whole message will make it good
        if words.reasoning:
            self._reasoning += words.text
        else:
            self._text += words.text
        self._say(words)

    def _complete(self, said: Said) -> None:
        message = said.message
        if isinstance(message, AssistantMessage):
            if not message.text.startswith(self._text):
                self._restart()
            if message.reasoning.startswith(self._reasoning) and (
                rest := message.reasoning[len(self._reasoning) :]
            ):
                self._say(Words(said.step, len(self._reasoning), rest, reasoning=True))
            if rest := message.text[len(self._text) :]:
                self._say(Words(said.step, len(self._text), rest))
        self._events.append(said)
        self._step, self._text, self._reasoning = said.step + 1, "", ""

    def _say(self, words: Words) -> None:
        self._events.append(words)
        if self._awaits_first_word and self._began:
            self._awaits_first_word = False
            FIRST_WORD.observe(time.monotonic() - self._began)

    def _restart(self) -> None:
        if self._text or self._reasoning:
            self._events.append(Restarted())
        self._text = self._reasoning = ""
