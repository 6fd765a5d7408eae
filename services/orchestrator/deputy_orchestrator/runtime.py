"""What every run in one orchestrator shares."""

from dataclasses import dataclass

from cachetools import LRUCache

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.identity import Caller
from deputy.leases import Leases
from deputy.messages.agents import GetKit, Kit
from deputy.messages.toolrunner import GetDefinitions
from deputy.providers import ModelSettings
from deputy.settings import OrchestratorSettings
from deputy.workflows.library import Libraries
from deputy_orchestrator.endpoints import Endpoints
from deputy_orchestrator.memory.embedder import default_embedder
from deputy_orchestrator.memory.note_cache import NoteCache
from deputy_orchestrator.models.backends import Backends

KIT_SECONDS = 60


@dataclass
class Runtime:
    bus: Bus
    settings: OrchestratorSettings
    model: ModelSettings
    endpoints: Endpoints
    leases: Leases

    def __post_init__(self) -> None:
        self.libraries = Libraries(
            lambda environment, digest: self.bus.ask(GetDefinitions(environment, digest)),
            self.settings.own_urls,
        )
        self.backends = Backends(self.model)
        self.embedder = default_embedder(self.model)
        self.notes = NoteCache(self.bus)
        self.vectors: LRUCache[str, bytes] = LRUCache(32 << 20, len)  # of messages, by keyed digest
        self._kits: Cache[tuple[Caller, GetKit], Kit] = Cache(lambda key: self.bus.ask(key[1]), KIT_SECONDS)

    async def kit(self, caller: Caller, question: GetKit) -> Kit:
        """The caller is part of the key, since it changes with their rights."""
        if not (kit := await self._kits.get((caller, question))).is_whole:
            self._kits.forget((caller, question))
        return kit
