"""The models that agents choose for themselves."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from deputy.agents.personas import ModelChoice
from deputy.faults import Fault
from deputy.providers import PROVIDERS, ModelSettings, ProviderName
from deputy_orchestrator.models.base import Backend
from deputy_orchestrator.models.connecting import connect

MAX_BACKENDS = 200  # past that, idle ones are closed


class Backends:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._connected: dict[tuple[ProviderName, str], Backend] = {}
        self._users: Counter[int] = Counter()  # by the backend's id

    @asynccontextmanager
    async def using(self, choice: ModelChoice) -> AsyncIterator[Backend | None]:
        self._users[id(backend := self._of(choice))] += 1
        try:
            yield backend
        finally:
            self._users -= Counter([id(backend)])
            if len(self._connected) > MAX_BACKENDS:
                idle = (name for name, one in self._connected.items() if not self._users[id(one)])
                if oldest := next(idle, None):
                    await self._connected.pop(oldest).close()

    def _of(self, choice: ModelChoice) -> Backend | None:
        """None for the default model. The default provider keeps its address and protocol."""
        settings = self._settings
        provider = (
            settings.provider if choice.provider is None or choice.provider == "local" else choice.provider
        )
        is_default = provider == settings.provider
        if not choice.model or (is_default and choice.model == settings.model):
            return None
        if (provider, choice.model) not in self._connected:
            key, url = settings.key_for(provider), str(settings.base_url or "") if is_default else ""
            if not (key or url):
                variable = PROVIDERS[provider].key_variable
                raise Fault(503, "AI_NOT_CONFIGURED", f"This agent's model needs {variable} to be set.")
            api = settings.api if is_default else None
            self._connected[provider, choice.model] = connect(
                provider, choice.model, key=key, url=url or None, api=api
            )
        return self._connected[provider, choice.model]

    async def close(self) -> None:
        for backend in self._connected.values():
            await backend.close()
