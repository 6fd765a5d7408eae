"""A definitions folder at one moment, as it is stored and sent."""

import hashlib
import os
from pathlib import Path

from msgspec import Struct, msgpack

from deputy.faults import StartupError

MAX_BYTES = 20 << 20


class Snapshot(Struct, frozen=True):
    files: dict[str, bytes]  # by path, with forward slashes
    profiles: tuple[str, ...] = ()  # those chosen on the command line
    declared: dict[str, str] = {}  # agents, skills and the rest: JSON by KIND/NAME
    trusted: tuple[str, ...] = ()  # those of them that the deployment's operator wrote

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgpack.encode(self, order="sorted")).hexdigest()[:32]


def paths_in(root: Path) -> list[Path]:
    """Hidden names are skipped: version control, editors' leftovers and a Kubernetes volume's own links."""
    if not root.is_dir():
        raise StartupError(f"{root} is not a folder.")
    found = []
    for folder, folders, names in os.walk(root, followlinks=True, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        found += [path for name in names if name[0] != "." and (path := Path(folder, name)).is_file()]
    return sorted(found)


def _raise(error: OSError) -> None:
    """A skipped Users/ would take its access lists with it."""
    raise error


def read_folder(root: Path, profiles: tuple[str, ...] = ()) -> Snapshot:
    try:
        paths = paths_in(root)
        if sum(path.stat().st_size for path in paths) > MAX_BYTES:
            raise StartupError(f"{root} holds over {MAX_BYTES >> 20} MB. Keep data in a mounted folder.")
        return Snapshot({path.relative_to(root).as_posix(): path.read_bytes() for path in paths}, profiles)
    except OSError as error:
        raise StartupError(f"{error.filename} cannot be read: {error.strerror}.") from None
