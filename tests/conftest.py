"""Most tests share one real Deputy, and each gets an environment of its own in it."""

import pytest

from tests.support.definitions import apply
from tests.support.people import Person
from tests.support.stack import deputy_up, scripted_model

MAX_TURNS = 4
MAX_HISTORY = 8


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one worker. So do the memory tests, whose Deputy then starts only once."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(folder if folder == "memory" else f"{folder}-{item.path.stem}")
        )


@pytest.fixture(scope="session")
def _model():
    with scripted_model("--record") as model:
        yield model


@pytest.fixture
def model(_model):
    _model.forget()
    return _model


@pytest.fixture(scope="session")
def stack_options():
    """What the browser tests add to their Deputy."""
    return {}


@pytest.fixture(scope="session")
def stack(tmp_path_factory, _model, stack_options):
    settings = _model.settings | {
        "AI_MAX_TURNS": str(MAX_TURNS),
        "AI_MAX_HISTORY": str(MAX_HISTORY),
        "AI_PRICE": "1,2",
        "DEPUTY_ALLOWED_ORIGINS": "https://app.example.com",
        "DEPUTY_EVENT_HOURS": "1",
        "DEPUTY_SECRET_CRM": "the-crm-key",
        "DEPUTY_LEARN": "false",  # its calls would land among other tests' requests
    }
    data = tmp_path_factory.mktemp("shared") / "data"
    with deputy_up(data, "--replicas", "gateway=2", **settings, **stack_options) as stack:
        yield stack
        logs = stack.logs
    assert "Traceback" not in logs
    assert "permissions violation" not in logs


@pytest.fixture(scope="session")
def operator(stack):
    """The root of the default environment."""
    return Person.sign_in(stack.url)


@pytest.fixture
def root(operator):
    return operator.add_environment()


@pytest.fixture(scope="module")
def tenant(operator):
    """As `root`, for tests that can share one."""
    return operator.add_environment()


@pytest.fixture
def define(operator):
    """Puts definitions in force for the default environment, until the test ends."""
    yield lambda definitions, profiles=(): apply(operator, definitions, profiles)
    apply(operator, {})
