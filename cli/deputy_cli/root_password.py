"""Setting root's password from the host, where holding the bus's credentials is the proof of authority."""

import asyncio
import os
from pathlib import Path

from deputy.messages.base import new_id
from deputy.messages.toolrunner import ResetRootPassword
from deputy_cli.host import as_host, folder_meant
from deputy_cli.launcher.data_folder import DataFolder


def reset(data: Path | None, environment: str) -> None:
    url = DataFolder.in_use(path).nats_url if (path := folder_meant(data)) else os.environ["DEPUTY_NATS_URL"]
    print(asyncio.run(new_root_password(url, environment)))


async def new_root_password(nats_url: str, environment: str, *, only_if_unset: bool = False) -> str | None:
    async with as_host(nats_url) as bus:
        return await bus.ask(ResetRootPassword(new_id(), environment, only_if_unset))
