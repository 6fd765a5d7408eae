"""What the sandbox pool is given on one machine."""

import sys
from pathlib import Path

from deputy.faults import StartupError
from deputy.named_secrets import FOLDER
from deputy.settings import MountSettings
from deputy_cli.launcher.data_folder import DataFolder
from deputy_cli.launcher.programs import find_or_install


async def sandbox_settings(data: DataFolder, settings: dict[str, str]) -> dict[str, str]:
    _check_mounts(data, settings)
    if sys.platform != "linux" or settings.get("DEPUTY_BWRAP"):
        return {}
    try:
        return {"DEPUTY_BWRAP": str(await find_or_install("bwrap"))}
    except StartupError as error:
        print(f"{error} Until then, scripts cannot be confined.", file=sys.stderr, flush=True)
        return {}


def _check_mounts(data: DataFolder, settings: dict[str, str]) -> None:
    private = [data.path, *([Path(settings[FOLDER]).resolve()] if settings.get(FOLDER) else [])]
    for mounted in MountSettings.load().mounts.values():
        for folder in private:
            if folder.is_relative_to(mounted) or mounted.is_relative_to(folder):
                raise StartupError(
                    f"DEPUTY_MOUNTS cannot be used: {mounted} overlaps {folder}, which holds keys."
                )
