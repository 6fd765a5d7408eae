"""What every run in one orchestrator shares."""

from dataclasses import dataclass

from cachetools import LRUCache

from deputy.bus import Bus
from deputy.cache import Cache
from deputy.leases import Leases
from deputy.messages.toolrunner import Catalog, GetCatalog, GetDefinitions
from deputy.providers import ModelSettings
from deputy.settings import OrchestratorSettings
from deputy.workflows.library import Libraries
from deputy_orchestrator.endpoints import Endpoints
from deputy_orchestrator.memory.embedder import default_embedder
from deputy_orchestrator.memory.note_cache import NoteCache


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
        self.embedder = default_embedder(self.model)
        self.notes = NoteCache(self.bus)
        self.vectors: LRUCache[str, bytes] = LRUCache(32 << 20, len)  # of messages, by keyed digest
        self._catalog: Cache[None, Catalog] = Cache(lambda _: self.bus.ask(GetCatalog()), seconds=60)

    async def catalog(self) -> Catalog:
        return await self._catalog.get(None)
