"""A run's finished steps, kept in JetStream so that any worker can replay them and go on."""

import asyncio

from msgspec import Struct
from msgspec.structs import replace

from deputy.bus import Bus, streams
from deputy.chat import AssistantMessage, ToolResult, Usage
from deputy.faults import Problem
from deputy.messages.audit import Spend
from deputy.messages.runs import Appended, Ending
from deputy.messages.sandbox import FAILED
from deputy.sealing import Key


class Outcome(Struct, frozen=True, tag="outcome"):
    """Of an operation that a node performed."""

    data: bytes  # JSON
    problem: Problem | None = None
    wrote: bool = False
    is_void: bool = False  # it failed the run and changed nothing, so a retry performs it anew


Shown = AssistantMessage | ToolResult
Step = Shown | Outcome


class Finish(Struct, frozen=True):
    ending: Ending
    spent: list[Spend]  # since the run last finished, so that a retried run is not charged twice
    is_early: bool = False  # the client has its answer, and nodes remain


class Page(Struct, frozen=True):
    steps: dict[str, Shown]
    finish: Finish | None
    asides: dict[str, Step] = {}
    charges: list[Spend] = []  # for what left no step: failed calls and embeddings


class Journal:
    """Every append names the position it follows, so a worker that was replaced gets a Conflict."""

    def __init__(self, bus: Bus, key: Key, environment: str, run: str) -> None:
        self._bus = bus
        self._key = key
        self._address = f"{environment}.{run}"
        self._unsaved = Page({}, None)
        self._saving = asyncio.Lock()
        self.position = 0
        self.usage = Usage()
        self.steps: dict[str, Shown] = {}  # the reply, in order
        self.asides: dict[str, Step] = {}  # the steps of nodes that do not answer the client
        self.answer: tuple[Finish, int] | None = None  # an early finish, and its position
        self.finish: Finish | None = None
        self._spent: dict[tuple[str, str], Usage] = {}

    @property
    def spent(self) -> list[Spend]:
        return [Spend(*which, usage) for which, usage in self._spent.items()]

    def charge(self, provider: str, model: str, usage: Usage) -> None:
        self._unsaved.charges.append(Spend(provider, model, usage))
        self._count(provider, model, usage)

    def _count(self, provider: str, model: str, usage: Usage) -> None:
        earlier = self._spent.get((provider, model))
        self._spent[provider, model] = earlier + usage if earlier else usage

    def note(self, name: str, step: Step, *, aside: bool = False) -> None:
        """Kept until the next save."""
        page = (
            Page({}, None, {name: step}) if aside or isinstance(step, Outcome) else Page({name: step}, None)
        )
        self._unsaved.steps.update(page.steps)
        self._unsaved.asides.update(page.asides)
        self._add(page)

    def void(self, problem: Problem) -> None:
        """For the failure that ends the run. One that a node went on from must stay as it was."""
        for name, step in [*self.asides.items()]:
            if isinstance(step, Outcome) and step.problem is problem and not step.wrote:
                self.note(name, replace(step, is_void=problem.status == FAILED))

    @property
    def is_saved(self) -> bool:
        return not (self._unsaved.steps or self._unsaved.asides or self._saving.locked())

    async def save(self, finish: Finish | None = None) -> None:
        """With nothing noted, this is a claim: it fences whoever had the run before."""
        # A node that is cancelled must not leave the journal's position in doubt.
        await (self._append(finish) if finish else asyncio.shield(self._append(None)))

    async def _append(self, finish: Finish | None) -> None:
        async with self._saving:
            page, self._unsaved = replace(self._unsaved, finish=finish), Page({}, None)
            entry = Appended(self.position, self._key.seal(page), bool(finish or self.answer))
            try:
                self.position = await self._bus.append(entry, self._address, after=self.position)
            except BaseException:
                self._unsaved = Page(
                    page.steps | self._unsaved.steps,
                    None,
                    page.asides | self._unsaved.asides,
                    page.charges + self._unsaved.charges,
                )
                raise
            self._reach(finish, self.position)

    async def load(self) -> None:
        pages: list[tuple[Page, int]] = []
        at: str | int = self._address
        while at and (found := await self._bus.read(streams.JOURNAL, Appended, at)):
            entry, position = found
            pages.append((self._key.open(entry.page, Page), position))
            self.position, at = max(self.position, position), entry.previous
        for page, position in reversed(pages):
            self._add(page)
            for spend in page.charges:
                self._count(spend.provider, spend.model, spend.usage)
            self._reach(page.finish, position)

    def _reach(self, finish: Finish | None, position: int) -> None:
        self.finish = None if finish and finish.is_early else finish
        if finish:
            self._spent = {}
            self.answer = (finish, position) if finish.is_early else self.answer

    def _add(self, page: Page) -> None:
        self.steps |= page.steps
        self.asides |= page.asides
        for step in (*page.steps.values(), *page.asides.values()):
            if isinstance(step, AssistantMessage) and step.model:
                self.usage += step.usage
                self._count(step.provider, step.model, step.usage)
