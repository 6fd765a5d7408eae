"""A run's finished steps, kept in JetStream so that any worker can replay them and go on."""

from msgspec import Struct

from deputy.bus import Bus, streams
from deputy.chat import AssistantMessage, ToolResult, Usage
from deputy.messages.audit import Spend
from deputy.messages.base import Message
from deputy.messages.runs import Ending
from deputy.sealing import Key

Step = AssistantMessage | ToolResult


class Finish(Struct, frozen=True):
    ending: Ending
    spent: list[Spend]  # since the run last finished, so that a retried run is not charged twice


class Page(Struct, frozen=True):
    steps: dict[str, Step]
    finish: Finish | None


class Appended(Message, frozen=True):
    subject = "journal"

    previous: int
    page: bytes  # sealed


class Journal:
    """Every append names the position it follows, so a worker that was replaced gets a Conflict."""

    def __init__(self, bus: Bus, key: Key, environment: str, run: str) -> None:
        self._bus = bus
        self._key = key
        self._address = f"{environment}.{run}"
        self._unsaved: dict[str, Step] = {}
        self.position = 0
        self.steps: dict[str, Step] = {}
        self.finish: Finish | None = None
        self._spent: dict[tuple[str, str], Usage] = {}

    @property
    def spent(self) -> list[Spend]:
        return [Spend(*which, usage) for which, usage in self._spent.items()]

    def charge(self, provider: str, model: str, usage: Usage) -> None:
        earlier = self._spent.get((provider, model))
        self._spent[provider, model] = earlier + usage if earlier else usage

    def note(self, name: str, step: Step) -> None:
        """Kept until the next save."""
        self._unsaved[name] = step
        self._add(name, step)

    async def save(self, finish: Finish | None = None) -> None:
        """With nothing noted, this is a claim: it fences whoever had the run before."""
        entry = Appended(self.position, self._key.seal(Page(self._unsaved, finish)))
        self.position = await self._bus.append(entry, self._address, after=self.position)
        self._unsaved, self.finish = {}, finish

    async def load(self) -> None:
        pages: list[Page] = []
        at: str | int = self._address
        while at and (found := await self._bus.read(streams.JOURNAL, Appended, at)):
            entry, position = found
            pages.append(self._key.open(entry.page, Page))
            self.position, at = max(self.position, position), entry.previous
        for page in reversed(pages):
            for name, step in page.steps.items():
                self._add(name, step)
            self.finish = page.finish
            if page.finish:
                self._spent = {}

    def _add(self, name: str, step: Step) -> None:
        self.steps[name] = step
        if isinstance(step, AssistantMessage) and step.model:
            self.charge(step.provider, step.model, step.usage)
