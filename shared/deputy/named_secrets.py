"""Secrets that definitions refer to by name, so that no definition need hold one."""

import os
import re
from pathlib import Path

from deputy.faults import Fault

PREFIX = "DEPUTY_SECRET_"
FOLDER = "DEPUTY_SECRETS_DIR"


def is_secret_variable(name: str) -> bool:
    return name.startswith(PREFIX) or name == FOLDER


def secret(name: str) -> str:
    """Read at each use, so that a mounted file can be replaced."""
    variable = PREFIX + re.sub(r"\W", "_", name).upper()
    if value := os.getenv(variable, "").strip():
        return value
    folder = os.getenv(FOLDER)
    if folder and re.fullmatch(r"\w[\w.-]*", name) and (file := Path(folder, name)).is_file():
        return file.read_text("utf-8-sig").strip()
    raise Fault(422, "ERR_SECRET_NOT_SET", f"The secret {name!r} is not set. Set {variable}.")
