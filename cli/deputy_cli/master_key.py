"""Rotating the master key from the host, where holding the bus's credentials is the proof of authority."""

import asyncio
import fcntl
import os
from pathlib import Path

from deputy.messages.base import new_id
from deputy.messages.toolrunner import RotateMasterKey
from deputy_cli.host import as_host, folder_meant
from deputy_cli.launcher.data_folder import DataFolder, new_master_key


def rotate(data: Path | None) -> None:
    folder = DataFolder.in_use(path) if (path := folder_meant(data)) else None
    if not folder or folder.state.master_key_is_given:
        asyncio.run(_rewrap(folder.nats_url if folder else os.environ["DEPUTY_NATS_URL"]))
        print("Every data key is wrapped by the toolrunners' newest master key. Take away the previous one.")
        return
    with (folder.path / "rotation.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a second rotation at once could drop the key in force
        if len(keys := folder.master_keys()) == 1:  # or else one was cut short
            folder.save_master_keys(keys := [new_master_key(), *keys])
        asyncio.run(_rewrap(folder.nats_url))
        folder.save_master_keys(keys[:1])
    print(f"The new master key is in {folder.master_key_file}. Older copies of the folder need the old one.")


async def _rewrap(nats_url: str) -> None:
    async with as_host(nats_url) as bus:
        request = RotateMasterKey(new_id())
        while left := await bus.ask(request, takes=10):
            print(f"{left:,} data keys to go", flush=True)
