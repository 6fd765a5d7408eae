import random
import socket
from contextlib import suppress

from deputy.faults import StartupError

LOOPBACK = "127.0.0.1"
_given: set[int] = set()


def claim_port(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = "is already in use" if "in use" in str(error) else f"cannot be used ({error.strerror})"
        raise StartupError(f"Port {port} {cause}; free it or choose another with --port.") from None
    _given.add(port)


def free_port(preferred: int | None = None) -> int:
    """Below the ports that outgoing connections take, so that it is still free after a restart."""
    port = preferred
    while True:
        if port and port not in _given:
            with suppress(StartupError):
                claim_port(port)
                return port
        port = random.randrange(20_000, 32_000)
