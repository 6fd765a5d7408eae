"""Setting root's password from the host, where holding the bus's credentials is the proof of authority."""

import asyncio
import os
from pathlib import Path

from deputy.bus import Bus
from deputy.faults import Fault, StartupError
from deputy.messages.base import new_id
from deputy.messages.toolrunner import ResetRootPassword
from deputy_cli.launcher.data_folder import DataFolder


def reset(data: Path, environment: str) -> None:
    url = os.getenv("DEPUTY_NATS_URL") or DataFolder.in_use(data).nats_url
    print(asyncio.run(new_root_password(url, environment)))


async def new_root_password(nats_url: str, environment: str, *, only_if_unset: bool = False) -> str | None:
    bus = await Bus.connect(nats_url, "host")
    try:
        return await bus.ask(ResetRootPassword(new_id(), environment, only_if_unset))
    except Fault as fault:
        raise StartupError(fault.problem.message) from None
    finally:
        await bus.close()
