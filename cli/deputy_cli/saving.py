import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from deputy.faults import StartupError


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """Writes a file that only its owner can read. An earlier one is replaced only by a whole new one."""
    if os.path.exists(file) and not os.path.isfile(file):  # noqa: PTH110, PTH113
        raise StartupError(f"{file} cannot be written: it is not a plain file.")
    target = os.path.realpath(file)  # a link stays a link
    draft = Path(f"{target}.part")
    try:
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            yield out
        draft.replace(target)
    except OSError as error:
        raise StartupError(f"{file} cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
