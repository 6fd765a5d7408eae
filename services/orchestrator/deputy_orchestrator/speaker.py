"""Sends run events to gateways, several to a message."""

import asyncio

from deputy.bus import Bus
from deputy.messages.runs import Listener, RunEvent, RunEvents, Words
from deputy_orchestrator.beat import until_beat

READING_SECONDS = 0.005  # after a beat


class Speaker:
    """A message's first words and a run's end go at once. The rest may wait to be merged."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._waiting: dict[Listener, list[RunEvent]] = {}
        self._due: set[Listener] = set()
        self._wake = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    def say(self, listener: Listener, event: RunEvent, *, urgent: bool = False) -> None:
        events = self._waiting.setdefault(listener, [])
        last = events[-1] if events else None
        if isinstance(last, Words) and isinstance(event, Words) and _continues(last, event):
            events[-1] = Words(last.step, last.offset, last.text + event.text, last.reasoning)
        else:
            events.append(event)
        if urgent:
            self._due.add(listener)
            self._wake.set()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(
                until_beat(READING_SECONDS), self._release_all
            )

    async def send_when_due(self) -> None:
        await self._wake.wait()
        await self.send_due()

    async def send_due(self) -> None:
        self._wake.clear()
        due, self._due = self._due, set()
        by_inbox: dict[str, list[tuple[int, RunEvent]]] = {}
        for listener in due:
            by_inbox.setdefault(listener.inbox, []).extend(
                (listener.id, e) for e in self._waiting.pop(listener)
            )
        for inbox, events in by_inbox.items():
            await self._bus.tell(RunEvents(events), inbox)

    def _release_all(self) -> None:
        self._timer = None
        self._due.update(self._waiting)
        self._wake.set()


def _continues(first: Words, second: Words) -> bool:
    return (first.step, first.reasoning, first.offset + len(first.text)) == (
        second.step,
        second.reasoning,
        second.offset,
    )
