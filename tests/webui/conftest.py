import pytest

from tests.browser.console import chromium
from tests.webui.server import install


@pytest.fixture(scope="session")
def program():
    return install()


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=["openai", "ollama"])
def dialect(request):
    return request.param
