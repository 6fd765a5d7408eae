import os
import tempfile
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
    target, draft = Path(os.path.realpath(file)), None  # a link stays a link
    try:
        descriptor, draft = tempfile.mkstemp(".part", f"{target.name}.", target.parent)
        with os.fdopen(descriptor, "wb") as out:
            yield out
            out.flush()
            os.fsync(descriptor)
        Path(draft).replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        raise StartupError(f"{file} cannot be written: {error.strerror}.") from None
    finally:
        if draft:
            with suppress(OSError):
                Path(draft).unlink()


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
