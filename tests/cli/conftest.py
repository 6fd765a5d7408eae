import socket

import pytest


@pytest.fixture
def closed_url():
    """A port that is ours and refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"
