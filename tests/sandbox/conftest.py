import uuid

import pytest

from tests.sandbox.kit import Player, Site, serving


@pytest.fixture
def site():
    with serving(Site()) as site:
        yield site


@pytest.fixture
def other_site():
    with serving(Site()) as site:
        yield site


@pytest.fixture
def play(operator, define):
    return Player(operator)


@pytest.fixture
def user(operator):
    return operator.add_user(f"u{uuid.uuid4().hex[:10]}", apps=())
