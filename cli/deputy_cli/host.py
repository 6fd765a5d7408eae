"""For commands that need no sign-in: holding the servers' credentials is the proof of authority."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from nats.errors import Error as NatsError

from deputy.bus import Bus
from deputy.faults import Fault, StartupError
from deputy_cli.defaults import DEFAULT_DATA
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.programs import find_or_install
from deputy_cli.launcher.servers import start_mongodb, start_nats
from deputy_cli.launcher.supervisor import Supervisor

T = TypeVar("T")


def folder_meant(data: Path | None) -> Path | None:
    """None for outside servers. A folder that is named always comes first."""
    return data or (None if os.getenv("DEPUTY_NATS_URL") else DEFAULT_DATA)


@asynccontextmanager
async def as_host(nats_url: str) -> AsyncIterator[Bus]:
    bus = await Bus.connect(nats_url, "host")
    try:
        yield bus
    except Fault as fault:
        raise StartupError(fault.problem.message) from None
    except (NatsError, TimeoutError) as error:
        raise StartupError(f"NATS does not answer, or refuses this user ({error}).") from None
    finally:
        await bus.close()


@asynccontextmanager
async def servers_of(folder: DataFolder | None, *, with_mongodb: bool = False) -> AsyncIterator[str]:
    """Gives NATS's address. The servers of a folder that no Deputy is using run for the while."""
    if not (folder and folder.try_lock()):
        yield folder.nats_url if folder else os.environ["DEPUTY_NATS_URL"]
        return
    supervisor = Supervisor(folder, folder.subfolder("logs") / "maintenance")
    try:
        await start_nats(await find_or_install("nats-server"), folder, supervisor)
        if with_mongodb:
            await start_mongodb(await find_or_install("mongod"), folder, supervisor)
        yield folder.nats_url
    finally:
        await supervisor.stop()


def run_to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    return asyncio.run(work)
