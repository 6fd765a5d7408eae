import threading
from contextlib import contextmanager

import uvicorn

from deputy_cli.launcher.ports import free_port
from tests.support.stack import eventually


@contextmanager
def serving_mcp(server):
    """Gives the URL of one of the official SDK's servers, on loopback."""
    config = uvicorn.Config(
        server.streamable_http_app(), port=free_port(), log_config=None, timeout_graceful_shutdown=1
    )
    running = uvicorn.Server(config)
    threading.Thread(target=running.run).start()
    try:
        eventually(lambda: running.started)
        yield f"http://127.0.0.1:{config.port}/mcp"
    finally:
        running.should_exit = True
