import pytest

from deputy.settings import ConcurrencySettings
from deputy_orchestrator.endpoints import Endpoints
from deputy_orchestrator.models import connect, model
from tests.orchestrator.endpoints.kit import Caller
from tests.support.backend import recording_backend


@pytest.fixture(scope="session")
def _backend():
    with recording_backend() as backend:
        yield backend


@pytest.fixture
def backend(_backend):
    _backend.forget()
    return _backend


@pytest.fixture
async def endpoints(backend, monkeypatch):
    """It has no leases, so nothing here may take a slot."""
    monkeypatch.setattr(model, "RETRY_SECONDS", (0.001,) * len(model.RETRY_SECONDS))
    endpoints = Endpoints(connect("openai", "usual", url=f"{backend.url}/v1"), None, ConcurrencySettings())
    yield endpoints
    await endpoints.close()


@pytest.fixture
def ask(endpoints):
    return Caller(endpoints)
