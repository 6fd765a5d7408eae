import pytest
from aiohttp import web

from deputy_orchestrator.models import model
from tests.orchestrator.models.provider import Provider


@pytest.fixture
async def provider(monkeypatch):
    monkeypatch.setattr(model, "RETRY_SECONDS", (0.001,) * len(model.RETRY_SECONDS))
    provider = Provider()
    runner = web.AppRunner(provider.app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    provider.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield provider
    for backend in provider.backends:
        await backend.close()
    await runner.cleanup()
